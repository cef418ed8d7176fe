"""What a command or an HTTP request asks for: one job, of any kind."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Protocol

from casemill_core.options import Kind, Options

if TYPE_CHECKING:
    from casemill.service.problem_tests import ProblemTests
    from casemill_core.execution.program import Program
    from solvers.problem import Problem

#: Takes a remark on what was mended or passed over in a request's files.
Note = Callable[[str], None]


class File(Protocol):
    """It is opened only while its job is stored. `name` is for messages."""

    @property
    def name(self) -> str: ...

    def open(self) -> AbstractContextManager[BinaryIO]: ...


class OpenFile(NamedTuple):
    name: str
    stream: BinaryIO

    def open(self) -> AbstractContextManager[BinaryIO]:
        return nullcontext(self.stream)


@dataclass(frozen=True, kw_only=True)
class JobRequest:
    """Files and code go by the names of the form's fields, such as `file` and `program`."""

    options: Options = field(default_factory=Options)
    #: A problem, or a name, or `auto`. On the command line also a pack's folder.
    problem: Problem | str | None = None
    files: Mapping[str, File] = field(default_factory=dict)
    code: Mapping[str, Program] = field(default_factory=dict)
    #: What a program is judged on. Without them, the tests that are published as `problem`.
    tests: ProblemTests | None = None
    #: The roles of the code that stays on this machine. The rest is stored, and sandboxed.
    local: Collection[str] = ()
    #: Whether only the workers of the submitting command may run the job.
    private: bool = False
    #: Whether it came to a server, and not from a command's own user.
    sent: bool = False

    @property
    def kind(self) -> Kind:
        return kind_of([*self.files, *self.code])


def kind_of(fields: Collection[str]) -> Kind:
    if "samples" in fields or "problems" in fields:
        return "eval"
    if "file" not in fields:
        return "judge"
    return "check" if "program" in fields or "output" in fields else "solve"
