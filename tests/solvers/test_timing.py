import signal
import subprocess
import sys
import time

SOLVE_UNTIL_TOLD = """
import io, select, sys, solvers
problem = solvers.builtin_problem("runaway-robot")
file = io.BytesIO(b"".join(problem.generate(200, 100, seed=1)))
batch, slowest = next(problem.read(solvers.Source(file))), 0
print(flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    slowest = max(slowest, *problem.solve_batch(batch).nanoseconds)
print(slowest / 1e9)
"""
PAUSE = 0.5


def test_a_pause_of_the_process_is_not_put_down_to_a_case():
    command = [sys.executable, "-c", SOLVE_UNTIL_TOLD]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as solver:
        solver.stdout.readline()
        for _ in range(3):
            time.sleep(0.05)
            solver.send_signal(signal.SIGSTOP)
            time.sleep(PAUSE)
            solver.send_signal(signal.SIGCONT)
        slowest, _ = solver.communicate()
    assert 0 < float(slowest) < PAUSE
