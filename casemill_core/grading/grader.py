"""A test, and the interface of whatever gives a program its result on one."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from casemill_core.execution.executable import Executable
from casemill_core.execution.sandbox import Folder
from casemill_core.grading.result import Result


@dataclass(frozen=True, slots=True, kw_only=True)
class Test:
    """An input and what is expected of it, each as plain bytes or a file that holds them."""

    __test__ = False  # pytest would take it for a class of tests.

    input: bytes | Path = b""
    answer: bytes | Path = b""
    #: For the program.
    arguments: tuple[str, ...] = ()
    #: For the checker or the interactor.
    flags: tuple[str, ...] = ()
    #: What the program finds in its working folder.
    files: Folder = field(default_factory=dict)
    #: What a Kattis validator finds in its feedback folder, from an earlier pass.
    validator_files: Folder = field(default_factory=dict)


class Grader(Protocol):
    """There is one for each kind of problem. It holds the limits and the problem's own programs."""

    def grade(self, program: Executable, test: Test) -> Result:
        """Run the program on the test. A fault of the judge's side is a `judge-error`."""
