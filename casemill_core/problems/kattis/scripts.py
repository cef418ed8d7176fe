"""A package's program that brings its own `build` or `run` script."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from casemill_core.bundles import Bundle
from casemill_core.execution.building.builds import build_copy
from casemill_core.execution.executable import Executable
from casemill_core.execution.sandbox import Sandbox
from casemill_core.execution.sandboxes.trusted import TRUSTED
from solvers.errors import BuildError, printable

SCRIPTS = frozenset({"build", "run"})
# Through the shell, which also takes a script that has no #! line.
_START = ("/bin/sh", "-c", 'exec "$0" "$@"')


@dataclass(frozen=True)
class ScriptedCode:
    """Code whose `build`, if it has one, leaves a `run` to start. It is plain data."""

    name: str
    files: Mapping[str, bytes] = field(repr=False, hash=False)

    @cached_property
    def bundle(self) -> Bundle:
        return Bundle.from_mapping(self.files, name=self.name)

    @property
    def digest(self) -> str:
        return self.bundle.digest

    def build(self, sandbox: Sandbox = TRUSTED) -> Executable:
        build = (*_START, "./build") if "build" in self.files else ()
        with tempfile.TemporaryDirectory() as folder:
            self.bundle.unpack(Path(folder))
            held = build_copy(self.name, self.digest, Path(folder), build, sandbox)
        if not (held.path / "run").exists():
            raise BuildError(printable(f"the build of {self.name} left no file called `run`"))
        return Executable((*_START, "./run"), held.path, sandbox, held)
