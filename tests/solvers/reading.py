"""Short ways to put bytes through a problem."""

import io

import pytest

from solvers import InputError, Source, builtin_names, builtin_problem

PROBLEMS = [builtin_problem(name) for name in builtin_names()]
HOLE, ROBOT = builtin_problem("hole-of-black"), builtin_problem("runaway-robot")
NIGHTMARE = builtin_problem("nightmare-ii")

each_problem = pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem.name)


class Trickle(io.BytesIO):
    """A stream that gives at most `step` bytes at a time, as a pipe may."""

    def __init__(self, data, step):
        super().__init__(data)
        self.step = step

    def read(self, size):
        return super().read(min(size, self.step))


def source_of(text, step=1 << 30, **options):
    return Source(Trickle(text, step), "f.in", **options)


def batches_of(problem, text, **options):
    return list(problem.read(source_of(text, **options)))


def cases_of(problem, text, **options):
    return [case for batch in batches_of(problem, text, **options) for case in batch]


def answers_of(problem, text, **options):
    batches = batches_of(problem, text, **options)
    return [answer for batch in batches for answer in problem.solve_batch(batch).answers]


def refusal_of(problem, text, **options):
    with pytest.raises(InputError) as caught:
        batches_of(problem, text, **options)
    return caught.value


def file_of(problem, cases):
    return b"".join(problem.write(cases, len(cases)))


def generated(problem, cases, size, seed=1, family=None):
    return b"".join(problem.generate(cases, size, seed, family))
