"""The command line, in a process that stops when its standard input closes.

The server holds the other end, so its worker goes with it even if it is killed.
"""

import os
import signal
import threading

from casemill.cli import main


def _stop_with_parent(tether: int) -> None:
    while os.read(tether, 1):
        pass
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_parent, args=(os.dup(0),), daemon=True).start()
    # A solver that reads standard input must find its end, not wait on the tether.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    main()
