"""Builds a pack's programs: its solver, its checker and its generator."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from casemill_core.bundles import Bundle
from casemill_core.execution.building.builds import build_copy
from casemill_core.execution.executable import Executable, StartError
from casemill_core.execution.languages import language_of
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sandbox import Sandbox
from casemill_core.problems.packs.build import build_once
from casemill_core.problems.packs.manifest import Manifest


class PackPrograms:
    """A trusted pack is built in its own folder. An uploaded one is built in a cached copy.

    `digest` is that of an uploaded pack's bundle, if the caller has it. All raise BuildError.
    """

    def __init__(
        self,
        manifest: Manifest,
        sandbox: Sandbox,
        digest: str | None = None,
        answers: Collection[Path] = (),
    ) -> None:
        self._manifest = manifest
        self._sandbox = sandbox
        self._digest = digest
        self._answers = answers

    def built(self) -> Executable:
        """A program without words, in the folder where `build` has run."""
        if self._sandbox.isolates:
            return self._copy
        build_once(self._manifest)
        return Executable((), self._manifest.folder, self._sandbox)

    def solver(self) -> Executable:
        manifest = self._manifest
        if manifest.source:
            return self._compiled(manifest.source, self.built())
        assert manifest.command is not None
        program = replace(self.built(), words=manifest.command.words)
        program.require()
        return program

    def helper(self, command: Executable, sandbox: Sandbox | None = None) -> Executable:
        """A checker or a generator. One word that names a source file is compiled."""
        built = self.built()
        program = replace(built, words=command.words)
        try:
            program.require()
        except StartError:
            if (source := self._source_named(command)) is None:
                raise
            if sandbox and not self._sandbox.isolates:
                return source.build(sandbox)
            return self._compiled(source, built)
        return program

    @cached_property
    def _copy(self) -> Executable:
        manifest, sandbox = self._manifest, self._sandbox
        digest = self._digest or Bundle.from_folder(manifest.folder).digest
        build = manifest.build.words if manifest.build else ()
        hidden = [manifest.tests] if manifest.tests and manifest.tests != manifest.folder else []
        held = build_copy(
            manifest.name, digest, manifest.folder, build, sandbox, {*hidden, *self._answers}
        )
        return Executable((), held.path, sandbox, held)

    def _compiled(self, source: SourceCode, built: Executable) -> Executable:
        """Like a command, a trusted pack's source runs in the pack's folder."""
        program = source.build(self._sandbox)
        return program if self._sandbox.isolates else replace(program, folder=built.folder)

    def _source_named(self, command: Executable) -> SourceCode | None:
        folder = self._manifest.folder
        path = (folder / command.words[0]).resolve()
        within = folder if self._sandbox.isolates else None
        if len(command.words) > 1 or not language_of(path.name):
            return None
        if (within and not path.is_relative_to(within)) or not os.path.isfile(path):  # noqa: PTH113
            return None
        return SourceCode.open(path, None, within)
