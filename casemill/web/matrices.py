"""Tables of verdicts by test: of the programs on a job's tests, and of a problem's members."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel, Field

from casemill.errors import NotFoundError
from casemill.records import JobRecord
from casemill.service.jobs import Service
from casemill.web.case_views import NOT_ACCEPTED
from casemill_core.file_names import stem
from casemill_core.grading.result import Verdict

_PROGRAMS_PER_PAGE = 25
_TESTS_PER_PAGE = 40
_UNSETTLED = {"pending": None, "done": "ran", "failed": "failed"}


class MatrixQuery(BaseModel):
    """`programs` is a cursor, and `tests` an offset. The rest is for standings."""

    programs: str | None = None
    tests: int = Field(0, ge=0, le=10**9)
    best: bool = False
    member: str = ""
    result: str = ""


class Cell(NamedTuple):
    """`case` is None where the row's job may number its tests otherwise."""

    verdict: str | None
    case: int | None
    seconds: float | None = None


class Row(NamedTuple):
    """`status` is the job's verdict, or else how it stands."""

    name: str
    job: str
    status: str
    accepted: int
    total: int
    cells: list[Cell]
    owner: str | None = None
    score: float | None = None
    submissions: int | None = None
    outdated: bool = False


class Matrix(NamedTuple):
    """`passed` counts, for each test, among `size` rows, of which a filter may show fewer.

    `older` is the cursor of further programs. `earlier` and `later` are offsets of tests.
    """

    names: list[str]
    rows: list[Row]
    passed: list[int]
    size: int
    earlier: int | None
    later: int | None
    older: str | None = None

    @property
    def is_moving(self) -> bool:
        return any(row.status in ("queued", "running") for row in self.rows)


def of_programs(service: Service, job: JobRecord, query: MatrixQuery) -> Matrix | None:
    """None if no other program was judged on these tests. `job` is on every page of programs."""
    found = service.jobs_on_same_tests(job["id"], query.programs, _PROGRAMS_PER_PAGE)
    jobs = {each["id"]: each for each in (*found["items"], job)}
    if len(jobs) < 2:
        return None
    rows, files = [], []
    for each in reversed(jobs.values()):
        with suppress(NotFoundError):
            ref, counts = each["id"], each["cases"]
            tests = service.cases_page(ref, None, False, str(query.tests), _TESTS_PER_PAGE, 1)
            files = [test["file"] or "" for test in tests["items"]]
            cells = [
                Cell(test["verdict"] or _UNSETTLED[test["state"]], test["case"], test["seconds"])
                for test in tests["items"]
            ]
            status, total = each["verdict"] or each["state"], counts["total"] or 0
            outline = service.outline(ref) or {}
            row = Row(each["name"], ref, status, counts["done"], total, cells, each["owner"])
            rows.append(row._replace(score=outline.get("score")))
    matrix = _matrix(files, rows, query.tests, job["cases"]["total"] or 0)
    return matrix._replace(older=found["next_cursor"])


def of_members(service: Service, problem: str, query: MatrixQuery) -> Matrix:
    """A row for each member. A member gets their own alone."""
    board = service.scoreboard(problem, best=query.best)
    shown = slice(query.tests, query.tests + _TESTS_PER_PAGE)
    unjudged = [row["job"] for row in board.rows if row["verdict"] is None]
    states = {job["id"]: job["state"] for job in service.jobs_with_ids(unjudged)}
    rows = [
        Row(
            name=row["owner"],
            job=row["job"],
            status=row["verdict"] or states.get(row["job"], "queued"),
            accepted=row["accepted"],
            total=row["total"],
            cells=[
                Cell(verdict, None if row["outdated"] else number)
                for number, verdict in enumerate(verdicts[shown], query.tests + 1)
            ],
            score=row["score"],
            submissions=row["submissions"],
            outdated=row["outdated"],
        )
        for row, verdicts in zip(board.rows, board.verdicts, strict=True)
    ]
    files = [test.file for test in board.tests[shown]]
    matrix = _matrix(files, rows, query.tests, len(board.tests))
    wanted = NOT_ACCEPTED if query.result == "not-accepted" else [query.result]
    named = (row for row in rows if query.member.strip().casefold() in row.name.casefold())
    return matrix._replace(rows=[row for row in named if not query.result or row.status in wanted])


def _matrix(files: Sequence[str], rows: list[Row], offset: int, total: int) -> Matrix:
    shared = posixpath.commonpath([posixpath.dirname(file) for file in files] or [""])
    columns = zip(*(row.cells for row in rows), strict=False)
    return Matrix(
        names=[stem(file).removeprefix(shared).lstrip("/") for file in files],
        rows=rows,
        passed=[sum(cell.verdict == Verdict.ACCEPTED for cell in column) for column in columns],
        size=len(rows),
        earlier=max(0, offset - _TESTS_PER_PAGE) if offset else None,
        later=offset + _TESTS_PER_PAGE if offset + _TESTS_PER_PAGE < total else None,
    )
