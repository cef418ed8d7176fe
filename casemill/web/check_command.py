"""The command that finds the wrong case in a failed test which holds many."""

import shlex

from casemill.check_words import comparison_flags, limit_flags
from casemill.records import JobRecord
from casemill.service.jobs import Service
from casemill_core.problems.entries import Entry
from casemill_core.problems.kattis.default_validator import DefaultValidator
from worker.spec import Spec


def check_command(service: Service, job: JobRecord, spec: Spec, test: int) -> str | None:
    """To be run in the folder of the tests. None where `check` cannot judge by the same rules."""
    entry = Entry.from_bytes(next(service.batches(job["id"], test, test)).case(0))
    options = _flags_of_spec(spec, entry)
    if options is None or entry.answer is None or entry.arguments or entry.files:
        return None
    command = ["casemill", "check", *[job["problem"]] * (spec.format is not None), entry.file]
    command += ["--program", job["name"], "--expect", entry.answer, *options]
    command += limit_flags(job["verdict"], job["time_limit"], job["memory_limit"])
    return shlex.join(command)


def _flags_of_spec(spec: Spec, entry: Entry) -> list[str] | None:
    rules = spec.rules
    if spec.checker:
        return ["--checker", spec.checker.name, "--checker-style", rules.checker_style]
    if spec.validators:
        usable = len(spec.validators) == 1 and spec.validators[0].language and not entry.flags
        style = (spec.procedure or {}).get("style", "kattis")
        return ["--checker", spec.validators[0].name, "--checker-style", style] if usable else None
    if spec.package:
        own = DefaultValidator.from_flags(entry.flags).rules
        rules = own.overridden(rules.tolerance, rules.ignore_case)
    return comparison_flags(rules.tolerance, ignore_case=rules.ignore_case)
