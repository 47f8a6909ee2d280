"""Reads a request body, and rejects one that is incomplete or too large."""

import gzip
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from werkzeug.http import parse_options_header

from thresholdtrace.web.errors import HttpError
from thresholdtrace.web.settings import Settings
from thresholdtrace_schemas.errors import format_expected

_CHUNK_BYTES = 2**18
_IS_GZIP = {"identity": False, "": False, "gzip": True, "x-gzip": True}


class RequestBody:
    """Flask's reader truncates a chunked body at the limit, and accepts one that ends early."""

    def __init__(self, environ: dict[str, Any], settings: Settings) -> None:
        self.environ, self._max_bytes = environ, settings.max_body_bytes
        content_length = environ.get("CONTENT_LENGTH")
        self._length = int(content_length) if content_length else None
        self._bytes_read = 0
        self._deadline = time.monotonic() + settings.upload_seconds
        # Without Content-Length, the stream is readable only if the server marks its end.
        self._is_exhausted = not self._length and not environ.get("wsgi.input_terminated")

    def get_boundary(self) -> str | None:
        """Return the multipart boundary, or None for a JSON body."""
        media_type, options = parse_options_header(self.environ.get("CONTENT_TYPE"))
        if media_type.lower() == "application/json":
            return None
        if media_type.lower() != "multipart/form-data":
            expected = "Content-Type application/json, or multipart/form-data for a file (curl -F)"
            raise HttpError(415, format_expected(expected, media_type or None))
        if not 0 < len(options.get("boundary", "")) <= 200:
            raise HttpError(400, "The multipart Content-Type needs a boundary.")
        return options["boundary"]

    def iter_chunks(self) -> Iterator[bytes]:
        """Yield the decompressed body. The size limit applies before and after decompression."""
        read = gzip.GzipFile(fileobj=self, mode="rb").read if self._is_gzip() else self.read  # type: ignore[call-overload]
        size = 0
        try:
            while chunk := read(_CHUNK_BYTES):
                if (size := size + len(chunk)) > self._max_bytes:
                    raise self._build_too_large_error(" after decompression")
                yield chunk
        except gzip.BadGzipFile, EOFError, zlib.error:
            message = "Content-Encoding is gzip, but the body is not gzip, or corrupt or truncated."
            raise HttpError(400, message) from None

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes, without decompressing them."""
        if (self._length or 0) > self._max_bytes:
            raise self._build_too_large_error()
        chunk = self._read_stream(size)
        if self._bytes_read > self._max_bytes:
            raise self._build_too_large_error()
        if not chunk and self._length not in (None, self._bytes_read):
            message = f"The body ended after {self._bytes_read:,} of {self._length:,} bytes."
            raise HttpError(400, message)
        return chunk

    def drain(self) -> None:
        """Discard unread bytes, so that a client still writing gets the error, not a TCP reset."""
        with suppress(HttpError):
            while self._bytes_read <= 2 * self._max_bytes and self._read_stream(_CHUNK_BYTES):
                pass

    def is_client_disconnected(self) -> bool:
        """Return whether the client disconnected after sending the body. Requires gunicorn."""
        client: socket.socket | None = self.environ.get("gunicorn.socket")
        try:
            return client is not None and not client.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def _is_gzip(self) -> bool:
        encoding = self.environ.get("HTTP_CONTENT_ENCODING", "")
        if (is_gzip := _IS_GZIP.get(encoding.lower())) is None:
            message = format_expected("Content-Encoding gzip, or none", encoding)
            raise HttpError(415, message, headers={"Accept-Encoding": "gzip"})
        return is_gzip

    def _read_stream(self, size: int) -> bytes:
        if self._is_exhausted or self._bytes_read == self._length:
            return b""
        try:
            if time.monotonic() > self._deadline:
                raise TimeoutError
            size = size if self._length is None else min(size, self._length - self._bytes_read)
            chunk: bytes = self.environ["wsgi.input"].read(size)
        except BlockingIOError, TimeoutError:
            self._is_exhausted = True
            raise HttpError(408, "Timed out while reading the request body.") from None
        except Exception:  # each server has its own exception classes for malformed chunks
            self._is_exhausted = True
            raise HttpError(400, "The body is truncated, or its chunks are malformed.") from None
        self._bytes_read += len(chunk)
        return chunk

    def _build_too_large_error(self, qualifier: str = "") -> HttpError:
        return HttpError(
            413,
            f"Expected a body of at most {self._max_bytes:,} bytes{qualifier}; got more. "
            "Aggregate equal records into one with repeats, send Parquet, or use the command line.",
        )
