"""gunicorn's threaded worker, hardened against slow clients."""

import socket
import time
from contextlib import suppress
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

from thresholdtrace.web.server.spool import ensure_temporary_directory

_CLOSE_TIMEOUT_SECONDS = 2


class Worker(ThreadWorker):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        ensure_temporary_directory()  # without /dev/shm, the heartbeat file is created there
        super().__init__(*arguments)

    def handle(self, conn: Any) -> Any:
        keep_alive = super().handle(conn)
        if keep_alive is False:
            _wait_for_close(conn.sock)
        return keep_alive

    def set_accept_enabled(self, enabled: bool) -> None:
        """Close the listeners during shutdown. gunicorn would leave new connections hanging."""
        super().set_accept_enabled(enabled)
        if not self.alive:
            for listener in self.sockets:
                previous_count = -1
                while previous_count < self.nr_conns < self.worker_connections:  # drain the backlog
                    previous_count = self.nr_conns
                    self.accept(listener)
                listener.close()


def _wait_for_close(client: socket.socket) -> None:
    """Wait for `client` to close. gunicorn would wait in the main thread, which blocks accepts."""
    deadline = time.monotonic() + _CLOSE_TIMEOUT_SECONDS
    with suppress(OSError):
        client.shutdown(socket.SHUT_WR)
        client.settimeout(_CLOSE_TIMEOUT_SECONDS)
        while client.recv(2**16) and time.monotonic() < deadline:
            pass
    with suppress(OSError):
        client.shutdown(socket.SHUT_RD)
