"""A case's picture, ready for a page."""

from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup

from casemill.errors import BadProblemError
from casemill.service.jobs import Service
from solvers.builtin import builtin, builtin_names

# Witnesses are found in plain Python, which a larger grid would keep from other requests too long.
_MOST_CELLS = 1024 * 1024


class Drawing(NamedTuple):
    svg: Markup
    caption: str
    steps: int
    unit: str
    legend: list[tuple[Markup, str]]


def has_pictures(problem: str) -> bool:
    return problem in builtin_names()


def draw(service: Service, ref: str, number: int) -> Drawing | None:
    """None if the grid is too large to draw here."""
    job = service.job(ref)
    if not has_pictures(job["problem"]):
        raise BadProblemError(f"{job['problem']} has no pictures; only built-in problems do")
    case = next(service.batches(job["id"], number, number)).case(0)
    grid = builtin(job["problem"]).grid(case)
    return _drawing(job["problem"], case) if grid.rows * grid.cols <= _MOST_CELLS else None


@lru_cache(maxsize=16)
def _drawing(problem: str, case: bytes) -> Drawing:
    picture = builtin(problem).picture(case)
    # Markup, because a picture is made of numbers and fixed words, never of the user's text.
    legend = [(Markup(key.to_svg()), key.label) for key in picture.legend]
    return Drawing(Markup(picture.to_svg()), picture.caption, picture.steps, picture.unit, legend)
