"""The code that one worker may run, found by what a spec says of it.

Code from the database is built and run only in the sandbox, whoever stored it. Outside the sandbox
run only installed problems, and what this user gave by path or command on this machine.
"""

from __future__ import annotations

import weakref
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from db import bundles
from db.database import Database
from solvers.builtin import builtin, builtin_names
from solvers.errors import BuildError, printable
from solvers.problem import Problem
from worker.spec import CodeRef, Spec

if TYPE_CHECKING:
    from casemill_core.execution.executable import Executable
    from casemill_core.execution.program import Program
    from casemill_core.execution.sandbox import Sandbox
    from worker.options import ReadySandbox

# Each one that is kept holds its folder in the cache.
_KEPT = 32


class Catalog:
    """`problems` are installed here or named by the user, and `code` is what the user gave.

    Without a `sandbox`, nothing that is stored can run.
    """

    def __init__(
        self,
        database: Database,
        problems: Iterable[Problem],
        code: Iterable[Program],
        sandbox: ReadySandbox | None,
    ) -> None:
        self._database = database
        self._problems = {(problem.name, problem.version): problem for problem in problems}
        self._code = {each.digest: each for each in code}
        self._ready = sandbox
        self._uploaded_pack = lru_cache(_KEPT)(self._fetch_pack)
        self._built = lru_cache(_KEPT)(self._build)

    def can_run(self, spec: Spec) -> bool:
        lacking = [ref for ref in spec.programs if ref.digest not in self._code]
        if spec.problem is not None and self._installed(spec.problem) is None:
            lacking.append(spec.problem)
        return all(map(self._may_fetch, lacking))

    def problem(self, ref: CodeRef) -> Problem:
        return self._installed(ref) or self._uploaded_pack(ref)

    def program(self, ref: CodeRef) -> Executable:
        """Built, or taken from the cache of builds. Raises BuildError."""
        return self._built(ref)

    def sandbox(self, ref: CodeRef) -> Sandbox:
        """Where the code is run. Raises BuildError."""
        return self.program(ref).sandbox if ref.digest in self._code else self._stored(ref)[1]

    def confinement(self, ref: CodeRef) -> Sandbox | None:
        """The sandbox that this user's own command chose for the code, if it chose one."""
        from casemill_core.execution.program import SandboxedProgram

        code = self._code.get(ref.digest)
        return code.sandbox if isinstance(code, SandboxedProgram) else None

    def isolated_sandbox(self, name: str) -> Sandbox:
        """The only one for code from the database, here called `name`. Raises BuildError."""
        if self._ready is None:
            raise BuildError(printable(f"this worker may not run {name}"))
        return self._ready.sandbox

    def release_folders(self) -> None:
        """Let go of the code that is kept ready, unless a job still uses it. From any thread."""
        self._uploaded_pack.cache_clear()
        self._built.cache_clear()

    def _installed(self, ref: CodeRef) -> Problem | None:
        if not ref.digest and ref.name in builtin_names():
            return builtin(ref.name)
        return self._problems.get((ref.name, ref.digest))

    def _may_fetch(self, ref: CodeRef) -> bool:
        return bool(ref.bundle and self._ready and ref.languages <= set(self._ready.languages))

    def _stored(self, ref: CodeRef) -> tuple[str, Sandbox]:
        """The code's bundle, and the only sandbox that it may be given to."""
        if ref.bundle is None:
            raise BuildError(printable(f"this worker may not run {ref.name}"))
        return ref.bundle, self.isolated_sandbox(ref.name)

    def _fetch_pack(self, ref: CodeRef) -> Problem:
        from casemill_core.problems.packs.pack import Pack
        from worker.bundle_cache import bundle_folder

        bundle, sandbox = self._stored(ref)
        held = bundle_folder(self._database, bundle)
        pack = Pack(held.path, sandbox, bundle, _loose_answers(held.path))
        # The folder stays in the cache for as long as the pack lives.
        weakref.finalize(pack, lambda: held.release())
        return pack

    def _build(self, ref: CodeRef) -> Executable:
        if ref.digest in self._code:
            return self._code[ref.digest].build()
        bundle, sandbox = self._stored(ref)
        files: dict[str, bytes] = defaultdict(bytes)
        for part in bundles.read(self._database, bundle):
            files[part.path] += part.data
        code = _code_of(ref, dict(files))
        if code.digest != ref.digest:
            raise BuildError(printable(f"the stored copy of {ref.name} is damaged; send it again"))
        return code.build(sandbox)


def _loose_answers(folder: Path) -> list[Path]:
    """The answer files of a pack whose tests lie among its own files."""
    from casemill_core.file_tree import FileTree
    from casemill_core.problems.packs.manifest import read_manifest
    from casemill_core.problems.testsets.pairs import find_pairs

    manifest = read_manifest(folder, confined=True)
    if manifest.tests != manifest.folder:
        return []
    answers = find_pairs(FileTree.of_folder(manifest.folder)).answers.values()
    return [manifest.folder / answer for answer in answers if answer]


def _code_of(ref: CodeRef, files: dict[str, bytes]) -> Program:
    if ref.language is None:
        from casemill_core.problems.kattis.scripts import ScriptedCode

        return ScriptedCode(ref.name, files)
    from casemill_core.execution.program import SourceCode

    return SourceCode(ref.name, ref.language, files)
