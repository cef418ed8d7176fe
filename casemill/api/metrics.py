"""Prometheus figures. They come from the database, so workers need no port of their own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from casemill.service.jobs import Service
from db import histogram

# Edges of the stored buckets, a factor of four apart, so that the counts are exact.
_SOLVE_BUCKETS = range(40, 161, 8)
_WAIT_BUCKETS = range(80, 177, 8)


@dataclass(frozen=True)
class Figures(Collector):
    service: Service
    waiting: int

    def collect(self) -> Iterator[Metric]:
        backlog, workers = self.service.backlog(), self.service.workers()
        gauges = (
            ("backlog_jobs", "Jobs that have not ended.", backlog.jobs),
            ("backlog_cases", "Their cases that have not ended.", backlog.cases),
            ("backlog_age_seconds", "Since the oldest of them was queued.", backlog.oldest_seconds),
            ("workers", "Live workers.", len(workers)),
            ("worker_slots", "Their slots.", sum(worker["slots"] for worker in workers)),
            ("worker_busy_slots", "Slots at work.", sum(worker["busy"] for worker in workers)),
            ("waiting_requests", "Long polls and event streams on this server.", self.waiting),
        )
        for name, meaning, value in gauges:
            yield GaugeMetricFamily(f"casemill_{name}", meaning, value)

        totals = self.service.totals()
        ended = CounterMetricFamily("casemill_cases", "Cases that ended.", labels=["outcome"])
        for outcome in ("done", "failed"):
            ended.add_metric([outcome], totals.get(outcome, 0))
        yield ended
        retries = totals.get("retries", 0)
        yield CounterMetricFamily("casemill_case_retries", "Attempts past the first.", retries)
        yield _histogram(totals, "solve", "A done case's own solve time.", _SOLVE_BUCKETS)
        yield _histogram(totals, "wait", "A case's time in the queue.", _WAIT_BUCKETS)


def _histogram(totals: Mapping[str, float], name: str, meaning: str, edges: range) -> Metric:
    counts = {
        int(key.partition(":")[2]): n for key, n in totals.items() if key.startswith(f"{name}:")
    }
    buckets = [
        (repr(histogram.upper_seconds(edge)), sum(n for b, n in counts.items() if b <= edge))
        for edge in edges
    ]
    return HistogramMetricFamily(
        f"casemill_case_{name}_seconds",
        meaning,
        [*buckets, ("+Inf", sum(counts.values()))],
        totals.get(f"{name}_seconds", 0),
    )
