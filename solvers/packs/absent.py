"""A pack as a stored job remembers it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from solvers.batch import Batch
from solvers.errors import ProblemError
from solvers.formats.framing import Framing
from solvers.formats.style import Style
from solvers.problem import Problem
from solvers.source import Source


class AbsentPack(Problem):
    """Writes cases and joins answers from `Pack.describe()` alone. It can run nothing."""

    can_solve = False

    def __init__(self, name: str, description: Mapping[str, str]) -> None:
        self.name = name
        self.version = description.get("version", "")
        self._description = dict(description)
        self._framing = Framing.parse(description["cases"], "parted" in description)
        self._style = Style(description.get("label", ""), description.get("separator", ""))

    def read(self, source: Source) -> Iterator[Batch]:
        raise self._absent()

    def solve(self, case: bytes) -> str:
        raise self._absent()

    def write(self, cases: Iterable[bytes], count: int) -> Iterator[bytes]:
        return self._framing.write(cases, count)

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        return self._style.join(answers, first)

    def describe(self) -> dict[str, str]:
        return dict(self._description)

    def _absent(self) -> ProblemError:
        return ProblemError(f"the pack {self.name} is not here; name its folder with --pack")
