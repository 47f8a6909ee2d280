"""Parse a file's bytes into a `RawTable`.

The format is detected from the content, because a pipe has no name and an extension can be wrong.
Format modules are imported lazily, because some imports take longer than a small trace.
"""

import io
import re
import zlib
lazy import gzip

from thresholdtrace.parsing.encodings import to_utf8
from thresholdtrace.readers.formats.delimited import read_delimited
from thresholdtrace.readers.raw_table import (
    RawTable,
    ReadBudget,
    ReadContext,
    build_damaged_error,
    build_error,
)
from thresholdtrace_schemas.errors import SuggestedOption, format_expected
lazy from thresholdtrace.readers.formats.archives import read_archive
lazy from thresholdtrace.readers.formats.arrays import read_npy
lazy from thresholdtrace.readers.formats.json_files import read_json
lazy from thresholdtrace.readers.formats.parquet import read_parquet

# Also matches after a comment or a code fence, for which a JSON error is clearer than a CSV error.
_JSON_START = re.compile(rb'\s*+(?:(?:```|//|#)[^\n]*+\s++)*+(\{\s*["}]|\[\s*[\[\]{]|[\[{]\s*\Z)')
_GZIP_MAGIC = b"\x1f\x8b"
_EXPORT_REMEDY = "Export the records as CSV, JSON Lines or Parquet."
_UNSUPPORTED_FORMATS = {
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY|7z\xbc\xaf|\x04\x22\x4d\x18": (
        "compressed with something other than a single gzip layer",
        "Decompress it first.",
    ),
    rb".{257}ustar[\0 ][0 ][0\0]": ("a tar archive", "Extract it, and pass the files."),
    rb"\xd0\xcf\x11\xe0": ("an old or password-protected workbook", "Save it as plain .xlsx."),
    rb"\x80[\x02-\x05]": ("a Python pickle, which is never loaded", _EXPORT_REMEDY),
    rb"ARROW1\0|FEA1\0|\xff{4}": ("in Arrow's Feather or stream format", _EXPORT_REMEDY),
    rb"(RD[XA]\d\n)?X\n\0": ("R's own data format", _EXPORT_REMEDY),
    rb"\x89HDF|SQLite format 3\0|Obj\x01": ("a database or a data store", _EXPORT_REMEDY),
    rb"%PDF-|\s*<(\?xml|!(?i:doctype)|html|table)": ("a PDF, HTML or XML document", _EXPORT_REMEDY),
    rb"(?i)(\s*+%[^\n]*+)*+\s*+@relation\s": ("in Weka's ARFF format", _EXPORT_REMEDY),
    rb"version https://git-lfs": ("a Git LFS pointer", "Run git lfs pull to fetch the file."),
}


def read_file(data: bytes, stem: str | None, context: ReadContext) -> RawTable:
    """Parse `data`. `stem`, the file name without its extension, names a .npy file's column."""
    if data.startswith(_GZIP_MAGIC):
        data = _decompress_gzip(data, context.budget)
    else:
        context.budget.consume_bytes(len(data))
    if data.startswith(b"PAR1"):
        return read_parquet(data, context)
    if data.startswith(b"\x93NUMPY"):
        return read_npy(data, stem, context)
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return read_archive(data, context)
    for signature, (description, remedy) in _UNSUPPORTED_FORMATS.items():
        if re.match(signature, data, re.DOTALL):
            raise build_error("unsupported_format", f"The file is {description}.", remedy)
    encoding = context.options.get("encoding")
    data = _decode_text(data, encoding)
    table = read_json(data, context) if _JSON_START.match(data) else read_delimited(data, context)
    return table._replace(settings={**table.settings, "encoding": encoding}) if encoding else table


def _decode_text(data: bytes, encoding: str | None) -> bytes:
    try:
        "".encode("utf-8" if encoding is None else encoding)  # also rejects codecs such as zlib
    except LookupError, ValueError:
        raise build_error(
            "bad_value", format_expected("a code page like cp1254", encoding), field="encoding"
        ) from None
    try:
        return to_utf8(data, encoding)
    except ValueError as error:
        prefix = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        row_number = data.count(b"\n", 0, data.find(prefix) + len(prefix)) + 1
        raise build_error(
            "bad_encoding",
            f"Row {row_number} is not {encoding or 'utf-8'} text.",
            "Name the file's code page, such as {} for Western European or {} for Turkish, "
            "or save it as UTF-8.",
            SuggestedOption("encoding", "cp1252"),
            SuggestedOption("encoding", "cp1254"),
            field="encoding",
        ) from None


def _decompress_gzip(data: bytes, budget: ReadBudget) -> bytes:
    """Decompress every member in blocks, so that `budget` stops a decompression bomb early."""
    output = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while block := stream.read(2**20):
                budget.consume_bytes(len(block))
                output.write(block)
    except OSError, EOFError, zlib.error:
        raise build_damaged_error("gzip file") from None
    return output.getvalue()
