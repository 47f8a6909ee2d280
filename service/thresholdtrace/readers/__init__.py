"""Reads files or an in-memory table into columns of record fields, which the schemas validate.

`formats` parses each file into a `RawTable`, `multi_file_table` concatenates them, `columns`
selects and parses the cells, and `diagnostics` has the heuristics. `FileRecords` runs these steps.
"""

from typing import Any

from thresholdtrace.readers.columns.label_join import read_labels
from thresholdtrace.readers.file_preview import Preview, build_preview
from thresholdtrace.readers.file_records import FileRecords
from thresholdtrace.readers.multi_file_table import MultiFileTable
from thresholdtrace.readers.names import Options
from thresholdtrace.readers.raw_table import ReadBudget, ReadContext

__all__ = ["FileRecords", "Preview", "build_preview", "read_records"]


def read_records(
    source: Any,
    options: Options,
    *,
    max_rows: int | None = None,
    max_bytes: int | None = None,
    is_treat_shared: bool = False,
    has_verdict: bool = False,
) -> FileRecords:
    """Read `source`: a list of `File`, a DataFrame, an Arrow table or a mapping of columns.

    `max_bytes` limits the total uncompressed size. Set `is_treat_shared` if another version is read
    with the same `treat` option, which may then name a column that this version does not use.
    """
    budget = ReadBudget(max_rows, max_bytes)
    records = MultiFileTable(source, ReadContext(options, budget, "records"))
    labels = read_labels(options, budget, records) if "labels" in options else None
    return FileRecords(records, labels, options, is_treat_shared, has_verdict)
