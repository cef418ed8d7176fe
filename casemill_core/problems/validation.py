"""Tries a package's validators: on its tests, and on the files that they must refuse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from casemill_core.execution.executable import Executable
from casemill_core.execution.sandbox import Sandbox
from casemill_core.grading.checkers import Checkers, judge_by_all
from casemill_core.grading.grader import Test
from casemill_core.grading.result import Verdict
from casemill_core.grading.rules import Rules
from casemill_core.grading.styles import JUDGE_LIMITS, last_words
from casemill_core.problems.graders import package_checkers
from casemill_core.problems.package import (
    InputProbe,
    InputValidator,
    OutputProbe,
    Package,
    read_member,
)
from solvers.errors import BuildError

_Built = Sequence[tuple[InputValidator, Executable]]


def validator_faults(package: Package, sandbox: Sandbox, slots: int) -> list[str]:
    """A line for each file that is judged wrongly, and for each validator that cannot be run."""
    validators, outputs = package.input_validators(), package.output_probes()
    with _threads(slots) as pool:
        programs = list(pool.map(partial(_built, sandbox), validators))
        faults = [each for each in programs if isinstance(each, str)]
        built = [
            (v, p) for v, p in zip(validators, programs, strict=True) if not isinstance(p, str)
        ]
        # What no validator here refuses may be for one that could not be run.
        inputs = [probe for probe in package.input_probes() if probe.valid or not faults]
        found = [pool.map(partial(_input_fault, package, built), inputs)]
        if outputs:
            own = [each.build(sandbox) for each in package.validators().values()]
            checkers = package_checkers(package.procedure.style, own, Rules(tokens=True))
            found.append(pool.map(partial(_output_fault, package, checkers), outputs))
        return faults + [fault for some in found for fault in some if fault]


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _built(sandbox: Sandbox, validator: InputValidator) -> Executable | str:
    """Or else why it cannot be run."""
    reason = "its language is not known"
    try:
        if validator.code:
            return validator.code.build(sandbox)
    except BuildError as error:
        reason = str(error)
    return f"{validator.path}: cannot be run, so the inputs are not known to be valid: {reason}"


def _input_fault(package: Package, validators: _Built, probe: InputProbe) -> str | None:
    tree, entry = package.tree, probe.entry
    for validator, program in validators:
        text = read_member(tree, entry.file)
        if package.procedure.style == "testlib":
            # Polygon writes a package's line ends for Windows, unless it is asked not to.
            text = text.replace(b"\r\n", b"\n")
        own = tree.under(entry.files) if entry.files else None
        files = {path: read_member(own, path) for path in own.members} if own else {}
        arguments = probe.arguments.get(validator.path, ())
        run = program.run([text], JUDGE_LIMITS, arguments=arguments, work_files=files)
        if run.exit_code == validator.valid_code:
            continue
        if not probe.valid:
            return None
        said = last_words(run) or run.detail.error
        why = said or f"exited with code 0, not {validator.valid_code}"
        return f"{entry.file}: is refused by {validator.path}: {why}"
    return None if probe.valid else f"{entry.file}: is invalid, but no input validator refuses it"


def _output_fault(package: Package, checkers: Checkers, probe: OutputProbe) -> str | None:
    given, output, answer = (
        read_member(package.tree, path) if path else b""
        for path in (probe.entry.file, probe.output, probe.entry.answer)
    )
    result = judge_by_all(checkers(probe.entry.flags), Test(input=given, answer=answer), output)
    if result.verdict is Verdict.JUDGE_ERROR and result.refusal is None:
        return f"{probe.output}: {result.reason}"
    if probe.valid == result.accepted:
        return None
    if probe.valid:
        return f"{probe.output}: is valid, but is refused: {result.reason}"
    return f"{probe.output}: is invalid, but is accepted"
