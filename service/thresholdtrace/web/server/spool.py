"""Buffers bodies: small ones in memory, large ones in the temporary directory."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO

from thresholdtrace.web.errors import build_unavailable_error

MAX_IN_MEMORY_BYTES = 2**20
_STORAGE_FULL_MESSAGE = "Temporary storage for request and response bodies is full."

Content = bytes | IO[bytes]
"""A file is at offset 0. It is unlinked, so it is removed even if the worker is killed."""


def ensure_temporary_directory() -> Path:
    """Return TMPDIR, creating it if missing. It always looks empty, so cleanup jobs remove it."""
    directory = Path(os.environ.get("TMPDIR") or "/tmp")
    with suppress(OSError):
        directory.mkdir(0o700, parents=True)
    return directory


def spool_chunks(chunks: Iterator[bytes]) -> Content:
    buffered_chunks, size = [], 0
    for chunk in chunks:
        buffered_chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_IN_MEMORY_BYTES:
            return _write_temporary_file(chain(buffered_chunks, chunks))
    return b"".join(buffered_chunks)


def _write_temporary_file(chunks: Iterator[bytes]) -> IO[bytes]:
    try:
        with ExitStack() as cleanup:
            file = cleanup.enter_context(tempfile.TemporaryFile(dir=ensure_temporary_directory()))
            file.writelines(chunks)
            file.seek(0)
            cleanup.pop_all()
    except OSError:
        raise build_unavailable_error(_STORAGE_FULL_MESSAGE) from None
    return file


class Spool:
    """A disk quota for request bodies. A slow upload reserves only the bytes that it has sent."""

    def __init__(self, available_bytes: int) -> None:
        self._available_bytes, self._lock = available_bytes, threading.Lock()

    @contextmanager
    def store(self, chunks: Iterator[bytes]) -> Iterator[Content]:
        reserved_bytes = 0

        def iter_reserved_chunks() -> Iterator[bytes]:
            nonlocal reserved_bytes
            size = 0
            for chunk in chunks:
                if (size := size + len(chunk)) > MAX_IN_MEMORY_BYTES:
                    self._reserve(size - reserved_bytes)
                    reserved_bytes = size
                yield chunk

        content: Content = b""
        try:
            content = spool_chunks(iter_reserved_chunks())
            yield content
        finally:
            if not isinstance(content, bytes):
                content.close()
            self._reserve(-reserved_bytes)

    def _reserve(self, byte_count: int) -> None:
        with self._lock:
            if byte_count > self._available_bytes:
                raise build_unavailable_error(_STORAGE_FULL_MESSAGE)
            self._available_bytes -= byte_count
