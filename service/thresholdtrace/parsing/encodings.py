"""Text encodings."""

import codecs
import io
import json

_BLOCK_BYTES = 2**20


def to_utf8(data: bytes, encoding: str | None = None) -> bytes:
    """Return `data` as UTF-8 without a byte order mark. `encoding` defaults to UTF-8, 16 or 32.

    It is decoded in blocks, because one emoji makes every character of a `str` take four bytes.
    """
    encoding = encoding or json.detect_encoding(data)
    if encoding == "utf-8" and data.isascii():
        return data
    source, output = io.BytesIO(data.removeprefix(codecs.BOM_UTF8)), io.BytesIO()
    blocks = iter(lambda: source.read(_BLOCK_BYTES), b"")
    output.writelines(map(str.encode, codecs.iterdecode(blocks, encoding)))
    return output.getvalue().removeprefix(codecs.BOM_UTF8)
