"""The launcher's side of the confined sandbox: what Landlock lets each run touch."""

import os
import resource
import stat

from casemill_core.execution.launcher.messages import SandboxConfig
from casemill_core.execution.launcher.native import (
    add_rule,
    drop_capabilities,
    guard_calls,
    new_ruleset,
)

# Landlock's rights. Each of the ABIs 2 and 3 added one to the first thirteen.
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_OF_A_FILE = _EXECUTE | _WRITE_FILE | _READ_FILE
# From this ABI on, it keeps signals and abstract sockets inside the sandbox.
_SCOPED_ABI, _SCOPES = 6, 3

_DEVICES = [b"/dev/null", b"/dev/zero", b"/dev/full", b"/dev/random", b"/dev/urandom"]


class Confinement:
    """Takes this process's privileges, and makes a rule set for each run. Raises OSError."""

    def __init__(self, config: SandboxConfig) -> None:
        self.scopes_signals = config.landlock_abi >= _SCOPED_ABI
        self._handled = (1 << 12 + min(config.landlock_abi, 3)) - 1
        # Each rule keeps a file open, and a folder that holds tests gives way to many.
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self._rules = [
            *_rules([*config.readable], _READ),
            *_rules([*config.listable], _READ_DIR),
            *_rules(_DEVICES, _READ_FILE | _WRITE_FILE),
            *_rules([config.scratch], self._handled & ~_MAKE_DEVICES),
        ]
        paths = (*config.readable, *_DEVICES, config.scratch)
        tops = {path if path[:6] == b"/proc/" else b"/" + path.split(b"/")[1] for path in paths}
        self._rules_of_forks = _rules(sorted(tops), self._handled)
        os.umask(0o022)
        drop_capabilities()
        guard_calls()

    def ruleset(self, readable: list[bytes]) -> int:
        """An open rule set that also allows reading these paths."""
        return self._ruleset(self._rules, readable)

    def ruleset_of_fork(self, pid: int) -> int:
        """It is under its parent's rules already. These take away the rest of /proc."""
        return self._ruleset(self._rules_of_forks, [b"/proc/%d" % pid])

    def _ruleset(self, rules: list[tuple[int, int]], readable: list[bytes]) -> int:
        ruleset = new_ruleset(self._handled, _SCOPES if self.scopes_signals else 0)
        added = _rules(readable, _READ)
        for fd, rights in (*rules, *added):
            add_rule(ruleset, fd, rights)
        for fd, _ in added:
            os.close(fd)
        return ruleset


def _rules(paths: list[bytes], rights: int) -> list[tuple[int, int]]:
    rules = []
    for path in paths:
        try:
            fd = os.open(path, os.O_PATH)
        except OSError:
            continue
        rules.append((fd, rights if stat.S_ISDIR(os.fstat(fd).st_mode) else rights & _OF_A_FILE))
    return rules
