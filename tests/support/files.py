"""Writes records in each format, and reads files back through the product."""

import csv
import io
import json

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from tests.support.cases import EXAMPLE_RECORDS
from tests.support.reference import omit_keys
from thresholdtrace import InvalidInput, trace
from thresholdtrace.execution.executor import execute
from thresholdtrace.execution.inputs import UnreadSource
from thresholdtrace.execution.limits import UNLIMITED
from thresholdtrace.files import to_memory_file
from thresholdtrace.operations.trace import OPERATION

THRESHOLDS = [0.6, 0.8, 0.9]
EXAMPLE_RESULT = omit_keys(trace(EXAMPLE_RECORDS, THRESHOLDS), "source")


def build_named_file(name, content):
    return to_memory_file(content.encode() if isinstance(content, str) else content, name)


def to_source(given):
    """Text and bytes are a file with no name. A list of `named` files, or a table, stays so."""
    return [build_named_file(None, given)] if isinstance(given, str | bytes) else given


def read(file, limits=UNLIMITED, **options):
    fields = {"records": UnreadSource(to_source(file)), "thresholds": THRESHOLDS} | options
    return execute(OPERATION, fields | {"labels": to_source(options.get("labels"))}, limits)


def matches_example(file, **options):
    return omit_keys(read(file, **options), "source") == EXAMPLE_RESULT


def read_fingerprint(file, **options):
    """The fingerprint of what was read, to compare with `compute_list_fingerprint`."""
    return read(file, **{"audited_at_random": True} | options)["dataset"]["fingerprint"]


def compute_list_fingerprint(scores, labels, **others):
    columns = {"score": scores, "correct": labels} | others
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return trace(records, THRESHOLDS, audited_at_random=True)["dataset"]["fingerprint"]


def capture_error(file, **options):
    with pytest.raises(InvalidInput) as caught:
        read(file, **options)
    return caught.value


def get_error_text(file, **options):
    return " ".join(error["detail"] for error in capture_error(file, **options).errors)


def get_suggestions(file, **options):
    """Return every option that the error suggests with a value."""
    details = capture_error(file, **options).details
    return [tuple(option) for error in details for option in error.options if option.value]


def capture_bytes(save, *arguments, **options):
    """The bytes that a library's function writes to a file."""
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def to_npy(array):
    return capture_bytes(np.save, array)


def to_rows(records):
    return [list(records[0]), *([record[name] for name in records[0]] for record in records)]


def to_delimited(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **dialect).writerows(rows)
    return text.getvalue()


def to_workbook(*sheets):
    """Each sheet is a list of rows. A cell that starts with # is that error."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for row, cells in rows.items() if isinstance(rows, dict) else enumerate(rows):
                for column, cell in enumerate(cells):
                    if str(cell).startswith("#"):
                        sheet.write_formula(row, column, "=1/0", None, cell)
                    else:
                        sheet.write(row, column, cell)
    return file.getvalue()


def to_parquet(frame):
    return capture_bytes(pl.DataFrame(frame).write_parquet)


WRITERS = {
    "csv": lambda records: to_delimited(to_rows(records)),
    "quoted": lambda records: to_delimited(to_rows(records), ";", quoting=csv.QUOTE_ALL),
    "json": json.dumps,
    "wrapped": lambda records: json.dumps({"tags": ["a"], "results": records}, indent=2),
    "jsonl": lambda records: "\n".join(map(json.dumps, records)),
    "parquet": to_parquet,
    "xlsx": lambda records: to_workbook(to_rows(records)),
    "polars": pl.DataFrame,
    "columns": lambda records: {name: [r[name] for r in records] for name in records[0]},
}
