# cython: language_level=3
"""Nightmare II: two breadth-first searches that take turns, on tiles of 8 by 8 cells.

A tile is one word, with a byte for each row. A step visits only the tiles that hold new cells, so
time is linear in the cells at worst. Ghosts are worked out only for tiles within their reach.

Most games never get here, because `route.py` settles those in which no ghost is in the way.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.stdlib import abs as distance
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.solvers.grid.kernel import Case, Kernel, open_cells
from cython.cimports.solvers.grid.native import low_bits
from cython.cimports.solvers.nightmare_ii.route import earliest_meeting, route_words

LEFT_EDGE = cython.declare(uint64_t, 0x0101010101010101)
RIGHT_EDGE = cython.declare(uint64_t, 0x8080808080808080)
EVEN_BYTES = cython.declare(uint64_t, 0x00FF00FF00FF00FF)
ODD_CELLS = cython.declare(uint64_t, 0x55AA55AA55AA55AA)

# A step leads from one colour of the chessboard to the other. So one word, `offered`, holds both
# the cells to enter in this step and those for the next.
Tile = cython.struct(unseen=uint64_t, offered=uint64_t)
Search = cython.struct(
    tiles=cython.pointer[Tile],
    queue=cython.p_int,
    next_queue=cython.p_int,
    length=cython.int,
    colour=uint64_t,
)
# `clearance` is each tile's distance from the nearer ghost. Closed tiles surround the grid.
Maze = cython.struct(
    case=cython.pointer[cython.const[Case]], width=cython.int, clearance=cython.p_short
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _tile_count(case: cython.pointer[cython.const[Case]]) -> cython.int:
    return (case.stride + 1) * ((case.rows + 7) // 8 + 2)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _swap_blocks(words: cython.pointer[uint64_t], size: cython.int, mask: uint64_t) -> cython.void:
    """One of the three rounds that transpose 8 by 8 bytes, and so turn rows into tiles."""
    index: cython.int
    for index in range(8):
        if not index & size:
            change: uint64_t = (words[index] >> 8 * size ^ words[index + size]) & mask
            words[index] ^= change << 8 * size
            words[index + size] ^= change


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _lay_tiles(maze: cython.pointer[Maze], tiles: cython.pointer[Tile]) -> cython.void:
    case: cython.pointer[cython.const[Case]] = maze.case
    stride: cython.int = case.stride
    words = cython.declare(uint64_t[8])
    band: cython.int
    group: cython.int
    index: cython.int
    memset(tiles, 0, cython.sizeof(Tile) * _tile_count(case))
    for band in range((case.rows + 7) // 8):
        line: cython.pointer[Tile] = tiles + (band + 1) * maze.width
        for group in range((stride + 7) // 8):
            for index in range(8):
                row: cython.int = 8 * band + index
                words[index] = open_cells(case, row, group) if row < case.rows else 0
            _swap_blocks(words, 4, low_bits(32))
            _swap_blocks(words, 2, low_bits(16) << 32 | low_bits(16))
            _swap_blocks(words, 1, EVEN_BYTES)
            for index in range(min(8, stride - 8 * group)):
                line[8 * group + index].unseen = words[index]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _gap(tile: cython.int, place: cython.int) -> cython.short:
    """How far a row or column is from a tile's eight."""
    return max(8 * tile - place, place - 8 * tile - 7, 0)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure_clearance(maze: cython.pointer[Maze]) -> cython.void:
    case: cython.pointer[cython.const[Case]] = maze.case
    first = cython.declare(cython.short[512])
    second = cython.declare(cython.short[512])
    band: cython.int
    col: cython.int
    for col in range(case.stride):
        first[col], second[col] = _gap(col, case.mark_cols[2]), _gap(col, case.mark_cols[3])
    for band in range((case.rows + 7) // 8):
        line: cython.p_short = maze.clearance + (band + 1) * maze.width
        to_first: cython.short = _gap(band, case.mark_rows[2])
        to_second: cython.short = _gap(band, case.mark_rows[3])
        for col in range(case.stride):
            line[col] = min(to_first + first[col], to_second + second[col])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _haunted(maze: cython.pointer[Maze], tile: cython.int, reach: cython.int) -> uint64_t:
    """The cells of a tile within `reach` of a ghost."""
    top: cython.int = 8 * (tile // maze.width - 1)
    left: cython.int = 8 * (tile % maze.width)
    cells: uint64_t = 0
    ghost: cython.int
    row: cython.int
    for ghost in range(2, 4):
        centre: cython.int = maze.case.mark_cols[ghost] - left
        for row in range(8):
            span: cython.int = reach - distance(top + row - maze.case.mark_rows[ghost])
            start: cython.int = min(max(centre - span, 0), 8)
            stop: cython.int = min(max(centre + span + 1, 0), 8)
            cells |= cython.cast(uint64_t, ((1 << stop) - 1) >> start << start) << 8 * row
    return cells


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _offer(
    tiles: cython.pointer[Tile],
    queue: cython.p_int,
    tile: cython.int,
    cells: uint64_t,
    colour: uint64_t,
) -> cython.p_int:
    """Offer cells for the next step, and queue the tile if they are its first. Has no branch."""
    before: uint64_t = tiles[tile].offered
    cells &= tiles[tile].unseen
    tiles[tile].offered = before | cells
    queue[0] = tile
    return queue + ((before & colour == 0) & (cells != 0))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _step(
    maze: cython.pointer[Maze],
    search: cython.pointer[Search],
    others: cython.pointer[Tile],
    reach: cython.int,
    next_reach: cython.int,
) -> cython.bint:
    """Enter the offered cells, and offer their neighbours. True if the other has been on one.

    Ghosts reach `reach` during this step, and `next_reach` when its cells are left.
    """
    tiles: cython.pointer[Tile] = search.tiles
    width: cython.int = maze.width
    clearance: cython.p_short = maze.clearance
    colour: uint64_t = ~search.colour
    queue: cython.p_int = search.queue
    end: cython.p_int = search.next_queue
    index: cython.int
    for index in range(search.length):
        tile: cython.int = queue[index]
        cells: uint64_t = tiles[tile].offered & ~colour
        tiles[tile].offered &= colour
        tiles[tile].unseen &= ~cells
        met: uint64_t = cells & ~others[tile].unseen
        if met and met & ~_haunted(maze, tile, reach):
            return True
        if clearance[tile] <= next_reach:
            cells &= ~_haunted(maze, tile, next_reach)
        inside: uint64_t = (
            (cells & ~RIGHT_EDGE) << 1 | (cells & ~LEFT_EDGE) >> 1 | cells << 8 | cells >> 8
        )
        end = _offer(tiles, end, tile, inside, colour)
        end = _offer(tiles, end, tile - 1, (cells & LEFT_EDGE) << 7, colour)
        end = _offer(tiles, end, tile + 1, (cells & RIGHT_EDGE) >> 7, colour)
        end = _offer(tiles, end, tile - width, cells << 56, colour)
        end = _offer(tiles, end, tile + width, cells >> 56, colour)
    search.length, search.colour = end - search.next_queue, colour
    search.queue, search.next_queue = search.next_queue, queue
    return False


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _begin(
    maze: cython.pointer[Maze], search: cython.pointer[Search], person: cython.int
) -> cython.void:
    row: cython.int = maze.case.mark_rows[person]
    col: cython.int = maze.case.mark_cols[person]
    tile: cython.int = (row // 8 + 1) * maze.width + col // 8
    search.tiles[tile].offered = cython.cast(uint64_t, 1) << (row % 8 * 8 + col % 8)
    search.queue[0], search.length = tile, 1
    search.colour = ODD_CELLS if (row + col) & 1 else ~ODD_CELLS


@cython.cclass
class NightmareKernel(Kernel):  # type: ignore[misc]
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def words_needed(self, case: cython.pointer[cython.const[Case]]) -> int64_t:
        return max(6 * _tile_count(case) + _tile_count(case) // 4 + 1, route_words(case))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def answer(
        self, case: cython.pointer[cython.const[Case]], scratch: cython.pointer[uint64_t]
    ) -> cython.int:
        second: cython.int = earliest_meeting(case, scratch)
        if second:
            return second
        count: cython.int = _tile_count(case)
        maze = cython.declare(Maze)
        people = cython.declare(Search[2])
        maze.case, maze.width = case, case.stride + 1
        maze.clearance = cython.cast(cython.p_short, scratch + 6 * count)
        at: cython.pointer[Maze] = cython.address(maze)
        _measure_clearance(at)
        person: cython.int
        for person in range(2):
            own: cython.pointer[uint64_t] = scratch + 3 * count * person
            people[person].tiles = cython.cast(cython.pointer[Tile], own)
            people[person].queue = cython.cast(cython.p_int, own + 2 * count)
            people[person].next_queue = people[person].queue + count
        boy: cython.pointer[Search] = people
        girl: cython.pointer[Search] = people + 1
        _lay_tiles(at, boy.tiles)
        memcpy(girl.tiles, boy.tiles, cython.sizeof(Tile) * count)
        _begin(at, boy, 0)
        _begin(at, girl, 1)

        _step(at, boy, girl.tiles, 0, 2)
        _step(at, girl, boy.tiles, 0, 2)
        # Once one of them has nowhere new to go, walls and ghosts enclose all their cells.
        reach: cython.int = 2
        while boy.length and girl.length:
            if (
                _step(at, boy, girl.tiles, reach, reach)
                or _step(at, boy, girl.tiles, reach, reach)
                or _step(at, boy, girl.tiles, reach, reach + 2)
                or _step(at, girl, boy.tiles, reach, reach + 2)
            ):
                return reach // 2
            reach += 2
        return -1
