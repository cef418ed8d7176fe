"""Answers up to ten guesses at a number from 1 to 1,000 with `higher`, `lower` or `right`."""

import sys
from pathlib import Path

secret = int(Path(sys.argv[1]).read_text())
for _ in range(10):
    guess = sys.stdin.readline().strip()
    if not guess.isdecimal():
        break
    if int(guess) == secret:
        print("right", flush=True)
        sys.exit(42)
    print("higher" if int(guess) < secret else "lower", flush=True)
Path(sys.argv[3], "judgemessage.txt").write_text("the number was not found in ten guesses")
sys.exit(43)
