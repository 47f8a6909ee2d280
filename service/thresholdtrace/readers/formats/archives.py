"""Read a zip archive as a workbook or as NumPy's .npz, or name its format in an error."""

import io
import zlib
from zipfile import BadZipFile, ZipFile

from thresholdtrace.readers.formats.arrays import read_npz
from thresholdtrace.readers.formats.workbook import read_workbook
from thresholdtrace.readers.names import format_names
from thresholdtrace.readers.raw_table import (
    RawTable,
    ReadContext,
    build_concatenation_error,
    build_damaged_error,
    build_error,
)
from thresholdtrace_schemas.errors import InvalidInput

_SAVE_AS_REMEDY = "Save the records as .xlsx or CSV."
_INSPECT = "an Inspect log", "Export it with: inspect log convert --to json --output-dir DIR LOG"
_UNSUPPORTED_FORMATS = {
    "_journal/start.json": _INSPECT,
    "header.json": _INSPECT,
    "data.pkl": ("a PyTorch file, which is never unpickled", "Save the tensors with numpy.savez."),
    "xl/workbook.bin": ("a binary workbook", _SAVE_AS_REMEDY),
    "content.xml": ("an OpenDocument file", _SAVE_AS_REMEDY),
    "Index/Document.iwa": ("an Apple Numbers file", _SAVE_AS_REMEDY),
    "word/document.xml": ("a Word document", _SAVE_AS_REMEDY),
}


def read_archive(data: bytes, context: ReadContext) -> RawTable:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            members = archive.namelist()
            if min((member.header_offset for member in archive.infolist()), default=0) > 0:
                raise build_concatenation_error("zip archives")
            context.budget.bytes -= len(data)  # members are counted as they are extracted
            if "xl/workbook.xml" in members:
                return read_workbook(data, archive, context)
            if members and all(member.endswith(".npy") for member in members):
                return read_npz(archive, context)
    except InvalidInput:
        raise
    except BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError:
        raise build_damaged_error("workbook or zip archive") from None
    raise _build_unsupported_error(members)


def _build_unsupported_error(members: list[str]) -> InvalidInput:
    for marker, (description, remedy) in _UNSUPPORTED_FORMATS.items():
        if any(member == marker or member.endswith(f"/{marker}") for member in members):
            return build_error("unsupported_format", f"The file is {description}.", remedy)
    problem = f"The file is a zip archive of {format_names(members, 5) or 'nothing'}."
    return build_error("unsupported_format", problem, "Extract it, and pass the files.")
