"""A format that no layout can describe: a case is one tree, and ends when its brackets close."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, islice

from solvers import Batch, InputError, Problem, Source

STEP = {ord("("): 1, ord(")"): -1}


class TreeDepth(Problem):
    name = "tree-depth"
    title = "Depth of a bracketed tree (example plug-in)"

    def read(self, source: Source) -> Iterator[Batch]:
        trees, first = _trees(source), 1
        while batch := Batch.of(first, islice(trees, 100)):
            yield batch
            first += len(batch)

    def solve(self, case: bytes) -> str:
        return str(max(accumulate(STEP.get(byte, 0) for byte in case)))

    def write(self, cases: Iterable[bytes], count: int) -> Iterator[bytes]:
        return (case + b"\n" for case in cases)


def _trees(source: Source) -> Iterator[tuple[int, bytes]]:
    """Each tree with the line on which it starts."""
    tree, depth, line, start, number = bytearray(), 0, 1, 1, 1
    for chunk in source.chunks():
        for byte in chunk:
            if depth or byte == ord("("):
                start = start if depth else line
                tree.append(byte)
                depth += STEP.get(byte, 0)
                if not depth:
                    yield start, bytes(tree)
                    tree, number = bytearray(), number + 1
            elif byte not in b" \t\r\n":
                raise InputError("expected ( to open a tree", file=source.name, line=line)
            line += byte == ord("\n")
    if depth:
        raise InputError("the tree is never closed", file=source.name, line=start, case=number)
