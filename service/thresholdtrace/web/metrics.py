"""Prometheus metrics in shared memory.

prometheus-client's multiprocess mode uses files, so a full or deleted directory would stop workers.
Here all series are known in advance, and each worker increments its own row of one table. A
replacement worker reuses the row, so counters never decrease and the table never grows.
"""

import mmap
import threading
from bisect import bisect_left
from collections.abc import Collection, Iterator
from http import HTTPStatus
from itertools import accumulate, product
from typing import get_args

import numpy as np
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from thresholdtrace.operations import OPERATIONS
from thresholdtrace.web.errors import CLIENT_CLOSED
from thresholdtrace.web.tasks import Outcome
from thresholdtrace_schemas import __version__
from thresholdtrace_schemas.types import Direction, Verdict

METRICS_MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "other")

_STATUSES = [str(int(status)) for status in (*HTTPStatus, CLIENT_CLOSED)]
_BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_BUCKETS = [*map(str, map(float, _BUCKET_SECONDS)), "+Inf"]
_COUNTERS = {
    "requests": ("Requests handled.", ("route", "method", "status")),
    "records": ("Records in results, including repeats.", ("operation",)),
    "transitions": ("Transitions of traces, gates and comparisons.", ("direction",)),
    "verdicts": ("Verdicts returned.", ("operation", "verdict")),
}

_Series = tuple[str, ...]
"""A metric's short name, followed by its label values."""


class Metrics:
    def __init__(self, routes: Collection[str], worker_count: int) -> None:
        self._routes = routes
        operation_routes = [f"/{name}" for name in OPERATIONS]
        verdict_operations = [name for name in OPERATIONS if OPERATIONS[name].has_verdict]
        # Prometheus detects the first increase of a series only if it was exported at zero.
        self._always_exported: set[_Series] = {
            *product(["requests"], operation_routes, ["POST"], ["200", "500", "503"]),
            *product(["records"], OPERATIONS),
            *product(["transitions"], get_args(Direction)),
            *product(["verdicts"], verdict_operations, get_args(Verdict)),
        }
        all_series = self._always_exported | {
            *product(["requests"], routes, METHODS, _STATUSES),
            *product(["duration"], routes, [*_BUCKETS, "sum"]),
        }
        self._column_indexes = {series: index for index, series in enumerate(sorted(all_series))}
        self.row_count = 2 * worker_count + 2  # on SIGHUP, new workers start before old ones exit
        memory = mmap.mmap(-1, 8 * self.row_count * len(all_series))
        self._table = np.frombuffer(memory).reshape(self.row_count, -1)
        self._lock = threading.Lock()
        self.select_row(0)

    def select_row(self, row_index: int) -> None:
        self._row = self._table[row_index]

    def record_request(self, route: str, method: str, status: str, seconds: float) -> None:
        self._increment(1, "requests", route, method, status)
        self._increment(1, "duration", route, _BUCKETS[bisect_left(_BUCKET_SECONDS, seconds)])
        self._increment(seconds, "duration", route, "sum")

    def record_outcome(self, operation: str, outcome: Outcome) -> None:
        self._increment(outcome.record_count, "records", operation)
        for direction in outcome.directions:
            self._increment(1, "transitions", direction)
        if outcome.verdict:
            self._increment(1, "verdicts", operation, outcome.verdict)

    def render_text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        """Yield each metric, summed over all current and former workers."""
        totals = dict(zip(self._column_indexes, self._table.sum(0).tolist(), strict=True))
        counters = {
            name: CounterMetricFamily(f"thresholdtrace_{name}", description, labels=labels)
            for name, (description, labels) in _COUNTERS.items()
        }
        for series, total in totals.items():
            if (total or series in self._always_exported) and series[0] in counters:
                counters[series[0]].add_metric(series[1:], total)
        yield from counters.values()
        yield self._build_duration_histogram(totals)
        build_info = GaugeMetricFamily("thresholdtrace_build_info", "Always 1.", labels=["version"])
        build_info.add_metric([__version__], 1)
        yield build_info

    def _build_duration_histogram(self, totals: dict[_Series, float]) -> Metric:
        histogram = HistogramMetricFamily(
            "thresholdtrace_request_duration_seconds",
            "Time from receiving the request headers to sending the response headers.",
            labels=["route"],
        )
        for route in self._routes:
            counts = list(accumulate(totals["duration", route, bucket] for bucket in _BUCKETS))
            if counts[-1]:
                buckets = list(zip(_BUCKETS, counts, strict=True))
                histogram.add_metric([route], buckets, totals["duration", route, "sum"])
        return histogram

    def _increment(self, amount: float, *series: str) -> None:
        with self._lock:
            self._row[self._column_indexes[series]] += amount
