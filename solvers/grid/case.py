"""One case as a Python value, and the packed form in which jobs store it.

The packed form never changes. All numbers are unsigned, 16 bits and little-endian:

    rows, columns, then a row and a column for each mark, then the cells

Each row of cells takes whole bytes. Column c is bit c % 8 of byte c // 8, set for an X. Spare bits
are written as 0 and ignored.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from solvers.batch import Batch
from solvers.errors import ProblemError
from solvers.grid.layout import Layout

#: (row, column), from 0.
Cell = tuple[int, int]

DAMAGED = "the stored case is damaged"


def sides_of(batch: Batch) -> set[tuple[int, int]]:
    """The distinct (rows, columns) of a batch that the scanner made."""
    data = batch.data
    return {struct.unpack("<2H", head) for head in {data[at : at + 4] for at in batch.offsets[:-1]}}


class Grid(NamedTuple):
    """`walls` has a number for each row, whose bit c is set if column c is an X."""

    cols: int
    walls: tuple[int, ...]
    marks: tuple[Cell, ...] = ()

    @property
    def rows(self) -> int:
        return len(self.walls)

    @property
    def goal(self) -> Cell:
        return self.rows - 1, self.cols - 1

    def is_open(self, cell: Cell) -> bool:
        row, col = cell
        return 0 <= row < self.rows and 0 <= col < self.cols and not self.walls[row] >> col & 1

    def opened(self, cells: Iterable[Cell]) -> Grid:
        """The grid with no X on these cells."""
        walls = list(self.walls)
        for row, col in cells:
            walls[row] &= ~(1 << col)
        return self._replace(walls=tuple(walls))

    def closed(self, cells: Iterable[Cell]) -> Grid:
        """The grid with an X on these cells."""
        walls = list(self.walls)
        for row, col in cells:
            walls[row] |= 1 << col
        return self._replace(walls=tuple(walls))

    def neighbours(self, cell: Cell) -> list[Cell]:
        """The open cells one step away."""
        row, col = cell
        steps = (row + 1, col), (row, col + 1), (row - 1, col), (row, col - 1)
        return [step for step in steps if self.is_open(step)]

    def fits(self, layout: Layout) -> bool:
        """True if the layout's reader could have made this grid."""
        lettered = self.marks[: len(layout.letters)]
        corners = ((0, 0), self.goal) if layout.free_corners else ()
        return (
            self.rows in layout.sides
            and self.cols in layout.sides
            and (self.rows == self.cols or layout.header != ("side",))
            and len(self.marks) == layout.marks
            and all(0 <= row < self.rows and 0 <= col < self.cols for row, col in self.marks)
            and len(set(lettered)) == len(lettered)
            and all(map(self.is_open, lettered + corners))
        )

    def pack(self) -> bytes:
        numbers = [self.rows, self.cols, *(number for mark in self.marks for number in mark)]
        stride = (self.cols + 7) // 8
        cells = [row.to_bytes(stride, "little") for row in self.walls]
        return struct.pack(f"<{len(numbers)}H", *numbers) + b"".join(cells)

    @classmethod
    def unpack(cls, case: bytes, layout: Layout) -> Grid:
        start = 4 + 4 * layout.marks
        if len(case) < start:
            raise ProblemError(DAMAGED)
        (rows, cols), *marks = struct.iter_unpack("<2H", case[:start])
        stride, used = (cols + 7) // 8, (1 << cols) - 1
        if not cols or len(case) != start + rows * stride:
            raise ProblemError(DAMAGED)
        places = range(start, len(case), stride)
        walls = [int.from_bytes(case[at : at + stride], "little") & used for at in places]
        grid = cls(cols, tuple(walls), tuple(marks))
        if not grid.fits(layout):
            raise ProblemError(DAMAGED)
        return grid

    def text(self, layout: Layout) -> Iterator[bytes]:
        """The case as its statement writes it, in pieces."""
        sides = (self.cols if name == "width" else self.rows for name in layout.header)
        yield b" ".join(b"%d" % side for side in sides) + b"\n"
        digits_to_cells = bytes.maketrans(b"01", f"{layout.blank}X".encode())
        pattern = f"\n{{:0{self.cols}b}}"
        rows = [pattern.format(row)[::-1].encode().translate(digits_to_cells) for row in self.walls]
        for letter, (row, col) in zip(layout.letters, self.marks, strict=False):
            rows[row] = rows[row][:col] + letter.encode() + rows[row][col + 1 :]
        yield b"".join(rows)
        if layout.trailer:
            yield b"%d %d\n" % self.marks[-1]
