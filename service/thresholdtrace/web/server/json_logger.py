"""Formats the log records of gunicorn and other libraries as JSON lines, like the access log."""

import logging
import os
import re
from typing import Any

from gunicorn.glogging import Logger

from thresholdtrace.web.access_log import log_event
from thresholdtrace_schemas.errors import format_exception_location


class JsonLogger(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers = logging.root.handlers = [_JsonLinesHandler()]
        logging.captureWarnings(True)


class _JsonLinesHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._master_pid = os.getpid()

    def emit(self, record: logging.LogRecord) -> None:
        level, error = record.levelname.lower(), record.exc_info and record.exc_info[1]
        if isinstance(error, BlockingIOError):  # raised when SO_RCVTIMEO or SO_SNDTIMEO expires
            log_event(level="info", message="A client stalled, and was dropped.")
            return
        message = record.getMessage()
        if os.getpid() != self._master_pid:  # a worker's message may quote a header or a path
            message = re.split("[:%]", str(record.msg))[0].strip() or record.name
        error_fields = {"fault": format_exception_location(error)} if error else {}
        log_event(level=level, message=message, **error_fields)
