"""The script that runs an uploaded pack's function inside the sandbox: `MODULE FUNCTION`.

It starts in the pack's folder and imports nothing of casemill. Each line of its input is a case
as a JSON string, and gets one line of output: a label, and JSON with the `result` or an `error`.
"""

import json
import os
import sys
from importlib import import_module


def main() -> None:
    # What the function and its children print goes to standard error.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.set_int_max_str_digits(0)
    sys.path[0] = os.curdir
    function = getattr(import_module(sys.argv[1]), sys.argv[2])
    if not callable(function):
        sys.exit(f"{sys.argv[2]} is not a function")
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            result = function(json.loads(line))
            reply = {"result": None if result is None else str(result)}
        except (Exception, SystemExit) as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        replies.write(f"Reply {number}: {json.dumps(reply)}\n")
    replies.flush()


if __name__ == "__main__":
    main()
