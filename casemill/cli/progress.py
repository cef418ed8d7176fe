"""The progress bar. It shows only on a terminal, and only once there is something to wait for."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from casemill.cli.text import note
from casemill.records import ENDED_STATES, JobRecord
from casemill.units import duration, rate

if TYPE_CHECKING:
    from rich.progress import Progress


_DOING = {"build": "building", "split": "finding the cases", "whole": "running the whole file"}


class Bar:
    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._progress: Progress | None = None
        self._due_at = time.monotonic() + 0.1

    def show(self, jobs: Sequence[JobRecord]) -> None:
        if not sys.stderr.isatty() or time.monotonic() < self._due_at:
            return
        self._due_at = time.monotonic() + 0.08
        # The jobs that it has not heard of yet are taken to be like the others.
        total = sum(job["cases"]["total"] or 0 for job in jobs) * self._jobs // len(jobs)
        failed = sum(job["cases"]["failed"] for job in jobs)
        ended = failed + sum(job["cases"]["done"] for job in jobs)
        moving = [job for job in jobs if job["state"] not in ENDED_STATES]
        speed = sum(job["cases_per_second"] or 0 for job in moving)
        parts = [f"{ended:,}/{total:,} cases"]
        if stage := next((job["stage"] for job in moving if job["stage"] in _DOING), None):
            parts = [*parts[: bool(total)], _DOING[stage]]
        if verdicts := jobs[0].get("verdicts"):
            parts = [f"{ended:,}/{total:,} samples"]
        elif failed:
            parts.append(f"{failed:,} failed")
        if speed and ended < total:
            parts += [rate(speed), f"{duration(max(1, round((total - ended) / speed)))} left"]
        if verdicts:
            parts.append(verdict_counts(verdicts))
        progress = self._progress = self._progress or _start()
        text = "  ".join(parts)
        progress.update(progress.task_ids[0], total=total, completed=ended, description=text)
        progress.refresh()

    def say(self, text: str) -> None:
        self.close()
        note(text)

    def close(self) -> None:
        if self._progress is not None:
            self._progress.stop()
            self._progress = None


def verdict_counts(verdicts: Mapping[str, int]) -> str:
    """A sample that repeats another is `unknown` until the job's end."""
    return ", ".join(f"{n:,} {'repeated' if v == 'unknown' else v}" for v, n in verdicts.items())


def _start() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    # No thread of Rich's own, since this process may have to fork.
    progress = Progress(
        BarColumn(bar_width=24),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    progress.add_task("")
    progress.start()
    return progress
