"""Problems in which the program runs several times, each on what the validator made of the last."""

from dataclasses import dataclass, replace

from casemill_core.execution.executable import Executable
from casemill_core.grading.grader import Grader, Test
from casemill_core.grading.result import Result, Usage, Verdict


@dataclass(frozen=True)
class MultiPassGrader:
    """`each_pass` grades one pass with a Kattis validator, whose feedback folder alone lasts."""

    each_pass: Grader
    passes: int

    def grade(self, program: Executable, test: Test) -> Result:
        usages = []
        for number in range(1, self.passes + 1):
            result = self.each_pass.grade(program, test)
            usages.append(result.usage)
            files = dict(result.validator_files)
            if not result.accepted:
                result = replace(result, reason=f"pass {number}: {result.reason}")
            if not result.accepted or "nextpass.in" not in files:
                break
            test = replace(test, input=files.pop("nextpass.in"), validator_files=files)
        else:
            reason = f"the validator asks for more than the {self.passes} passes allowed"
            result = Result(Verdict.JUDGE_ERROR, reason=reason)
        # The limits are for each pass, so the most that any took stands for the test.
        slowest = max(usages, key=lambda usage: usage.nanoseconds)
        memory_mb = max(usage.memory_mb or 0 for usage in usages) or None
        return replace(result, usage=Usage(slowest.nanoseconds, slowest.cpu_seconds, memory_mb))
