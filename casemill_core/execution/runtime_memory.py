"""Tells a runtime that collects garbage the memory limit, so that garbage does not pass it."""

import os
import re
from collections.abc import Sequence

# What Java, Node and PyPy take before a program has allocated anything.
_RUNTIME_MB = 48
_LEAST_HEAP_MB = 16
_SHARE = re.compile(r"\{(\d+)%\}")


def with_memory_words(
    command: Sequence[str], memory_words: Sequence[str], limit_mb: float | None
) -> tuple[list[str], list[bytes]]:
    """The command with the options among `memory_words` after its own, and their variables.

    `{25%}` stands for that share, in MB, of what the limit leaves for the heap.
    """
    if not (memory_words and limit_mb):
        return list(command), []
    machine_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**20
    heap_mb = max(min(limit_mb, machine_mb) - _RUNTIME_MB, _LEAST_HEAP_MB)
    filled = [
        _SHARE.sub(lambda share: str(max(2, int(heap_mb * int(share[1]) / 100))), word)
        for word in memory_words
    ]
    options = [word for word in filled if word.startswith("-")]
    end = next((at for at, word in enumerate(command) if at and word[:1] != "-"), len(command))
    variables = [os.fsencode(word) for word in filled if word not in options]
    return [*command[:end], *options, *command[end:]], variables
