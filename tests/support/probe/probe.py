"""A solver that behaves as each case tells it to. Its answer is the case's tag."""

import ctypes
import os
import time
from pathlib import Path


def solve(case):
    tag, action, argument = case.split()
    if journal := os.environ.get("PROBE_JOURNAL"):
        with Path(journal).open("a") as starts:
            starts.write(f"{tag} {os.getpid()}\n")
    if action == "gate-after":
        free, _, argument = argument.partition(":")
        started = Path(journal).read_text().split()[::2]
        action = "echo" if tag in started[: int(free)] else "gate"
    if action == "sleep":
        time.sleep(float(argument))
    elif action == "gate":
        while not Path(argument).exists():
            time.sleep(0.01)
    elif action == "compute":
        sum(range(int(argument)))
    elif action == "spin":
        # Inside C, holding the GIL: only a kill ends it.
        sum(range(10**15))
    elif action == "segfault":
        ctypes.string_at(0)
    elif action == "exit":
        os._exit(int(argument))
    elif action == "raise":
        raise {"memory": MemoryError, "value": ValueError}[argument]("as told")
    elif action == "allocate":
        bytearray(int(argument) << 20)
    return tag
