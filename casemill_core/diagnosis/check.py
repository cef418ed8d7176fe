"""The check of one input. A program runs on the whole file first, and on parts where it must."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field, replace

from casemill_core.diagnosis import leftovers
from casemill_core.diagnosis.answers import (
    answers_in,
    silence,
    sure_cut,
    times_in,
    uncut_answers,
)
from casemill_core.diagnosis.blame import Blame, Findings
from casemill_core.diagnosis.comparer import Comparer
from casemill_core.diagnosis.plain_run import plain_run
from casemill_core.diagnosis.program_solver import ProgramSolver
from casemill_core.diagnosis.reference import Expected, Reference
from casemill_core.diagnosis.runner import Runner, Survey, survey_file
from casemill_core.diagnosis.scoresheet import Scoresheet
from casemill_core.execution.executable import Executable
from casemill_core.execution.text import as_text
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.cutting import Cut, cut_at_marks, cut_evenly
from casemill_core.formats.file_bytes import Bytes, FileBytes
from casemill_core.formats.finding import Finder
from casemill_core.formats.style import Style
from casemill_core.formats.text_format import TextFormat
from casemill_core.grading.checkers import ProgramChecker
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import Rules
from casemill_core.grading.text import trimmed
from solvers.batch import Results, Timing
from solvers.errors import InputError
from solvers.limits import NO_LIMITS, Limits
from solvers.line_ends import with_lf

# A file that passes its time limit runs on for a while, to show which cases are slow.
_OVERTIME_SECONDS = 30
# Of a larger output, a job keeps only the start of each answer.
_MOST_STORED_BYTES = 8 << 20


def output_room(expected_size: int) -> int:
    """How many bytes a program may print before it counts as flooding."""
    return (16 + (4 * expected_size >> 20)) << 20


@dataclass(frozen=True, kw_only=True)
class Check:
    """A `program` or an `output`, held against `expected` or else against the `reference`.

    Both methods raise InputError if an output cannot be judged.
    """

    rules: Rules = field(default_factory=Rules)
    checker: Executable | None = None
    reference: Reference | None = None
    program: Executable | None = None
    output: Bytes | None = None
    expected: Bytes | None = None
    #: What messages call those two.
    output_name: str = "the output"
    expected_name: str = "the answer file"
    #: True if every right answer is one line.
    one_line_answers: bool = False
    #: For each case of the program.
    limits: Limits = NO_LIMITS
    file_seconds: float | None = None
    #: Also run every case alone.
    isolate: bool = False
    #: How many programs may run at once.
    slots: int = 1

    def judge(self, file: CaseFile) -> Scoresheet:
        """A file whose format is declared."""
        if self.expected is not None:
            expected = self._from_answer_file(file)
            expected.require_fit()
        else:
            assert self.reference
            expected = Expected.solved(
                self.reference, file, self.reference.solve(file.cases, self.slots)
            )
        return self._judge(expected)

    def judge_inferred(self, own: FileBytes, name: str) -> Scoresheet:
        """The right output must bear the cases out. The program under test has no say in that."""
        answers, reference = self.expected, self.reference
        finder = Finder(own, name, answers.path if isinstance(answers, FileBytes) else None)
        if answers is not None:
            borne_out = (finder.borne_out(each, answers, len(each)) for each in finder.candidates())
            file = next(filter(None, borne_out), None) or CaseFile.whole(own)
            expected = self._from_answer_file(file)
        else:
            assert reference and reference.program
            expected = Expected.solved(
                reference, *plain_run(reference.program, finder, reference.limits, self.slots)
            )
            file = expected.file
        if reference and reference.program and isinstance(file.format, TextFormat):
            solver = ProgramSolver(reference.program, file.format)
            expected.reference = replace(reference, solver=solver)
        sheet = self._judge(expected)
        sheet.results.remarks[:0] = finder.remarks(file)
        return sheet

    def _from_answer_file(self, file: CaseFile) -> Expected:
        assert self.expected is not None
        return Expected(
            file,
            _with_line_feeds(self.expected),
            self.expected_name,
            self.reference,
            ignore_case=self.rules.ignore_case,
            one_line=self.one_line_answers,
        )

    def _judge(self, expected: Expected) -> Scoresheet:
        file = expected.file
        checker = ProgramChecker(self.rules, self.checker) if self.checker else None
        comparer = Comparer(file, self.rules, checker)
        untimed = Results([""] * len(file), array("q", [0]) * len(file))
        if len(expected.failures) == len(file) > 0:
            sheet = Scoresheet(file, self.rules, untimed, has_run=False)
        elif self.program is None:
            sheet = Scoresheet(file, self.rules, untimed, has_run=False)
            self._judge_output(sheet, comparer, expected)
        else:
            sheet = self._judge_program(self.program, comparer, expected)
        for index, detail in expected.failures.items():
            sheet.fail(index, detail)
        return sheet

    def _judge_output(self, sheet: Scoresheet, comparer: Comparer, expected: Expected) -> None:
        assert self.output is not None
        file, output = sheet.file, _with_line_feeds(self.output)[:]
        found = _excused(Blame(comparer, expected, self.slots).of_output(output), expected)
        is_placed = any(found.got(index) is not None for index in file.all)
        if not found.decided:
            raise InputError(
                "cannot tell which lines belong to which case, since its answers differ in length "
                "from the reference's, and the checker does not judge whole files",
                file=self.output_name,
                hint="Set `label` or `separator` in problem.toml, or use --program.",
            )
        if found.bad and not is_placed and file.own is None and not comparer.checker:
            hint = "For answers of several lines, use --program, or a `label` or `separator`."
            raise expected.misfit(f"{hint} The output differs from it: {found.fault}.")
        if found.bad and not is_placed:
            sheet.results.remarks.append("to learn which case is wrong, give --program")
        cut = None if is_placed else cut_at_marks(output, len(file), file.format.style)
        if not (cut or found.bad) and expected.lines:
            cut = cut_evenly(output, len(file), file.format.style)
        _store_answers(sheet, file.all, output, cut, found)
        sheet.take(found)

    def _judge_program(
        self, program: Executable, comparer: Comparer, expected: Expected
    ) -> Scoresheet:
        file, limit = expected.file, self.file_seconds
        runner = Runner(program, file, self.limits, self.slots, output_room(len(expected.output)))
        ran = survey_file(runner, limit and limit + _OVERTIME_SECONDS, to_the_end=self.isolate)
        sheet = Scoresheet(file, self.rules, times_in(ran), has_run=True)
        found = self._blame(sheet, runner, comparer, expected, ran)
        ran = ran.without_outputs()
        sheet.take(_excused(_without_dependent(found, ran, file), expected))
        if len(file) > 1:
            self._tell_leftovers(sheet, runner, comparer, found, list(ran.sound_runs))
        self._mark_failures(sheet, runner, comparer, ran, found)
        if self.isolate:
            self._time_alone(sheet, runner)
        self._judge_time(sheet, ran)
        return sheet

    def _blame(
        self, sheet: Scoresheet, runner: Runner, comparer: Comparer, expected: Expected, ran: Survey
    ) -> Findings:
        """Also stores the answers. What it returns holds no output, since that may be large."""
        whole = ran.whole.run
        found = Blame(comparer, expected, self.slots).of_runs(runner, ran.sound_runs, self.isolate)
        is_wrong = found.verdict is Verdict.WRONG_ANSWER and not whole.detail.error
        if is_wrong and self._agrees_with_reference(comparer, whole.output):
            found = Findings()
            sheet.results.remarks.append(
                "the program agrees with the reference on the whole file, but both print something "
                "else there than for the cases alone: does the pack lack a `header`, `footer`, "
                "`label` or `separator`?"
            )
        sheet.results.answers = [""] * ran.total
        for span, paced in ran.sound_runs.items():
            cut = None if found.bad else sure_cut(runner, span, paced)
            _store_answers(sheet, span, paced.run.output, cut, found)
        for index in [*ran.failures, *ran.unreached()] if whole.detail.error else ():
            found.bad.pop(index, None)
        return replace(found, got=lambda index: None)

    def _agrees_with_reference(self, comparer: Comparer, output: bytes) -> bool:
        """A pack that declares no style may lack one. Its solver's own run then outranks it."""
        file = comparer.file
        is_bare_pack = file.own is None and file.format.style == Style()
        if not (is_bare_pack and self.reference) or self.expected is not None or comparer.checker:
            return False
        run = self.reference.run(file, file.all)
        if run is None or run.detail.error:
            return False
        return comparer.judge_whole(output, run.output).accepted

    def _tell_leftovers(
        self,
        sheet: Scoresheet,
        runner: Runner,
        comparer: Comparer,
        found: Findings,
        runs: list[range],
    ) -> None:
        """Run wrong cases alone. One that is right then was upset by the others."""
        suspects, tried = leftovers.suspects(found), 0
        for index, run in leftovers.runs_alone(runner, suspects, self.isolate):
            tried, wanted = tried + 1, found.expected(index)
            if run.detail.error or wanted is None:
                continue
            # A paced time stays, or the start-up would make this case one of the slowest.
            sheet.measure(index, run, with_time=sheet.results.timing_of(index) is Timing.AT_MOST)
            if comparer.judge(index, wanted, comparer.body(run.output), 1).accepted:
                bad = found.bad[index]
                sheet.mark(index, replace(bad, verdict=Verdict.LEFTOVER_STATE, got=bad.got or ""))
                start = next(span.start for span in runs if index in span)
                if sheet.showing is None and index > start:
                    is_wrong = leftovers.ends_wrong(runner, comparer, index, wanted)
                    sheet.showing = leftovers.shortest_showing(
                        runner, range(start, index + 1), is_wrong
                    )
        if tried < len(suspects):
            sheet.results.remarks.append(
                f"only the first {tried:,} wrong cases were also run alone"
            )

    def _mark_failures(
        self, sheet: Scoresheet, runner: Runner, comparer: Comparer, ran: Survey, found: Findings
    ) -> None:
        def wanted(index: int) -> str | None:
            piece = found.expected(index)
            return None if piece is None else trimmed(comparer.answer_in(piece, index + 1))

        has_ended = not ran.whole.run.detail.error
        for index, run in ran.failures.items():
            if not has_ended or run.detail.verdict == Verdict.TIME_LIMIT:
                sheet.fail(index, run.detail, wanted(index))
            else:
                # It ended well in the whole file, which is what counts, but its time is not known.
                reason = "the program fails on a part of this file, so the cases may be cut wrongly"
                sheet.mark(index, sheet.bad.get(index) or Result(Verdict.UNKNOWN, reason=reason))
        for index, (span, run) in [] if has_ended else sorted(ran.upset.items()):
            reason = f"after the cases before it, the program {run.detail.error}"
            sheet.mark(index, Result(Verdict.LEFTOVER_STATE, wanted(index), reason=reason))
            sheet.showing = sheet.showing or leftovers.shortest_showing(runner, span)
        cause = "so many cases failed" if ran.failures else "the file took too long"
        unreached = Result(Verdict.UNKNOWN, reason=f"not judged, since {cause}; see --isolate")
        for index in ran.unreached():
            sheet.mark(index, sheet.bad.get(index) or unreached)

    def _time_alone(self, sheet: Scoresheet, runner: Runner) -> None:
        """A crash alone is no fault of a case that is right in the file. A passed limit is."""
        for index, run in runner.all_alone(sheet.file.all).items():
            sheet.measure(index, run, with_time=True)
            is_over = run.detail.verdict in (Verdict.TIME_LIMIT, Verdict.MEMORY_LIMIT)
            if is_over and index not in sheet.bad:
                sheet.fail(index, run.detail)

    def _judge_time(self, sheet: Scoresheet, ran: Survey) -> None:
        """Add how the run of the whole file ended, and hold its time against the file's limit."""
        run, limit, each = ran.whole.run, self.file_seconds, self.limits.seconds
        sheet.whole["seconds"] = seconds = run.nanoseconds / 1e9
        is_right = sheet.verdict is Verdict.ACCEPTED and not run.detail.error
        if run.detail.error:
            sheet.add_to_whole(Verdict(run.detail.verdict or ""), f"the program {run.detail.error}")
        elif run.written:
            sheet.add_to_whole(None, f"the program {silence(run)}")
        if limit is not None and seconds > limit:
            remark = f"it took {seconds:.3g} s, past the file's time limit of {limit:g} s"
            sheet.add_to_whole(Verdict.TIME_LIMIT if is_right else None, remark)
        elif limit is None and each and seconds > each and is_right:
            sheet.results.remarks.append(
                f"each case kept to {each:g} s, but the whole file took {seconds:.3g} s; "
                "most judges limit the file, as --file-time-limit does"
            )
        if not sheet.is_timed and not run.detail.error:
            sheet.results.remarks.append(
                "the program does not take its cases one at a time, so the slowest is not known; "
                "--isolate times each"
            )


def _with_line_feeds(text: Bytes) -> Bytes:
    """Outputs are cut at line feeds, so a file whose lines end in CR alone gets those."""
    return text if b"\n" in text[: 1 << 20] else with_lf(text[:])


def _excused(found: Findings, expected: Expected) -> Findings:
    for index in expected.failures:
        found.bad.pop(index, None)
    return found


def _without_dependent(found: Findings, ran: Survey, file: CaseFile) -> Findings:
    """After a crash, cases run without those before them. If most go wrong, they need those."""
    first, *later = ran.blocks or [range(0)]
    if file.own is None or not ran.whole.run.detail.error or first.start:
        return found
    are_most = 2 * len(found.bad) > max(sum(map(len, later)), 4)
    if are_most and min(found.bad) >= first.stop:
        reason = "it ran without the earlier cases, and may depend on them"
        found.bad = dict.fromkeys(found.bad, Result(Verdict.UNKNOWN, reason=reason))
    return found


def _store_answers(
    sheet: Scoresheet, span: range, output: bytes, cut: Cut | None, found: Findings
) -> None:
    """The answers under test, by `cut` or else as far as the search for wrong ones has cut them."""
    format, answers = sheet.file.format, None
    if len(output) <= _MOST_STORED_BYTES:
        answers = answers_in(format, cut)
        if answers is None and not cut and all(found.got(index) is None for index in span):
            answers = uncut_answers(format, output, len(span))
    if answers is None:
        room, answers = _MOST_STORED_BYTES // 4 // len(span), []
        for number, index in enumerate(span, 1):
            piece = cut[number - 1] if cut else found.got(index)
            if piece is None:
                answers.append(uncut_answers(format, b"", 2)[1])
                continue
            text = as_text(piece[:room]) + "..." * (len(piece) > room)
            answers.append(format.style.tidy_answer(text, number))
    sheet.results.answers[span.start : span.stop] = answers
