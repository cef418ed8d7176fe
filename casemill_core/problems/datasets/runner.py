"""Runs samples on their problems' tests, and gives each sample a verdict."""

from __future__ import annotations

import math
import os
import weakref
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from casemill_core.execution.executable import Executable
from casemill_core.execution.languages import language_named
from casemill_core.execution.program import CompileError, SourceCode
from casemill_core.execution.sandbox import Sandbox
from casemill_core.execution.sandboxes.trusted import TRUSTED
from casemill_core.execution.text import storable
from casemill_core.grading.call import CallGrader, ValueChecker
from casemill_core.grading.checkers import Checker, make_checker
from casemill_core.grading.grader import Grader, Test
from casemill_core.grading.hosted import host_code
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import Rules
from casemill_core.grading.standard import StandardGrader
from casemill_core.grading.test_code import ExitCodeGrader, PythonTestsGrader
from casemill_core.options import Options
from casemill_core.problems.datasets.comparisons import HARNESS_CHECKERS
from casemill_core.problems.datasets.problem import Problem
from casemill_core.problems.datasets.programs import (
    PYTHONS,
    WholeProgram,
    as_function,
    whole_program,
)
from casemill_core.problems.datasets.samples import StoredSample, code_of
from casemill_core.problems.datasets.verdicts import not_compiled, overall, untested
from solvers.batch import Batch, Detail, Results, Timing
from solvers.errors import BuildError
from solvers.limits import NO_LIMITS, Allowance, Limits

_PROBLEMS_KEPT = 256
_WHY_CHARACTERS = 1000


class OwnSamples:
    """A Program that stands for the samples of a local job, which are built one by one.

    A worker runs them only if its own user has given it this, and in the sandbox that this gets.
    """

    name = digest = "samples"

    def build(self, sandbox: Sandbox = TRUSTED) -> Executable:
        return Executable((), Path(), sandbox)


class SampleRunner:
    """A Solver whose cases are stored samples. Only a `judge-error` fails its case.

    A case's answer says why it is not accepted. A sample that repeats an earlier one is `unknown`,
    with that one's number as `same_as` in its feedback.
    `checker` replaces the problems' own.
    """

    keeps_own_limits = True
    start_up_seconds = 0.0

    def __init__(
        self, problems: Path, sandbox: Sandbox, options: Options, checker: Executable | None = None
    ) -> None:
        descriptor = os.open(problems, os.O_RDONLY)
        weakref.finalize(self, os.close, descriptor)

        def read(offset: int, size: int) -> bytes:
            return os.pread(descriptor, size, offset)

        self._read, self._sandbox, self._options, self._checker = read, sandbox, options, checker
        self._problem = lru_cache(_PROBLEMS_KEPT)(lambda offset: Problem.load(read, offset))
        self._checker_at = lru_cache(_PROBLEMS_KEPT)(lambda at: self._checker_of(self._problem(at)))
        self._host = cache(lambda language: host_code(language).build(sandbox))

    def prepare(self) -> None:
        """Nothing is built until a sample needs it."""

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        results, allowance = Results(), Allowance(budget)
        for sample in map(StoredSample.from_bytes, batch):
            if sample.same_as:
                feedback = {"same_as": sample.same_as}
                detail = Detail(verdict=Verdict.UNKNOWN, timing=Timing.AT_MOST, feedback=feedback)
                results.add(f"is the same as sample {sample.same_as}", 0, detail)
            else:
                _add(results, self.grade(sample))
            if allowance.is_spent_after():
                break
        return results

    def grade(self, sample: StoredSample) -> Result:
        problem = self._problem(sample.problem)
        try:
            result = self._grade(problem, sample)
        except BuildError as error:
            result = Result(Verdict.JUDGE_ERROR, reason=str(error))
        about = {"problem": problem.id, "total": len(problem.sizes)}
        return replace(result, feedback={**about, **(result.feedback or {})})

    def _grade(self, problem: Problem, sample: StoredSample) -> Result:
        if not problem.sizes:
            return untested(Verdict.SKIPPED, "the problem has no tests")
        code, is_python = code_of(sample.record()), sample.language in PYTHONS
        if code.text is None:
            return untested(Verdict.COMPILE_ERROR, "the sample has no code, or no fenced block")
        if problem.kind == "call" and not is_python:
            return untested(Verdict.COMPILE_ERROR, "the problem's tests call a Python function")
        whole = whole_program(problem, code, sample.language, problem.test_code(self._read))
        checker = self._checker_at(sample.problem)
        try:
            program, grader = self._built(problem, whole, sample.language, checker)
        except UnicodeEncodeError:
            return untested(Verdict.COMPILE_ERROR, "the code holds half a surrogate pair")
        except CompileError as error:
            return not_compiled(error.messages, whole)
        return overall(problem, whole, self._results(problem, program, grader))

    def _built(
        self, problem: Problem, whole: WholeProgram, language: str, checker: Checker
    ) -> tuple[Executable, Grader]:
        options, own = self._options, problem.limits
        limits = Limits(options.test_seconds or own.seconds, options.memory_limit or own.memory_mb)
        if problem.kind == "call":
            return self._host(language), CallGrader(
                module=whole.code.encode(),
                entry_point=problem.entry_point,
                checker=checker,
                limits=limits,
                int_keys=problem.layout == "apps",
            )
        if problem.kind == "code" and language in PYTHONS:
            grader = PythonTestsGrader(module=whole.code.encode(), limits=limits)
            return self._host(language), grader
        program = self._first_built(language, str(whole), *as_function(problem, whole, language))
        if problem.kind == "input":
            return program, StandardGrader(checkers=lambda flags: [checker], limits=limits)
        if language == "java":  # It skips every `assert` unless it is told otherwise.
            program = replace(program, words=(program.words[0], "-ea", *program.words[1:]))
        return program, ExitCodeGrader(limits=limits)

    def _first_built(self, language: str, code: str, *others: str) -> Executable:
        """Raises the CompileError of the first."""
        name = "sample" + language_named(language).endings[0]
        try:
            return SourceCode(name, language, {name: code.encode()}).build(self._sandbox)
        except CompileError:
            for other in others:
                with suppress(CompileError):
                    return self._first_built(language, other)
            raise

    def _checker_of(self, problem: Problem) -> Checker:
        options = self._options
        harness = HARNESS_CHECKERS.get(problem.layout) if problem.kind == "input" else None
        own = harness.rules if harness else Rules.from_data({**problem.rules, "tokens": True})
        rules = own.overridden(
            options.tolerance, options.ignore_case, options.tokens, options.checker_style
        )
        if self._checker:
            return make_checker(rules, self._checker)
        if problem.checker:
            files = {"checker.py": problem.checker.encode(errors="replace")}
            built = SourceCode("checker.py", "python", files).build(self._sandbox)
            return make_checker(replace(rules, checker_style=own.checker_style), built)
        if problem.kind == "call":
            return ValueChecker(rules)
        return harness if harness and rules == own else make_checker(rules)

    def _results(
        self, problem: Problem, program: Executable, grader: Grader
    ) -> Iterator[tuple[Test, Result]]:
        for test in problem.tests(self._read):
            result = grader.grade(program, test)
            if result.refusal is not None and test.answer in (b"", b"null"):
                # No answer was given with which the checker could have proved itself.
                reason = result.refusal or "the checker refuses the output"
                result = replace(result, verdict=Verdict.WRONG_ANSWER, reason=reason)
            yield test, result
            is_final = result.verdict in (Verdict.COMPILE_ERROR, Verdict.JUDGE_ERROR)
            if is_final or not (result.accepted or self._options.all_tests):
                return


def _add(results: Results, result: Result) -> None:
    why = storable((result.reason or "")[:_WHY_CHARACTERS])
    has_failed = result.verdict is Verdict.JUDGE_ERROR
    detail = replace(
        result.to_detail(), error=why if has_failed else None, expected=result.expected
    )
    results.add(None if has_failed else why, result.usage.nanoseconds, detail)
