"""Cuts a file into cases by its framing and layout. A case is the user's own text."""

from __future__ import annotations

from collections.abc import Iterator

from casemill_core.formats.grammar import Grammar
from casemill_core.formats.layout import Token, starts_with_line
from casemill_core.formats.scanner import Scanner
from casemill_core.formats.skimmer import Skimmer
from casemill_core.formats.walker import Walker, quoted
from casemill_core.formats.web_paste import PasteWatch
from solvers.batch import Batch
from solvers.errors import InputError
from solvers.line_ends import chunks_with_lf
from solvers.plurals import counted
from solvers.source import Source

MAX_CASES = 10_000_000


class Splitter:
    """Iterates once over the cases, in runs of any length. Raises InputError.

    Programs that read by lines depend on blank ones, so these are kept. Between two cases they go
    with the later if the first case has some before it, and otherwise with the earlier. Either way
    a one-case file starts as the user's file does.
    """

    def __init__(self, source: Source, grammar: Grammar, raw: bool = False) -> None:
        #: The text above the cases, count included, unless it is only a plain count line.
        self.preamble = b""
        self._source = source
        self._grammar = grammar
        self._framing = grammar.framing
        self._layout = layout = grammar.layout
        self._raw = raw
        self._paste = PasteWatch()
        chunks = source.chunks() if raw else self._paste.watched(chunks_with_lf(source.chunks()))
        self._scanner = Scanner(chunks, source.name, raw)
        self._walker = Walker(self._scanner)
        self._blanks_are_data = starts_with_line(layout)
        self._blanks_lead = False
        self._skimmer: Skimmer | None = None
        self._done = 0
        self._suspicion: str | None = None

    def __iter__(self) -> Iterator[Batch]:
        try:
            yield from self._cases()
        except InputError as error:
            if not self._paste.explain(error) and self._suspicion and error.line:
                error.hint = f"The likely cause: {self._suspicion}."
            raise
        if self._suspicion:
            self._source.note(f"{self._source.name}: note: {self._suspicion}")

    def _cases(self) -> Iterator[Batch]:
        grammar = self._grammar
        if self._scanner.next_token_at() is None:
            if self._framing.kind != "one" or grammar.preamble:
                raise InputError("the file is empty", file=self._source.name)
            return self._whole()
        self._walker.walk(grammar.preamble)
        if grammar.counter:
            return self._counted(grammar.counter)
        self._cut_preamble()
        if self._framing.kind != "one":
            return self._open_ended()
        return self._single() if self._layout else self._whole()

    def _cut_preamble(self) -> None:
        scanner = self._scanner
        self._walker.leave_preamble()
        if self._grammar.preamble:
            whole_lines = scanner.finish_line()
            self.preamble = scanner.cut(scanner.at) + (b"" if whole_lines else b"\n")

    def _counted(self, counter: Token) -> Iterator[Batch]:
        scanner = self._scanner
        count, position = self._walker.values[counter], self._walker.ends[counter] - 1
        if not 0 <= count <= MAX_CASES:
            reason = f"the number of cases is {count}, but must be from 0 to {MAX_CASES:,}"
            raise scanner.error(reason, position)
        promise = f"line {scanner.line_of(position)} says {count}"
        self._cut_preamble()
        only_count = len(self._grammar.preamble) == 1
        if only_count and (not self._raw or self.preamble == b"%d\n" % count):
            self.preamble = b""
        while self._done < count:
            if not self._blanks_are_data and scanner.next_token_at() is None:
                scanner.case = self._done + 1
                reason = f"the file ends after {counted(self._done, 'case')}, but {promise}"
                raise scanner.error(reason, None, "It may be cut short, or the count too high.")
            yield self._skimmed(count) or self._case()
        self._expect_end(f"the last case ({promise})", "The count may be too low, or two files")

    def _single(self) -> Iterator[Batch]:
        yield self._skimmed(1) or self._case()
        self._expect_end("the case", "The layout may be too short, or two files")

    def _whole(self) -> Iterator[Batch]:
        scanner = self._scanner
        scanner.case = 1
        while scanner.read_more():
            pass
        yield self._run_of(scanner.line_of(scanner.at), scanner.cut(len(scanner.text)))

    def _open_ended(self) -> Iterator[Batch]:
        scanner, sentinel = self._scanner, self._framing.sentinel
        while scanner.next_token_at() is not None:
            if sentinel and self._walker.skip_sentinel(sentinel, self._layout):
                self._expect_end(f"the final `{sentinel}`", "Two files")
                return
            yield self._skimmed(MAX_CASES) or self._case()
        if sentinel:
            self._source.note(f"{self._source.name}: note: the final `{sentinel}` is missing")
        elif self._blanks_are_data:
            yield from self._final_blank_cases()

    def _final_blank_cases(self) -> Iterator[Batch]:
        """Empty lines at the end are cases as far as they make whole ones."""
        while self._done < MAX_CASES:
            try:
                case = self._case()
            except InputError:
                return
            yield case

    def _skimmed(self, last: int) -> Batch | None:
        """As many ordinary cases as the fast path finds, up to case number `last`."""
        scanner, walker = self._scanner, self._walker
        scanner.case = self._done + 1
        if (ink := scanner.next_token_at()) is None:
            return None
        if self._skimmer is None:
            starts_blank = scanner.text.find(b"\n", scanner.at, ink) >= 0
            self._blanks_lead = starts_blank and not self._blanks_are_data
            self._skimmer = Skimmer(self._grammar, walker.values, walker.words, self._blanks_lead)
        line = scanner.line_of(scanner.at)
        while True:
            offsets, lines = self._skimmer.skim(
                scanner.text, scanner.at, ink, line, last - self._done, scanner.is_drained
            )
            if lines:
                break
            if not self._skimmer.wants_more or not scanner.read_ahead():
                return None
        data = scanner.cut(scanner.at + offsets[-1])
        offsets[-1] = len(data)
        self._done += len(lines)
        return Batch(self._done - len(lines) + 1, data, offsets, lines, self.preamble)

    def _case(self) -> Batch:
        """The next case, by the walker."""
        scanner = self._scanner
        scanner.case = self._done + 1
        if self._done == MAX_CASES:
            raise scanner.error(f"the file has more than {MAX_CASES:,} cases", scanner.at)
        self._skip_blank_lines()
        begin = scanner.at
        self._walker.walk(self._layout)
        if scanner.at == begin:
            raise scanner.error("the layout reads nothing here", begin)
        line = scanner.line_of(begin)
        self._done += 1
        if scanner.finish_line():
            return self._run_of(line, scanner.cut(self._end_of_case(begin)))
        if self._raw:
            raise scanner.error("the case ends in the middle of a line", scanner.at)
        last_line = scanner.line_of(scanner.at)
        if last_line > line and not self._suspicion:
            self._suspicion = (
                f"case {self._done} ends in the middle of line {last_line}, so it may have a token "
                "too many or too few, or the layout may not fit"
            )
        return self._run_of(line, scanner.cut(scanner.at) + b"\n")

    def _run_of(self, line: int, case: bytes) -> Batch:
        return Batch.of(max(self._done, 1), [(line, case)], self.preamble)

    def _end_of_case(self, begin: int) -> int:
        scanner = self._scanner
        if not self._blanks_lead:
            self._skip_blank_lines()
        elif self._framing.parted:
            last_line = scanner.text.rfind(b"\n", begin, scanner.at - 1) + 1
            if last_line and scanner.text[last_line : scanner.at].isspace():
                return last_line
        return scanner.at

    def _skip_blank_lines(self) -> None:
        while not self._blanks_are_data and self._scanner.skip_blank_line():
            pass

    def _expect_end(self, after: str, cause: str) -> None:
        scanner = self._scanner
        scanner.case = None
        if (token := scanner.token()) is not None:
            reason = f"found {quoted(token)} after {after}"
            raise scanner.error(reason, scanner.at - len(token), f"{cause} may have been joined.")
