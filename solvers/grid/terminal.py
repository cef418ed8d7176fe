"""Draws a picture in ASCII."""

import textwrap

from solvers.grid.scene import Key, Scene

_ANSI = {"ink": "0", "blue": "1;34", "orange": "1;33", "purple": "35", "green": "1;32"}
# The largest share of walls that each symbol stands for. Light ones let the routes stand out.
_SHADES = ((0.2, "."), (0.7, ":"), (1.0, "#"))


def draw(scene: Scene, width: int, height: int | None, colour: bool) -> str:
    # A character is about twice as tall as wide, so two of them make a square.
    width = max(width, 20)
    block = scene.block_size((width + 1) // 2, max(height or scene.grid.rows, 1))

    def painted(key: Key) -> str:
        return f"\x1b[{_ANSI[key.colour]}m{key.symbol}\x1b[0m" if colour else key.symbol

    canvas = [
        [next(symbol for most, symbol in _SHADES if share <= most) for share in shares]
        for shares in scene.wall_shares(block)
    ]
    walls = [[block == 1 and symbol == "#" for symbol in symbols] for symbols in canvas]
    for area in scene.areas:
        for (row, col), _ in scene.blocks_of(area, block):
            if not walls[row][col]:
                canvas[row][col] = painted(area.key)
    for route in scene.routes:
        for row, col in route.cells:
            canvas[row // block][col // block] = painted(route.key)
    for mark in scene.marks:
        canvas[mark.cell[0] // block][mark.cell[1] // block] = painted(mark.key)

    lines = [" ".join(symbols) for symbols in canvas]
    lines += ["", *textwrap.wrap(scene.caption, width), ""]
    for key in scene.legend_for(block):
        shaded = key.shape == "wall" and block > 1
        symbol = "".join(symbol for _, symbol in _SHADES) if shaded else painted(key)
        lines.append(f"{symbol}  {key.label}")
    return "\n".join(lines) + "\n"
