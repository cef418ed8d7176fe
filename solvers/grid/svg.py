"""Draws a picture as SVG, with presentation attributes only, so that a strict CSP allows it.

Walls take the page's text colour. The other colours are mid-tones that stand out from white and
from black. The size is bounded: at most _BLOCKS blocks a side, and _FRAMES moments in time.
"""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import groupby, pairwise

from solvers.grid.case import Cell
from solvers.grid.scene import Area, Key, Mark, Route, Scene

_COLOURS = {
    "ink": "currentColor",
    "blue": "#1f6feb",
    "orange": "#c9620a",
    "purple": "#a550d9",
    "green": "#1a8745",
}
_FONT = 'font-family="system-ui, sans-serif"'
_NAMESPACE = 'xmlns="http://www.w3.org/2000/svg"'
# Lengths are in pixels at full size.
_SIDE, _LARGEST_CELL, _MARGIN, _LINE = 640, 48, 14, 22
_BLOCKS, _FRAMES = 128, 200
_MOST_ROUTE_POINTS = 12_000
_WALL_OPACITY, _WALL_SHADES = 0.62, 8
# For each shape of area: the opacity of its ground, and what is drawn on that in a square of 7.
_TEXTURES = {
    "hatching": (".16", "M0 0h1.6v7H0z"),
    "tint": (".42", ""),
    "dots": (".42", "M2 2h3v3H2z"),
}


def draw(scene: Scene, standalone: bool) -> str:
    grid = scene.grid
    cell = min(_LARGEST_CELL, _SIDE / max(grid.rows, grid.cols))
    width, height = grid.cols * cell + 2 * _MARGIN, grid.rows * cell + 2 * _MARGIN
    body = "".join(_layers(scene, cell))
    colour = ""
    if standalone:
        width = max(width, 480)
        notes = list(_notes(scene, width, height))
        height += _LINE * len(notes) + _MARGIN
        body = f'<rect width="100%" height="100%" fill="#fff"/>{body}{"".join(notes)}'
        colour = ' color="#1f2328"'
    return (
        f'<svg {_NAMESPACE} class="casemill-picture" role="img" width="{width:.0f}" '
        f'height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}" {_FONT}{colour} '
        f'data-steps="{scene.steps}" data-unit="{escape(scene.unit)}">'
        f"<title>{escape(scene.caption)}</title>{body}</svg>\n"
    )


def legend(scene: Scene) -> list[Key]:
    return scene.legend_for(scene.block_size(_BLOCKS, _BLOCKS))


def swatch(key: Key) -> str:
    return (
        f'<svg {_NAMESPACE} width="28" height="20" viewBox="0 0 28 20" aria-hidden="true" {_FONT}>'
        f"{_sample(key)}</svg>"
    )


def _layers(scene: Scene, cell: float) -> Iterator[str]:
    grid, block = scene.grid, scene.block_size(_BLOCKS, _BLOCKS)
    width, height = grid.cols * cell, grid.rows * cell
    yield f'<g transform="translate({_MARGIN} {_MARGIN})" fill="none">'
    # A nested <svg> clips the blocks that stick out of the grid.
    yield f'<svg width="{width:g}" height="{height:g}" overflow="hidden">'
    yield f'<g transform="scale({cell * block:g})" shape-rendering="crispEdges">'
    yield from _walls(scene, block)
    for area in scene.areas:
        yield from _area(scene, area, block, cell * block)
    yield "</g></svg>"
    lines = f"M0 0H{width:g}V{height:g}H0z"
    yield f'<path d="{lines}" stroke="currentColor" stroke-opacity=".5"/>'
    if cell >= 12:
        lines = "".join(f"M0 {row * cell:g}H{width:g}" for row in range(1, grid.rows))
        lines += "".join(f"M{col * cell:g} 0V{height:g}" for col in range(1, grid.cols))
        yield f'<path d="{lines}" stroke="currentColor" stroke-opacity=".14"/>'
    for route in scene.routes:
        yield from _route(scene, route, cell)
    for mark in scene.marks:
        yield _mark(scene, mark, cell)
    yield "</g>"


def _walls(scene: Scene, block: int) -> Iterator[str]:
    shades: dict[int, list[Cell]] = defaultdict(list)
    for row, shares in enumerate(scene.wall_shares(block)):
        for col, share in enumerate(shares):
            if share:
                shades[max(1, round(share * _WALL_SHADES))].append((row, col))
    for shade, blocks in sorted(shades.items()):
        # Blocks blur into a grey, which must stay far from the routes' mid-tones.
        opacity = _WALL_OPACITY * shade / _WALL_SHADES * (1 if block == 1 else 0.55)
        yield f'<path d="{_runs(blocks)}" stroke="currentColor" stroke-opacity="{opacity:.2f}"/>'


def _area(scene: Scene, area: Area, block: int, scale: float) -> Iterator[str]:
    frames: dict[int, list[Cell]] = defaultdict(list)
    for place, time in scene.blocks_of(area, block):
        frames[_frame(scene, time)].append(place)
    name, pattern = _pattern(area.key, scale)
    yield f'{pattern}<g stroke="url(#{name})">'
    for frame, blocks in sorted(frames.items()):
        yield f'<path data-from="{frame}" d="{_runs(blocks)}"/>'
    yield "</g>"


def _pattern(key: Key, scale: float) -> tuple[str, str]:
    """A pattern's id and definition. Patterns with one id are equal, so a page may hold several."""
    name, colour = f"casemill-{key.colour}-{key.shape}-{scale:g}", _COLOURS[key.colour]
    opacity, texture = _TEXTURES[key.shape]
    return name, (
        f'<pattern id="{name}" width="7" height="7" patternUnits="userSpaceOnUse" '
        f'patternTransform="scale({1 / scale:g}) rotate(45)" shape-rendering="auto">'
        f'<path d="M-1-1h9v9h-9z" fill="{colour}" fill-opacity="{opacity}"/>'
        f'<path d="{texture}" fill="{colour}" fill-opacity=".6"/></pattern>'
    )


def _runs(blocks: Iterable[Cell]) -> str:
    """Path data whose stroke covers the blocks, which come in reading order."""
    parts, y, x = ["M0 .5"], 0, 0
    for (row, _), run in groupby(
        enumerate(blocks), lambda item: (item[1][0], item[1][1] - item[0])
    ):
        cols = [col for _, (_, col) in run]
        parts.append(f"m{cols[0] - x} {row - y}h{len(cols)}")
        y, x = row, cols[-1] + 1
    return "".join(parts)


def _frame(scene: Scene, time: int) -> int:
    """The first drawn moment at or after `time`."""
    period = max(1, -(-scene.steps // _FRAMES))
    return min(scene.steps, -(-time // period) * period)


def _route(scene: Scene, route: Route, cell: float) -> Iterator[str]:
    thickness = min(7, max(3, cell / 5)) if len(route.cells) * cell < 40 * _SIDE else 1.2
    yield (
        f'<g transform="scale({cell:g}) translate(.5 .5)" {_stroke(route.key, thickness / cell)}>'
    )
    moves = range(1, len(route.cells))
    turns = len(_corners(route.cells))
    for frame, group in groupby(moves, lambda step: _frame(scene, -(-step // route.pace))):
        steps = list(group)
        corners = _corners(route.cells[steps[0] - 1 : steps[-1] + 1])
        points = [*corners[: -1 : -(-turns // _MOST_ROUTE_POINTS)], corners[-1]]
        data = f"M{points[0][1]} {points[0][0]}" + "".join(map(_line_to, pairwise(points)))
        # Each piece takes up the dashes where the one before left off.
        offset = f' stroke-dashoffset="{steps[0] - 1}"' if route.key.shape == "dashes" else ""
        yield f'<path data-from="{frame}"{offset} d="{data}"/>'
    yield "</g>"


def _corners(cells: Sequence[Cell]) -> list[Cell]:
    threes = zip(cells, cells[1:], cells[2:], strict=False)
    turns = (
        here for before, here, after in threes if before[0] != after[0] and before[1] != after[1]
    )
    return [cells[0], *turns, cells[-1]]


def _line_to(ends: tuple[Cell, Cell]) -> str:
    down, right = ends[1][0] - ends[0][0], ends[1][1] - ends[0][1]
    return f"l{right} {down}" if down and right else f"v{down}" if down else f"h{right}"


def _stroke(key: Key, thickness: float) -> str:
    dashes = f' stroke-dasharray="{thickness:g} {thickness * 2:g}"' if key.shape == "dashes" else ""
    return (
        f'stroke="{_COLOURS[key.colour]}" stroke-width="{thickness:g}" '
        f'stroke-linecap="round" stroke-linejoin="round"{dashes}'
    )


def _mark(scene: Scene, mark: Mark, cell: float) -> str:
    radius = max(10.0, cell * 0.36)
    y, x = ((place + 0.5) * cell for place in mark.cell)
    since = f' data-from="{_frame(scene, mark.since)}"' if mark.since else ""
    return (
        f'<g{since} transform="translate({x:.1f} {y:.1f}) scale({radius / 9:.2f})">'
        f"{_symbol(mark.key)}</g>"
    )


def _symbol(key: Key) -> str:
    """A mark of radius 9 around the origin."""
    paint = f'fill="{_COLOURS[key.colour]}" stroke="#fff"'
    if key.shape == "dot":
        return f'<circle r="4" fill="#fff" stroke="{_COLOURS[key.colour]}" stroke-width="2"/>'
    outline = '<circle r="9"' if key.shape == "disc" else '<path d="M0-11 11 0 0 11-11 0z"'
    return (
        f'{outline} {paint}/><text y="4" text-anchor="middle" font-size="11" font-weight="700" '
        f'fill="#fff">{escape(key.symbol)}</text>'
    )


def _sample(key: Key) -> str:
    """What a key looks like, in a box of 28 by 20."""
    if key.shape == "wall":
        return f'<path d="M6 2h16v16H6z" fill="currentColor" fill-opacity="{_WALL_OPACITY}"/>'
    if key.shape in _TEXTURES:
        name, pattern = _pattern(key, 1)
        return f'{pattern}<path d="M2 2h24v16H2z" fill="url(#{name})"/>'
    if key.shape in ("line", "dashes"):
        return f'<path d="M3 10h22" {_stroke(key, 3)}/>'
    return f'<g transform="translate(14 10) scale(.88)">{_symbol(key)}</g>'


def _notes(scene: Scene, width: float, top: float) -> Iterator[str]:
    """The caption and the legend, a line each."""
    lines = [("", line) for line in textwrap.wrap(scene.caption, int((width - 2 * _MARGIN) / 8))]
    lines += [("", ""), *((_sample(key), key.label) for key in legend(scene))]
    for index, (sample, text) in enumerate(lines):
        yield (
            f'<g transform="translate({_MARGIN} {top + index * _LINE:.0f})">{sample}'
            f'<text x="{36 if sample else 0}" y="15" font-size="14" fill="currentColor">'
            f"{escape(text)}</text></g>"
        )
