"""Random files in the usual shapes of contest inputs, with the line at which each case starts."""

import random
from itertools import accumulate


def numbers(rng, count, high=10**9, low=1):
    return " ".join(str(rng.randint(low, high)) for _ in range(count))


def word(rng, length, letters="abcdefghijklmnopqrstuvwxyz"):
    return "".join(rng.choices(letters, k=length))


def pair(rng, size):
    return [numbers(rng, 2)]


def single(rng, size):
    return [numbers(rng, 1)]


def array(rng, size):
    return [size, numbers(rng, size)]


def two_arrays(rng, size):
    return [f"{size} {rng.randint(1, 1000)}", numbers(rng, size), numbers(rng, size)]


def inline_list(rng, size):
    return [f"{size} {numbers(rng, size, 100)}"]


def wrapped(rng, size):
    tokens, lines = numbers(rng, 3 * size, 999).split(), [3 * size]
    while tokens:
        width = rng.randint(1, 6)
        lines, tokens = [*lines, " ".join(tokens[:width])], tokens[width:]
    return lines


def binary_string(rng, size):
    return [size, word(rng, size, "01")]


def tree(rng, size):
    return [size + 1, *(f"{rng.randint(1, node)} {node + 1}" for node in range(1, size + 1))]


def graph(rng, size):
    edges = rng.randint(1, 2 * size)
    return [f"{size + 1} {edges}", *(numbers(rng, 2, size + 1) for _ in range(edges))]


def grid(rng, size):
    columns = rng.randint(1, 8)
    return [f"{size} {columns}", *(word(rng, columns, ".#") for _ in range(size))]


def matrix(rng, size):
    return [size, *(numbers(rng, size, 99) for _ in range(size))]


def commands(rng, size):
    count = rng.randint(1, 6)
    asked = (rng.choice([f"1 {numbers(rng, 2, size)}", f"2 {size}"]) for _ in range(count))
    return [f"{size} {count}", numbers(rng, size), *asked]


def two_lists(rng, size):
    count = rng.randint(1, 6)
    names = [word(rng, rng.randint(3, 9)) for _ in range(size)]
    return [size, *names, count, *(numbers(rng, 2, 50) for _ in range(count))]


def groups(rng, size):
    return [size + 1, *(line for _ in range(size + 1) for line in array(rng, rng.randint(2, 6)))]


def sentences(rng, size):
    lines = (" ".join(word(rng, 4) for _ in range(rng.randint(1, 7))) for _ in range(size))
    return [size, *lines]


def up_to_zeros(rng, size):
    return [size, *(numbers(rng, 2, 50) for _ in range(size + rng.randint(1, 5))), "0 0"]


def paragraph(rng, size):
    return ["", *(f"{word(rng, 5)} {word(rng, 3)}" for _ in range(size + rng.randint(0, 3)))]


SHAPES = (
    *(pair, single, array, two_arrays, inline_list, wrapped, binary_string, tree, graph),
    *(grid, matrix, commands, two_lists, groups, sentences, up_to_zeros, paragraph),
)


def make_file(shape, count, *, seed=0, most=8, counted=True, sentinel=""):
    """The text, and the first line of each case that is not blank."""
    rng = random.Random(f"{shape.__name__} {count} {seed}")
    cases = [list(map(str, shape(rng, rng.randint(1, most)))) for _ in range(count)]
    starts = accumulate(map(len, cases), initial=1 + counted)
    lines = [*[str(count)] * counted, *(line for case in cases for line in case)]
    text = "".join(f"{line}\n" for line in [*lines, *sentinel.splitlines()])
    return text, [start + (not case[0]) for start, case in zip(starts, cases, strict=False)]
