"""Cases from a pack's generator."""

import io
from collections.abc import Iterator
from itertools import count

from casemill_core.execution.executable import Executable
from casemill_core.formats.scanner import MAX_CASE_BYTES
from casemill_core.formats.text_format import TextFormat
from solvers.batch import Batch
from solvers.errors import InputError, ProblemError
from solvers.limits import Limits
from solvers.source import Source

_LIMITS = Limits(seconds=60)
#: A preamble that this many further runs do not repeat is taken to differ with every seed.
_PREAMBLE_TRIES = 20


def generated_file(
    name: str, generator: Executable, format: TextFormat, cases: int, size: int, seed: int
) -> Iterator[bytes]:
    """The generator runs again, on a derived seed, while more cases are wanted."""
    seeds = ((seed + 1_000_003 * turn) % 2**31 if turn else seed for turn in count())
    files = (_one_run(name, generator, format, each, size) for each in seeds)
    first = next(files) if cases or format.preamble else []
    preamble = first[0].preamble if first else b""

    def head(text: bytes) -> bytes:
        return next(format.pieces([b"\n"], 1, text))

    def fitting() -> Iterator[bytes]:
        batches, misses = first, 0
        while misses < _PREAMBLE_TRIES:
            if head(batches[0].preamble) == head(preamble):
                yield from (case for batch in batches for case in batch)
                misses = 0
            batches, misses = next(files), misses + 1
        raise ProblemError(
            f"the generator of {name} prints another preamble for each seed, so its files cannot "
            f"be joined; give --cases {sum(map(len, first))} or fewer"
        )

    wanted = (case for _, case in zip(range(cases), fitting(), strict=False))
    return format.write(wanted, cases, preamble)


def _one_run(
    name: str, generator: Executable, format: TextFormat, seed: int, size: int
) -> list[Batch]:
    who = f"the generator of {name}, given seed {seed} and size {size},"
    run = generator.given(seed, size).run((), _LIMITS, MAX_CASE_BYTES)
    if run.detail.error:
        raise ProblemError(f"{who} {run.failure()}")
    try:
        batches = list(format.read(Source(io.BytesIO(run.output), "<generator>")))
    except InputError as error:
        raise ProblemError(f"{who} did not print a whole, valid file:\n{error}") from None
    if not batches:
        raise ProblemError(f"{who} printed no case")
    return batches
