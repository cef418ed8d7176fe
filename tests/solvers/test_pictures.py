import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from solvers.grid.case import Grid
from tests.solvers import oracles
from tests.solvers.reading import (
    HOLE,
    NIGHTMARE,
    ROBOT,
    cases_of,
    each_problem,
    generated,
)

SVG = "{http://www.w3.org/2000/svg}"


def explained(problem):
    """(rows of text, tokens, answer, witness) of many small cases and a few large ones."""
    for text in (generated(problem, 300, 12), generated(problem, 8, 140)):
        tokens = oracles.cases_in(problem.name, text)
        for case, words in zip(cases_of(problem, text), tokens, strict=True):
            rows = [word for word in words if not word.isdigit()]
            yield rows, words, problem.solve(case), problem.explain(case)


def is_walk(route, rows):
    steps = all(after in oracles.around([before]) for before, after in pairwise(route))
    return steps and set(route) <= oracles.cells_of(rows, "O.MG")


def test_the_walker_s_route_stays_ahead_of_the_hole():
    for rows, words, answer, escape in explained(HOLE):
        assert escape.route[0] == (0, 0)
        assert is_walk(escape.route, rows)
        blank, edge = oracles.cells_of(rows, "O"), {(int(words[-2]), int(words[-1]))}
        hole = set(edge)
        for step, cell in enumerate(escape.route[1:], 1):
            edge = (oracles.around(edge) & blank) - hole
            hole |= edge
            assert cell not in hole
            assert all(escape.hole.steps_to(taken) == step for taken in edge)
        arrives = escape.route[-1] == (len(rows) - 1, len(rows) - 1)
        assert answer == (str(len(escape.route) - 1) if arrives else oracles.LOST)


def test_the_robot_s_loop_leads_to_the_goal():
    for rows, _, answer, run in explained(ROBOT):
        assert is_walk(run.route, rows)
        assert [row + col for row, col in run.route] == list(range(len(run.route)))
        if answer == "-1":
            places = {(0, 0)}
            safe = oracles.cells_of(rows, ".")
            for _ in run.route:
                places = {(r + down, c + 1 - down) for r, c in places for down in (0, 1)} & safe
            assert run.loop is None
            assert not places
        else:
            assert len(run.loop) == int(answer)
            assert oracles.robot_arrives(rows, run.loop)
            assert run.route[-1] == (len(rows) - 1, len(rows[0]) - 1)


def test_the_two_routes_avoid_the_ghosts_and_meet():
    for rows, _, answer, meeting in explained(NIGHTMARE):
        ghosts = oracles.cells_of(rows, "Z")
        for route, letter, pace in zip(meeting.routes, "MG", (3, 1), strict=True):
            assert {route[0]} == oracles.cells_of(rows, letter)
            assert is_walk(route, rows)
            assert len(route) - 1 <= pace * meeting.second
            for second in range(1, meeting.second + 1):
                touched = route[(second - 1) * pace : second * pace + 1]
                if answer != "-1":
                    touched = touched or route[-1:]
                elif len(touched) < 2:
                    break
                for r, c in touched:
                    assert all(abs(r - row) + abs(c - col) > 2 * second for row, col in ghosts)
        met = meeting.routes[0][-1] == meeting.routes[1][-1]
        assert answer == (str(meeting.second) if met else "-1")
        assert met == (meeting.stuck is None)


def test_a_picture_in_text():
    picture = ROBOT.picture(cases_of(ROBOT, b"3 3 .XX .XX ...")[0])
    assert picture.to_text().startswith(
        "S # #\n* # #\n* * G\n\nThe shortest loop has 4 moves: DDRR. The robot enters the goal"
    )
    assert "\x1b" not in picture.to_text()
    assert "\x1b[" in picture.to_text(colour=True)


@each_problem
def test_svg_is_fit_for_a_strict_page_with_a_slider(problem):
    for case in cases_of(problem, generated(problem, 40, 15)):
        picture = problem.picture(case)
        root = ElementTree.fromstring(picture.to_svg())
        assert root.find(f"{SVG}title").text == picture.caption
        assert root.get("data-steps") == str(picture.steps)
        for element in root.iter():
            assert element.tag.removeprefix(SVG) not in ("style", "script", "image")
            assert "style" not in element.attrib
            assert 0 <= int(element.get("data-from", 0)) <= picture.steps
        assert len({key.symbol for key in picture.legend}) == len(picture.legend)
        words = "".join(ElementTree.fromstring(picture.to_svg(standalone=True)).itertext())
        for key in picture.legend:
            assert key.label in words
            assert ElementTree.fromstring(key.to_svg()).tag == f"{SVG}svg"


def test_the_slider_uncovers_a_route_step_by_step():
    root = ElementTree.fromstring(ROBOT.picture(cases_of(ROBOT, b"3 3 .XX .XX ...")[0]).to_svg())
    pieces = [(e.get("data-from"), e.get("d")) for e in root.iter() if e.get("data-from")]
    assert pieces == [("1", "M0 0v1"), ("2", "M0 1v1"), ("3", "M0 2h1"), ("4", "M1 2h1")]


def test_the_statement_s_largest_grid_stays_light():
    (case,) = cases_of(NIGHTMARE, generated(NIGHTMARE, 1, 799, family="scattered"))
    picture = NIGHTMARE.picture(case)
    svg = picture.to_svg()
    assert len(svg) < 200_000
    assert svg.count("<") < 1000
    lines = picture.to_text(80, 20).split("\n\n")[0].splitlines()
    assert len(lines) <= 20
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("turned", [False, True])
def test_a_grid_of_one_line_can_be_drawn(turned):
    marks = ((0, 4000), (0, 4095), (0, 0), (0, 1))
    grid = (
        Grid(1, (0,) * 4096, tuple(m[::-1] for m in marks)) if turned else Grid(4096, (0,), marks)
    )
    picture = NIGHTMARE.picture(grid.pack())
    assert "They meet in second 24" in picture.to_text(height=30)
    assert ElementTree.fromstring(picture.to_svg()).get("data-steps") == "24"


def blocks_in(svg, texture):
    """The blocks that an SVG picture fills with a texture, from its paths of horizontal runs."""
    blocks = set()
    for group in ElementTree.fromstring(svg).iter(f"{SVG}g"):
        for path in group if f"-{texture}-" in group.get("stroke", "") else ():
            row = col = 0
            for right, down, length in re.findall(r"m(-?\d+) (\d+)h(\d+)", path.get("d")):
                row, start = row + int(down), col + int(right)
                col = start + int(length)
                blocks |= {(row, at) for at in range(start, col)}
    return blocks


def passage(side, rows, marks):
    """A grid of walls, but for its marks and the first 400 cells of some rows."""
    cells = [(row, col) for row in rows for col in range(400)]
    return Grid(side, ((1 << side) - 1,) * side, marks).opened([*cells, *marks])


def test_a_large_lost_picture_shows_where_each_person_can_get_to():
    grid = passage(799, [0, 70], ((0, 0), (70, 0), (798, 797), (798, 798)))
    picture = NIGHTMARE.picture(grid.pack())
    assert blocks_in(picture.to_svg(), "tint") == {(0, col) for col in range(58)}
    assert blocks_in(picture.to_svg(), "dots") == {(10, col) for col in range(58)}
    text = picture.to_text()
    assert "m m m" in text.splitlines()[0]
    assert "g g g" in text.splitlines()[3]
    assert "m  where M can get to: 400 cells" in text


def test_narrow_passages_of_the_walker_and_the_hole_show_in_a_large_picture():
    grid = passage(799, [0, 70], ((70, 0),)).opened([(798, 798)])
    svg = HOLE.picture(grid.pack()).to_svg()
    assert blocks_in(svg, "tint") == {(0, col) for col in range(58)}
    assert blocks_in(svg, "hatching") == {(10, col) for col in range(58)}


def test_a_narrow_passage_of_the_robot_shows_in_a_large_picture():
    svg = ROBOT.picture(passage(512, [0], ()).opened([(511, 511)]).pack()).to_svg()
    assert blocks_in(svg, "hatching") == {(0, col) for col in range(100)}


def test_each_person_s_area_is_what_the_statement_lets_them_get_to():
    lost = 0
    text = generated(NIGHTMARE, 150, 12)
    for case, words in zip(
        cases_of(NIGHTMARE, text), oracles.cases_in(NIGHTMARE.name, text), strict=True
    ):
        if NIGHTMARE.solve(case) != "-1":
            continue
        lost += 1
        rows, svg = words[2:], NIGHTMARE.picture(case).to_svg()
        ghosts = oracles.cells_of(rows, "Z")
        for letter, pace, texture in ("M", 3, "tint"), ("G", 1, "dots"):
            here = oracles.cells_of(rows, letter)
            ever = set(here)
            for second in range(1, 13):
                free = {
                    (r, c)
                    for r, c in oracles.cells_of(rows, ".MG")
                    if all(abs(r - row) + abs(c - col) > 2 * second for row, col in ghosts)
                }
                for _ in range(pace):
                    here = (here | oracles.around(here & free)) & free
                    ever |= here
            assert blocks_in(svg, texture) == ever
    assert lost > 30
