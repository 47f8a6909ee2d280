"""Chooses the executor for each request, so that small requests never wait for large ones.

A request takes a queue slot only after its body has arrived, so slow uploads cause no 503s. The
cost of a small body is unknown until it runs. It starts in the small-request executor, and if it
exceeds the limits there it is retried in the large-request executor.
"""

import threading
from contextlib import suppress

from thresholdtrace.execution.limits import ResultTooLarge, SizeLimits
from thresholdtrace.tuning import enable_memory_reuse
from thresholdtrace.web.errors import build_unavailable_error
from thresholdtrace.web.request_body import RequestBody
from thresholdtrace.web.server import executors
from thresholdtrace.web.server.executors import ResourceLimitExceeded, TaskResult
from thresholdtrace.web.server.spool import Spool
from thresholdtrace.web.settings import Settings
from thresholdtrace.web.tasks import Task, TaskHandler

_SMALL_QUEUE_SLOTS, _RETRY_QUEUE_SLOTS = 128, 32

_INLINE_OPERATIONS = {"trace", "/workbench/move"}
"""With JSON input and output, these run in the request thread: IPC would add noticeable latency.

They run no statistical test and unpack no file, so the limits below keep them well under a second.
"""
_INLINE_MAX_IDS, _INLINE_MAX_BYTES, _INLINE_MAX_GROUP_RESULTS = 200_000, 2 * 2**20, 2_000


def count_queue_slots(settings: Settings) -> int:
    """Return the maximum number of a worker's threads that can be waiting for a task."""
    return _SMALL_QUEUE_SLOTS + _RETRY_QUEUE_SLOTS + 1 + settings.max_waiting


class Dispatcher:
    """One per worker. It starts no thread or process until first use, so it is safe to fork."""

    def __init__(self, settings: Settings) -> None:
        enable_memory_reuse()
        self._limits = SizeLimits(
            settings.max_records,
            settings.max_body_bytes,
            settings.max_listed_ids,
            settings.max_listed_bytes,
        )
        self._inline_limits = self._limits._replace(
            max_listed_ids=min(settings.max_listed_ids, _INLINE_MAX_IDS),
            max_listed_bytes=min(settings.max_listed_bytes, _INLINE_MAX_BYTES),
            max_group_results=_INLINE_MAX_GROUP_RESULTS,
            max_repeated_bytes=_INLINE_MAX_BYTES,
        )
        # Threads share the GIL, so serializing inline tasks costs no time and bounds their memory.
        self._inline_lock = threading.Lock()
        self._small_executor = executors.SmallRequestExecutor(executors.SMALL_REQUEST_LIMITS)
        self._large_executor = executors.LargeRequestExecutor(settings)
        self._small_limiter = _ConcurrencyLimiter(_SMALL_QUEUE_SLOTS, "small")
        self._retry_limiter = _ConcurrencyLimiter(_RETRY_QUEUE_SLOTS, "resource-intensive")
        self._large_limiter = _ConcurrencyLimiter(1 + settings.max_waiting, "large")
        self._spool = Spool((1 + settings.max_waiting) * settings.max_body_bytes)

    def dispatch(
        self, handler: TaskHandler, operation: str, output_format: str, body: RequestBody
    ) -> TaskResult:
        task = Task(handler, operation, body.get_boundary(), output_format, self._limits)
        with self._spool.store(body.iter_chunks()) as content:
            if is_small := isinstance(content, bytes):
                with self._small_limiter, suppress(ResourceLimitExceeded):
                    return self._run_small_task(task, content, body)
            with self._retry_limiter if is_small else self._large_limiter:
                return self._large_executor.run_task(task, content, body.is_client_disconnected)

    def _run_small_task(self, task: Task, content: bytes, body: RequestBody) -> TaskResult:
        is_json_only = task.boundary is None and task.output_format == "json"
        if task.operation in _INLINE_OPERATIONS and is_json_only:
            with self._inline_lock, suppress(ResultTooLarge):
                return task.handler(task._replace(limits=self._inline_limits), content)
        return self._small_executor.run_task(task, content, body.is_client_disconnected)


class _ConcurrencyLimiter:
    """A context manager that acquires a slot, or raises a 503 error immediately if none is free."""

    def __init__(self, slot_count: int, queue_name: str) -> None:
        self._semaphore, self._queue_name = threading.Semaphore(slot_count), queue_name

    def __enter__(self) -> None:
        if not self._semaphore.acquire(blocking=False):
            raise build_unavailable_error(f"The queue for {self._queue_name} requests is full.")

    def __exit__(self, *_: object) -> None:
        self._semaphore.release()
