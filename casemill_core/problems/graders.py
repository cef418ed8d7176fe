"""Chooses the grader and the checkers for a problem."""

from collections.abc import Sequence
from functools import cache

from casemill_core.execution.executable import Executable
from casemill_core.grading.checkers import Checkers, make_checker
from casemill_core.grading.grader import Grader
from casemill_core.grading.multi_pass import MultiPassGrader
from casemill_core.grading.rules import Rules
from casemill_core.grading.standard import StandardGrader
from casemill_core.problems.kattis.default_validator import DefaultValidator
from casemill_core.problems.package import Procedure
from solvers.limits import Limits


def package_checkers(style: str, validators: Sequence[Executable], rules: Rules) -> Checkers:
    """Without validators, the format's own comparison under `rules`."""
    if validators:
        styled = rules.overridden(checker_style=style)
        return cache(lambda flags: [make_checker(styled, each, flags) for each in validators])
    if style == "kattis":
        return cache(lambda flags: [DefaultValidator.from_flags(flags).overridden(rules)])
    return lambda flags: [make_checker(rules)]


def make_grader(
    procedure: Procedure,
    checkers: Checkers,
    interactor: Executable | None,
    output_mb: float | None,
    limits: Limits,
) -> Grader:
    grader: Grader
    if interactor:
        from casemill_core.grading.interactive import InteractiveGrader

        grader = InteractiveGrader(
            interactor=interactor, style=procedure.style, limits=limits, checkers=checkers
        )
    else:
        grader = StandardGrader(
            checkers=checkers,
            limits=limits,
            output_mb=output_mb,
            input_file=procedure.input_file,
            output_file=procedure.output_file,
        )
    return MultiPassGrader(grader, procedure.passes) if procedure.passes > 1 else grader
