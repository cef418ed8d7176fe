"""A plug-in as the first release documents them: a case is a line of numbers."""

from solvers import Batch, Problem


class Sums(Problem):
    name = "sums"
    title = "The sum of each line"

    def read(self, source):
        for number, line in enumerate(b"".join(source.chunks()).splitlines(), 1):
            yield Batch.of(number, [(number, line)])

    def solve(self, case):
        return str(sum(map(int, case.split())))

    def join(self, answers, first=1):
        return "".join(f"{number}) {answer}\n" for number, answer in enumerate(answers, first))

    def write(self, cases, count):
        return (case + b"\n" for case in cases)
