"""The gunicorn application and its configuration."""

import os
import socket
import struct
from typing import Any

import gunicorn.util
from flask import Flask
from gunicorn.app.base import BaseApplication

from thresholdtrace.web.access_log import log_event, resolve_request_id
from thresholdtrace.web.app import create_app
from thresholdtrace.web.errors import INTERNAL_ERROR_MESSAGE, PROBLEM_MEDIA_TYPE, HttpError
from thresholdtrace.web.server.dispatcher import count_queue_slots
from thresholdtrace.web.server.json_logger import JsonLogger
from thresholdtrace.web.server.spool import ensure_temporary_directory
from thresholdtrace.web.server.worker import Worker
from thresholdtrace.web.settings import InvalidSetting, Settings
from thresholdtrace_schemas import __version__

_SPARE_THREADS = 128  # for health checks and slow clients, in addition to one per queue slot
_MAX_IDLE_CONNECTIONS = 700
_SHARED_MEMORY = "/dev/shm"


def serve(settings: Settings) -> None:
    """Run the service until a signal stops it."""
    _check_address(settings)
    directory = ensure_temporary_directory()
    if not (directory.is_dir() and os.access(directory, os.W_OK)):
        raise InvalidSetting("The temporary directory is not writable. Set TMPDIR to one that is.")
    gunicorn.util.write_error = _write_error_response
    _Application(settings).run()


class _Application(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings) -> None:
        self._settings, self._app = settings, create_app(settings)
        super().__init__()

    def load_config(self) -> None:
        settings = self._settings
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        thread_count = count_queue_slots(settings) + _SPARE_THREADS
        options = {
            "bind": f"{host}:{settings.port}",
            "workers": settings.workers,
            # A sync worker is blocked by one slow client, and drops its queue on SIGTERM.
            "worker_class": Worker,
            "threads": thread_count,
            "worker_connections": thread_count + _MAX_IDLE_CONNECTIONS,
            "keepalive": 75,  # longer than in most proxies, so that the proxy closes first
            "graceful_timeout": (1 + settings.max_waiting) * settings.work_seconds,
            "sendfile": False,  # it would block indefinitely on a client that stops reading
            # Each new worker needs a heartbeat file, even when the disk is full.
            "worker_tmp_dir": _SHARED_MEMORY if os.access(_SHARED_MEMORY, os.W_OK) else None,
            "control_socket_disable": True,  # it would need a writable home directory
            "logger_class": JsonLogger,
            "loglevel": "warning",
            "when_ready": self._handle_ready,
            "pre_fork": self._assign_metrics_row,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app

    def _handle_ready(self, arbiter: Any) -> None:
        settings, (listener,) = self._settings, arbiter.LISTENERS
        # gunicorn's threads have no socket timeout. Connections inherit these from the listener.
        timeout = struct.pack("ll", settings.stall_seconds, 0)
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            listener.sock.setsockopt(socket.SOL_SOCKET, option, timeout)
        log_event(
            level="warning" if settings.ignored else "info",
            message=f"Listening at {listener}",
            version=__version__,
            tokens="on" if settings.tokens else "off",
            workers=settings.workers,
            cors_origins=settings.cors_origins,
            ignored=[os.fsencode(name).decode(errors="replace") for name in settings.ignored],
        )

    def _assign_metrics_row(self, arbiter: Any, worker: Any) -> None:
        """Assign `worker`, which is about to be forked, a row that no running worker uses."""
        metrics = self._app.extensions["metrics"]
        used_rows = {running_worker.metrics_row for running_worker in arbiter.WORKERS.values()}
        worker.metrics_row = min(set(range(metrics.row_count)) - used_rows, default=0)
        metrics.select_row(worker.metrics_row)


def _check_address(settings: Settings) -> None:
    """Raise InvalidSetting if binding fails. gunicorn would retry for 5 s and suggest no fix."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except (OSError, TypeError, ValueError) as error:
        cause = str(getattr(error, "strerror", "no such address")).partition(" (")[0]
        raise InvalidSetting(
            f"Cannot listen on {settings.host} port {settings.port}: {cause}. "
            "Choose another with --host or --port."
        ) from None


def _write_error_response(client: socket.socket, status: int, reason: str, message: str) -> None:
    """Send a problem document instead of gunicorn's HTML page, for an error outside the app."""
    detail = "The request is not well-formed HTTP, or its request line or headers are too large."
    error = HttpError(status, INTERNAL_ERROR_MESSAGE if status == 500 else detail)
    body, request_id = error.to_json(), resolve_request_id()
    log_event(request_id=request_id, method="other", route="unmatched", status=status)
    headers = (
        f"HTTP/1.1 {status} {error.title}\r\nConnection: close\r\nX-Request-ID: {request_id}\r\n"
        f"Content-Type: {PROBLEM_MEDIA_TYPE}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    gunicorn.util.write_nonblock(client, headers.encode() + body)
