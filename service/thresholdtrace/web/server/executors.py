"""An executor queues tasks and runs them one at a time in its own sandbox process."""

import os
import pickle
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

from thresholdtrace.tuning import SANDBOX_ENVIRONMENT
from thresholdtrace.web.errors import CLIENT_CLOSED, HttpError, build_unavailable_error
from thresholdtrace.web.server import sandbox
from thresholdtrace.web.server.sandbox import ResourceLimits
from thresholdtrace.web.server.spool import Content, spool_chunks
from thresholdtrace.web.settings import Settings
from thresholdtrace.web.tasks import Outcome, Task

SMALL_REQUEST_LIMITS = ResourceLimits(384 * 2**20, wall_seconds=3, cpu_milliseconds=250)
_POLL_SECONDS = 0.1
_CHUNK_BYTES = 2**18
_DISCONNECTED_MESSAGE = "The connection was closed before the result was ready."

TaskResult = tuple[Content, Outcome]
Predicate = Callable[[], bool]


class ResourceLimitExceeded(Exception):
    """The task exceeded `SMALL_REQUEST_LIMITS`."""


class _SandboxExited(Exception):
    """The sandbox was killed by `exit_signal`, or was closed after `internal_error`."""

    def __init__(self, exit_signal: int, internal_error: HttpError | None = None) -> None:
        self.exit_signal, self.internal_error = exit_signal, internal_error


class _Executor:
    def __init__(self, limits: ResourceLimits) -> None:
        self._limits, self._queue = limits, ThreadPoolExecutor(1)
        self._sandbox: _SandboxProcess | None = None

    def run_task(self, task: Task, content: Content, is_disconnected: Predicate) -> TaskResult:
        future = self._queue.submit(self._execute, task, content, is_disconnected)
        while not wait([future], _POLL_SECONDS).done:
            if is_disconnected() and future.cancel():
                raise HttpError(CLIENT_CLOSED, _DISCONNECTED_MESSAGE)
        try:
            return future.result()
        finally:
            del future  # an exception's traceback would keep it, and the request body, alive

    def _execute(self, task: Task, content: Content, is_disconnected: Predicate) -> TaskResult:
        raise NotImplementedError

    def _ensure_sandbox(self) -> _SandboxProcess:
        if self._sandbox is None or not self._sandbox.is_running():
            try:
                self._sandbox = _SandboxProcess(self._limits)
            except OSError:
                raise build_unavailable_error("The service could not start a process.") from None
        return self._sandbox


class SmallRequestExecutor(_Executor):
    def _execute(self, task: Task, content: Content, is_disconnected: Predicate) -> TaskResult:
        try:
            # A running task is never cancelled: finishing it is faster than restarting the sandbox.
            return self._ensure_sandbox().run_task(task, content, is_disconnected=lambda: False)
        except _SandboxExited:
            raise ResourceLimitExceeded from None


class LargeRequestExecutor(_Executor):
    def __init__(self, settings: Settings) -> None:
        super().__init__(ResourceLimits(settings.memory_bytes, settings.work_seconds))

    def _execute(self, task: Task, content: Content, is_disconnected: Predicate) -> TaskResult:
        if is_disconnected():
            raise HttpError(CLIENT_CLOSED, _DISCONNECTED_MESSAGE)
        process = self._ensure_sandbox()
        try:
            return process.run_task(task, content, is_disconnected)
        except _SandboxExited as failure:
            if failure.exit_signal == signal.SIGALRM:
                raise _build_limit_error(f"{self._limits.wall_seconds:,} seconds") from None
            if process.task_count > 1:  # memory retained by earlier tasks must not count
                return self._execute(task, content, is_disconnected)
            if failure.exit_signal in (signal.SIGABRT, signal.SIGSEGV):
                raise _build_limit_error(f"{self._limits.memory_bytes:,} bytes of memory") from None
            message = "The process that was executing this request was terminated."
            raise failure.internal_error or build_unavailable_error(message) from None


class _SandboxProcess:
    """The worker's handle to a process that runs the `sandbox` module."""

    def __init__(self, limits: ResourceLimits) -> None:
        self.task_count = 0
        self._socket, child_socket = socket.socketpair()
        self._reader = self._socket.makefile("rb")
        with child_socket:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", sandbox.__name__, *map(str, limits)],
                stdin=child_socket.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # a library's crash message may quote a record
                env=os.environ | SANDBOX_ENVIRONMENT,
                start_new_session=True,  # accepted tasks survive a signal to the server's group
            )

    def is_running(self) -> bool:
        return self._process.poll() is None

    def run_task(self, task: Task, content: Content, is_disconnected: Predicate) -> TaskResult:
        self.task_count += 1
        try:
            self._send_task(task, content)
            self._wait_for_reply(is_disconnected)
            reply: sandbox.Reply = pickle.load(self._reader)
        except OSError, EOFError, pickle.UnpicklingError:
            raise _SandboxExited(self._close()) from None
        if reply is None:
            raise ResourceLimitExceeded
        if isinstance(reply, HttpError):
            raise _SandboxExited(self._close(), reply) if reply.exception_location else reply
        outcome, body_size = reply
        chunks = self._iter_chunks(body_size)
        try:
            return spool_chunks(chunks), outcome
        finally:
            for _ in chunks:  # if spooling failed, the rest must not be read as the next reply
                pass

    def _send_task(self, task: Task, content: Content) -> None:
        descriptors = [] if isinstance(content, bytes) else [content.fileno()]
        socket.send_fds(self._socket, [b"."], descriptors)
        self._socket.sendall(pickle.dumps((task, b"" if descriptors else content)))

    def _wait_for_reply(self, is_disconnected: Predicate) -> None:
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        while not poller.poll(1000 * _POLL_SECONDS):
            if is_disconnected():
                self._process.kill()
                self._close()
                raise HttpError(CLIENT_CLOSED, _DISCONNECTED_MESSAGE)

    def _iter_chunks(self, byte_count: int) -> Iterator[bytes]:
        with suppress(OSError):
            while byte_count and (chunk := self._reader.read(min(byte_count, _CHUNK_BYTES))):
                byte_count -= len(chunk)
                yield chunk
        if byte_count:
            raise _SandboxExited(self._close())

    def _close(self) -> int:
        """Close the socket, wait for the process, and return the signal that killed it, or 0."""
        self._reader.close()
        self._socket.close()
        return max(-self._process.wait(), 0)


def _build_limit_error(limit: str) -> HttpError:
    return HttpError(
        413,
        f"The request needs more than the {limit} that the service allows. "
        "Send only the rows and columns in use, or use the command line.",
    )
