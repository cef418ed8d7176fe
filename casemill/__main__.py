"""`python -m casemill`."""

import sys
from pathlib import Path

# `-m` puts the current folder first, where a user's own db.py or worker.py would hide ours.
if sys.path[0] == str(Path.cwd()) and Path.cwd() != Path(__file__).parent.parent:
    del sys.path[0]

from casemill.cli import main

main()
