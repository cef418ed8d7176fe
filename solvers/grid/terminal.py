"""Draws a picture in ASCII."""

import textwrap

from solvers.grid.picture import Key, Picture

_ANSI = {"ink": "0", "blue": "1;34", "orange": "1;33", "purple": "35", "green": "1;32"}
# The largest share of walls that each symbol stands for. Light ones let the routes stand out.
_SHADES = ((0.2, "."), (0.7, ":"), (1.0, "#"))


def draw(picture: Picture, width: int, height: int | None, colour: bool) -> str:
    # A character is about twice as tall as wide, so two of them make a square.
    width = max(width, 20)
    block = picture.block_size((width + 1) // 2, max(height or picture.grid.rows, 1))

    def painted(key: Key) -> str:
        return f"\x1b[{_ANSI[key.colour]}m{key.symbol}\x1b[0m" if colour else key.symbol

    canvas = [
        [next(symbol for most, symbol in _SHADES if share <= most) for share in shares]
        for shares in picture.wall_shares(block)
    ]
    if picture.spread:
        for row, col in picture.spread_times(block):
            if block > 1 or canvas[row][col] != "#":
                canvas[row][col] = painted(picture.spread.key)
    for route in picture.routes:
        for row, col in route.cells:
            canvas[row // block][col // block] = painted(route.key)
    for mark in picture.marks:
        canvas[mark.cell[0] // block][mark.cell[1] // block] = painted(mark.key)

    lines = [" ".join(symbols) for symbols in canvas]
    lines += ["", *textwrap.wrap(picture.caption, width), ""]
    for key in picture.legend_for(block):
        shaded = key.shape == "wall" and block > 1
        symbol = "".join(symbol for _, symbol in _SHADES) if shaded else painted(key)
        lines.append(f"{symbol}  {key.label}")
    return "\n".join(lines) + "\n"
