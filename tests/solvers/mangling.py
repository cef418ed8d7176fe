"""Random files, respellings and damage, and what must hold for each. Shared with the fuzzer."""

import gzip
import re

from solvers import Batch, InputError, ProblemError
from solvers.grid.strict import StrictReading
from tests.solvers.oracles import simulate
from tests.solvers.reading import answers_of, batches_of, cases_of, file_of, source_of

SPACES = [" ", "  ", "\t", "\u00a0", "\u3000", "\u2003", " \u200b", "\f"]
LINE_ENDS = ["\n", "\r\n", "\r", "\r\r\n"]
TITLES = ["Sample Input", "Example #2", "样例输入", "# case 1", "2024-01-31", "3 mazes", "-----"]
JUNK = [
    *(bytes([byte]) for byte in b"0123456789+-.,OXoxMGZ`~ \t\r\n\0\x1a\xa0\xe2\xff"),
    *(text.encode() for text in ("…", "\ufeff", "```", "\u3000", "&nbsp;", "0\n", "4096 4096\n")),
    *(b"9" * 70, b"." * 9000, b" " * 9000, b"\n" * 300, b"O " * 40),
]


def random_file(problem, rng, rows, cols, cases=1):
    """Cases of exactly these sides, made with nothing of the product's."""
    parts = []
    for _ in range(cases):
        if problem.name == "hole-of-black":
            cols = rows
        share, blank = rng.choice([0, 0.02, 0.1, 0.2, 0.3, 0.4]), problem.layout.blank
        cells = rng.choices([blank, "X"], [1 - share, share], k=rows * cols)
        head, tail = f"{rows} {cols}", []
        if problem.name == "nightmare-ii":
            places = rng.sample(range(rows * cols), 4)
            if rng.random() < 0.6:
                places = [*rng.sample(range(2, rows * cols), 2), 0, 1]
            for place, letter in zip(places, "MGZZ", strict=True):
                cells[place] = letter
        else:
            cells[0] = cells[-1] = blank
            head = f"{cols} {rows}"
        if problem.name == "hole-of-black":
            near = rng.choice([2, rows])
            head, tail = str(rows), [f"{rng.randrange(near)} {rng.randrange(near)}"]
        grid = ["".join(cells[at : at + cols]) for at in range(0, rows * cols, cols)]
        parts += [head, *grid, *tail]
    if problem.name == "nightmare-ii":
        parts.insert(0, str(cases))
    if problem.name == "hole-of-black":
        parts.append("0")
    return "\n".join([*parts, ""]).encode()


def respelt(text, rng):
    """The same file, as someone else might have typed and saved it."""

    def sometimes():
        return rng.random() < 0.3

    def space():
        return rng.choice(SPACES)

    lines = text.decode().splitlines()
    if sometimes():
        lines = [line.lower() for line in lines]
    if sometimes():
        lines = [line if line[0].isdigit() else space().join(line) for line in lines]
    if sometimes():
        lines = [re.sub(r"\d+", lambda n: rng.choice(["+", "00", ""]) + n[0], x) for x in lines]
    if sometimes():
        lines = [line.replace(" ", space()) for line in lines]
    if sometimes():
        lines = [space() + line + space() for line in lines]
    if sometimes():
        lines = [" ".join(lines)]
    if sometimes():
        lines = [part for line in lines for part in (line, "")]
    if sometimes():
        lines[0] = rng.choice(["• ", "  - ", "* ", "·"]) + lines[0]
    if sometimes():
        lines = [rng.choice(["```", "```text"]), *lines, "```"]
    if sometimes():
        lines = [*rng.sample(TITLES, rng.randint(1, 3)), *lines]
    end = rng.choice(LINE_ENDS)
    whole = end.join(lines) + rng.choice([end, end, "", end + "\x1a"])
    data = whole.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))
    return gzip.compress(data) if sometimes() else data


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        start = rng.randint(0, len(data))
        stop = start + rng.choice([0, 1, 1, 1, 7, len(data)])
        data[start:stop] = rng.choice(
            [b"", rng.choice(JUNK), data[start:stop] * 2, rng.randbytes(1)]
        )
    return bytes(data)


def check_answers(problem, text):
    assert answers_of(problem, text) == simulate(problem.name, text), text
    assert file_of(problem, cases_of(problem, text)) == text


def check_respelling(problem, text, rng):
    other = respelt(text, rng)
    assert cases_of(problem, other, step=rng.choice([1, 7, 4096])) == cases_of(problem, text), other


def check_damage(problem, text, rng):
    """Refused, alike wherever the reads are cut; or read with no cell or number lost or made up."""
    data = damaged(text, rng)
    outcome = _outcome(problem, data, 1 << 30)
    assert _outcome(problem, data, rng.choice([1, 3, 100])) == outcome, data
    if isinstance(outcome, str):
        assert all(line.isprintable() and len(line) < 800 for line in outcome.split("\n")), data
        return
    notes = []
    clean = file_of(problem, cases_of(problem, data, note=notes.append))
    kept, given = _content(clean), _content(data)
    if any("final 0" in note for note in notes):
        given.append(0)
    if any("title" in note for note in notes):
        lost, given = given[: -len(kept)], given[-len(kept) :]
        assert sum(isinstance(item, int) for item in lost) < 4, data
    assert kept == given, data
    assert answers_of(problem, data) == simulate(problem.name, clean), data

    strict = StrictReading(problem, source_of(data))
    list(strict.batches())
    layout = [breach for breach in strict.breaches if "statement allows" not in breach.reason]
    assert bool(layout) == (data != clean) or clean == b"0\n", data


def check_long_file(problem, rng):
    """Large reads are scanned in place and small ones are copied, with the same outcome."""
    text = random_file(problem, rng, rng.randint(20, 70), rng.randint(20, 70), cases=30)
    text = rng.choice([text, text.replace(b"\n", b"\r\n"), text.replace(b"X", b"x")])
    for data in (text, *(damaged(text, rng) for _ in range(5))):
        copied = _outcome(problem, data, 5000)
        assert _outcome(problem, data, rng.randint(8000, 40_000)) == copied


def check_damaged_storage(problem, case, rng):
    """The compiled check and the plain one agree, and the neighbours are untouched."""
    broken = damaged(case, rng)
    if rng.random() < 0.5:
        at = rng.randrange(len(case))
        broken = case[:at] + bytes([case[at] ^ 1 << rng.randrange(8)]) + case[at + 1 :]
    answer = problem.solve(case)
    try:
        (expected,) = simulate(problem.name, file_of(problem, [broken]))
    except ProblemError:
        expected = None
    results = problem.solve_batch(Batch.of(1, enumerate([case, broken, case, broken])))
    assert results.answers == [answer, expected] * 2, broken
    assert set(results.details) == ({1, 3} if expected is None else set())


def _outcome(problem, data, step):
    try:
        return batches_of(problem, data, step=step)
    except InputError as error:
        return str(error)


def _content(data):
    data = re.sub(rb"\A\s*(`{3,}|~{3,})[ A-Za-z+-]*[\r\n]", b"", data)
    items = re.findall(rb"\d+|[A-Z.]", data.upper())
    return [int(item[-80:]) if item.isdigit() else item for item in items]
