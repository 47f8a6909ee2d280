"""A process that executes tasks under memory and time limits.

A small file can expand to gigabytes inside a library. Here that kills one process and affects no
other request. Standard input is a socket to the worker; the process exits when the worker does.
"""

import gc
import os
import pickle
import resource
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from thresholdtrace.tuning import tune_for_single_request
from thresholdtrace.web.errors import HttpError, build_internal_error, build_validation_error
from thresholdtrace.web.tasks import Outcome, Task
from thresholdtrace_schemas.errors import InvalidInput

_PRELOADED_MODULES = "scipy.special", "thresholdtrace.readers"

Reply = tuple[Outcome, int] | HttpError | None
"""The int is the size of the response body, which follows. None means that CPU time ran out."""


class ResourceLimits(NamedTuple):
    """Exceeding `memory_bytes` or `wall_seconds` kills the process."""

    memory_bytes: int
    wall_seconds: int
    cpu_milliseconds: int = 0
    """Exceeding this aborts the task, but not the process. 0 means no limit."""


class _CpuTimer:
    """A context manager that interrupts its block after `milliseconds` of CPU time."""

    def __init__(self, milliseconds: int) -> None:
        self._seconds, self.is_expired = milliseconds / 1000, False
        signal.signal(signal.SIGPROF, self._handle_signal)

    def __enter__(self) -> None:
        self.is_expired = False
        signal.setitimer(signal.ITIMER_PROF, self._seconds)

    def __exit__(self, *_: object) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)

    def _handle_signal(self, *_: object) -> None:
        self.is_expired = True
        raise KeyboardInterrupt  # the only exception that libraries expect at any line


def main(limits: ResourceLimits) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would contain records
    with suppress(ValueError):  # a lower limit is already set, or the platform has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (limits.memory_bytes, limits.memory_bytes))
    tune_for_single_request()
    for module in _PRELOADED_MODULES if limits.cpu_milliseconds else ():
        import_module(module)  # slow imports must not count towards the first task's CPU time
    worker_socket, timer = socket.socket(fileno=0), _CpuTimer(limits.cpu_milliseconds)
    with worker_socket.makefile("rb") as reader:
        while (message := socket.recv_fds(worker_socket, 1, 1))[0]:
            task, request_body = pickle.load(reader)
            signal.alarm(limits.wall_seconds)  # SIGALRM's default action also stops native code
            reply, response_body = _run_task(task, request_body, message[1], timer)
            signal.alarm(0)
            if timer.is_expired:  # a library may have converted the interrupt to another error
                reply, response_body = None, b""
            worker_socket.sendall(pickle.dumps(reply))
            worker_socket.sendall(response_body)
            del reply, response_body  # an error's traceback references the request
            gc.collect(0)  # automatic collection is off, so the task's objects are in generation 0


def _run_task(
    task: Task, body: bytes, descriptors: list[int], timer: _CpuTimer
) -> tuple[Reply, bytes]:
    """Run `task` on the file in `descriptors` if there is one, and otherwise on `body`."""
    try:
        with timer:
            content, outcome = task.handler(task, _read_file(*descriptors) if descriptors else body)
        return (outcome, len(content)), content
    except BaseException as error:  # a Rust panic does not derive from Exception
        if _is_out_of_memory(error):
            os.abort()  # as most native code does, so that the worker has one case to handle
        if isinstance(error, InvalidInput):
            return build_validation_error(error), b""
        return error if isinstance(error, HttpError) else build_internal_error(error), b""


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Check `error` and its context, because a reader may report MemoryError as a corrupt file."""
    while error and not isinstance(error, MemoryError):
        is_application_error = isinstance(error, InvalidInput | HttpError)
        if not is_application_error and "Cannot allocate memory" in str(error):
            return True
        error = error.__context__
    return error is not None


def _read_file(descriptor: int) -> bytes:
    with os.fdopen(descriptor, "rb") as file:
        file.seek(0)
        return file.read()


if __name__ == "__main__":
    main(ResourceLimits(*map(int, sys.argv[1:])))
