"""Jobs of the kind `eval`: a data set's problems, with a case for each sample."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from casemill.errors import NotFoundError, UsageError
from casemill.service import datasets, publishing, rules
from casemill.service.intake import NAME_LENGTH, Intake, code_ref
from casemill.service.requests import JobRequest
from casemill_core.execution.languages import language_named
from casemill_core.execution.sandboxes.toolchains import find_tool
from casemill_core.execution.sandboxes.trusted import TRUSTED
from casemill_core.options import Options
from casemill_core.problems.datasets.layouts import LAYOUTS
from casemill_core.problems.datasets.records import RecordFile
from casemill_core.problems.datasets.runner import OwnSamples
from casemill_core.problems.datasets.staging import INDEX_FILE, Samples, stage
from db import bundles
from db.schema import Stage
from solvers.errors import printable
from worker.spec import CodeRef, Spec


class _DataSet(NamedTuple):
    name: str
    bundle: str
    layout: str
    problems: int
    listing: bytes
    #: The job's, with the publisher's wherever none were chosen.
    options: Options
    secret: bool = False


def submit(intake: Intake, request: JobRequest) -> str:
    """Both files are read to their end before anything is stored."""
    with datasets.scratch() as folder, ExitStack() as stack:
        files = {}
        for field, file in request.files.items():
            # The user's own file of problems may have any size.
            is_bounded = request.sent or field == "samples"
            most = intake.settings.max_bytes if is_bounded else sys.maxsize
            files[field] = RecordFile(stack.enter_context(file.open()), file.name, most)
        spool = stack.enter_context((folder / "samples").open("w+b"))
        samples = Samples((files.get("samples") or files["problems"]).name, spool)
        if "problems" in files:
            found = _given(intake, request, files, samples, folder)
        else:
            found = _published(intake, request, files["samples"], samples)
        needs = sorted(samples.place(found.listing.splitlines(), request.options.language))
        program = CodeRef("samples", found.bundle, bundle=found.bundle, needs=tuple(needs))
        hidden = None
        if "samples" in request.local:
            _require_installed(needs)
            program = code_ref(OwnSamples())
            hidden = [str(Path(file.name).absolute()) for file in files.values()]
        counts = {"problems": found.problems, "attempted": len(samples.problems)}
        spec = Spec(
            kind="eval",
            options=found.options,
            tests=found.bundle,
            program=program,
            checker=intake.refs(request).get("checker"),
            dataset={"layout": found.layout, **counts},
            hidden=hidden,
        )
        return intake.store(
            request,
            spec,
            samples.batches(),
            name=samples.name,
            grouped=True,
            problem=printable(found.name, NAME_LENGTH),
            version=found.bundle,
            secret=found.secret,
            stages=[Stage.CASES, Stage.WHOLE],
        )


def _given(
    intake: Intake,
    request: JobRequest,
    files: Mapping[str, RecordFile],
    samples: Samples,
    folder: Path,
) -> _DataSet:
    contents = stage(files["problems"], folder, samples, files.get("samples"))
    bundle, index = intake.add(datasets.bundle_in(folder)), (folder / INDEX_FILE).read_bytes()
    name, layout = files["problems"].name, contents.layout.name
    return _DataSet(name, bundle, layout, contents.problems, index, request.options)


def _published(intake: Intake, request: JobRequest, file: RecordFile, samples: Samples) -> _DataSet:
    name = printable(str(request.problem), 200)
    if (found := publishing.find(intake.database, name)) is None:
        raise NotFoundError(f"{name}: is no file, and no published data set")
    if (details := found.details)["kind"] != "dataset":
        raise UsageError(f"{name} is no data set; judge a program on it with `casemill judge`")
    asked = replace(request.options, time_limit=request.options.test_seconds, file_time_limit=None)
    # One limit holds for all problems, so it must not be above that of any.
    own = Options.stored(details["lowest_limits"] | details["options"])
    rules.are_kept(name, own, asked, intake.caller, list(request.code))
    samples.read(file, next(each for each in LAYOUTS if each.name == details["layout"]))
    index = b"".join(part.data for part in bundles.read(intake.database, found.bundle, INDEX_FILE))
    layout, options = details["layout"], asked.with_defaults(details["options"])
    return _DataSet(
        name, found.bundle, layout, details["problems"], index, options, found.is_secret
    )


def _require_installed(names: Iterable[str]) -> None:
    """Or else each sample in such a language would be a `judge-error`."""
    for language in map(language_named, names):
        for tool in language.tools:
            find_tool(language, tool, TRUSTED)
