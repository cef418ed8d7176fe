"""The fuzzer's loop. It runs in the folder of a sanitized build; each round has its own seed."""

import random
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from solvers import Batch
from solvers.grid import scanner
from solvers.grid.faults import ScanError
from tests.solvers import mangling
from tests.solvers.reading import PROBLEMS, answers_of, cases_of, generated

# Where a row fills a byte, a vector, a word or the two words of a special path.
EDGES = [side + step for side in (8, 10, 16, 32, 64, 128, 192) for step in (-1, 0, 1)]


def small_round(problem, rng):
    rows, cols = rng.randint(2, 12), rng.choice([rng.randint(2, 12)] * 5 + [rng.choice(EDGES)])
    text = mangling.random_file(problem, rng, rows, cols, rng.randint(1, 3))
    mangling.check_answers(problem, text)
    mangling.check_respelling(problem, text, rng)
    for _ in range(10):
        mangling.check_damage(problem, text, rng)
    for case in cases_of(problem, text):
        mangling.check_damaged_storage(problem, case, rng)


def raw_round(problem, rng):
    """Many inputs straight into the compiled code, with only the sanitizers to judge them."""
    text = mangling.random_file(problem, rng, rng.randint(2, 9), rng.choice([3, 8, *EDGES[:12]]), 3)
    cases = cases_of(problem, text)
    for _ in range(200):
        data = mangling.damaged(text, rng)
        cut = rng.randint(1, len(data) + 1)
        chunks = filter(None, [data[:cut], data[cut:]])
        on_breach = rng.choice([None, bool])
        with suppress(ScanError):
            scanner.GridScanner(problem.layout, chunks, 1, problem.cost, on_breach).next_batch()
        case = bytearray(rng.choice(cases))
        for _ in range(rng.randint(1, 9)):
            case[rng.randrange(len(case))] ^= 1 << rng.randrange(8)
        stored = [mangling.damaged(rng.choice(cases), rng), bytes(case)]
        batch = Batch.of(1, enumerate(stored))
        answers = problem.solve_batch(batch).answers
        expected = None if None in answers else problem.join(answers).encode()
        assert problem.quick_output(batch) == expected


def medium_round(problem, rng):
    text = generated(problem, 1, rng.choice(EDGES[:-3]), rng.randrange(10**9))
    mangling.check_answers(problem, text)


def large_round(problem, rng):
    """Too large to simulate. Many refills of the buffer, and scratch memory that is used again."""
    side = rng.choice([rng.randint(130, 512)] * 4 + [problem.layout.sides[-1]])
    text = generated(problem, 2 if side > 512 else 12, side, rng.randrange(10**9))
    cases = cases_of(problem, text.replace(b"\n", b"\r\n"), step=rng.randint(1000, 300_000))
    alone = [problem.solve_batch(Batch.of(1, [(1, case)])).answers[0] for case in cases]
    assert None not in alone
    assert alone == answers_of(problem, text)


SHARES = {
    raw_round: 100,
    small_round: 100,
    mangling.check_long_file: 20,
    medium_round: 3,
    large_round: 1,
}


def main(first, seconds):
    assert Path.cwd() in Path(scanner.__file__).parents, "this is not the sanitized build"
    deadline = time.monotonic() + seconds
    for seed in count(first):
        Path("round").write_text(str(seed))
        rng = random.Random(seed)
        (play,) = rng.choices(list(SHARES), list(SHARES.values()))
        play(rng.choice(PROBLEMS), rng)
        if time.monotonic() > deadline:
            used = time.process_time()
            print(f"  {seed - first + 1:,} rounds in {used:.0f} s of processor time, no fault")
            return


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
