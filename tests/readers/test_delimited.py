"""Tests for delimited text: dialects, header detection and row errors."""

import pytest

from tests.support.cases import EXAMPLE_FILE, EXAMPLE_RECORDS
from tests.support.files import (
    capture_error,
    get_error_text,
    get_suggestions,
    matches_example,
    read,
    to_delimited,
    to_rows,
    to_workbook,
)

EXAMPLE_CSV = EXAMPLE_FILE.read_text()
LINES = EXAMPLE_CSV.splitlines()
EXAMPLE_TSV = EXAMPLE_CSV.replace(",", "\t")
TURKISH_CSV = "id;score;correct\r\n" + "".join(
    f"{record['id']};{str(record['score']).replace('.', ',')};"
    f"{'DOĞRU' if record['correct'] else 'YANLIŞ'}\r\n"
    for record in EXAMPLE_RECORDS
)


def add_notes_column(separator, *notes):
    """Return the example with `notes`, unescaped, as its first column."""
    cells = ["note", *notes, *["x"] * 8]
    return "".join(
        f"{n}{separator}{line.replace(',', separator)}\n"
        for n, line in zip(cells, LINES, strict=False)
    )


def format_r_table(separator):
    """Return the example as R's write.table formats it, with an unnamed row name column."""
    rows = [
        f'"{n}" "{record["id"]}" {record["score"]} {str(record["correct"]).upper()}'
        for n, record in enumerate(EXAMPLE_RECORDS, 1)
    ]
    return "\n".join(['"id" "score" "correct"', *rows, ""]).replace(" ", separator)


DIALECTS = {
    "Turkish Excel": TURKISH_CSV.encode("utf-8-sig"),
    "UTF-16 tabs": EXAMPLE_TSV.encode("utf-16"),
    "percent": to_delimited(
        to_rows([record | {"score": f"{record['score']:.1%}"} for record in EXAMPLE_RECORDS])
    ),
    "Turkish percent": to_delimited(
        to_rows(
            [record | {"score": f"%{record['score'] * 100:.0f},0"} for record in EXAMPLE_RECORDS]
        ),
        ";",
    ),
    "quoted decimal commas": to_delimited(
        to_rows(
            [
                record | {"score": str(record["score"]).replace(".", ",")}
                for record in EXAMPLE_RECORDS
            ]
        )
    ),
    "titles": 'Is the score correct "now?\n\nModel:,gpt,\n# score,mean\n' + EXAMPLE_CSV,
    "sep line": "sep=|\n" + EXAMPLE_CSV.replace(",", "|"),
    "empty rows": "\n,,\n" + EXAMPLE_CSV.replace("K3", '\n , ,\n"","",""\nK3') + ",,\n\n",
    "pandas index": "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(LINES)),
    "header case": EXAMPLE_CSV.replace("id,score,correct", " ID , Confidence,Is_Correct "),
    "spaces after commas": EXAMPLE_CSV.replace(",", ", "),
    "no last line break": EXAMPLE_CSV.strip(),
    "Mac line breaks": EXAMPLE_CSV.replace("\n", "\r"),
    "spaces": EXAMPLE_CSV.replace(",", " "),
    "aligned columns": "".join("{:>4} {:>8}   {:<9}\n".format(*line.split(",")) for line in LINES),
    "line breaks in cells": add_notes_column(",", '"two\nlines, and a ""mark"""', '"\n\n"'),
    "inches among quoted cells": add_notes_column(",", '5" disk', '"a, b"', ' "c, d" ', '3" disk'),
    "tabs with unbalanced quotes": add_notes_column("\t", '"opens', 'a " b'),
    "pipes": EXAMPLE_CSV.replace(",", "|"),
    "Spark's escapes": add_notes_column(",", r'"say \"a, b\" now"', r'"5\""', r'"C:\"'),
    "write.table": format_r_table(" "),
    "write.table with tabs": format_r_table("\t"),
    "write.table with commas": format_r_table(","),
    "write.table without quotes": format_r_table("\t").replace('"', ""),
    "write.table with named rows": format_r_table(" ").replace('\n"', '\n"row '),
    "tabs with quoted line breaks": add_notes_column("\t", '"two\nlines"'),
    "tabs all quoted": to_delimited(to_rows(EXAMPLE_RECORDS), "\t", quoting=1),
    "multi-line header cell": add_notes_column(",").replace("note", '"long\nnote"'),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_reads_common_dialects(dialect):
    assert matches_example(DIALECTS[dialect])


def test_requires_explicit_code_page():
    assert "Row 2" in get_error_text(TURKISH_CSV.encode("cp1254"))
    assert ("encoding", "cp1254") in get_suggestions(TURKISH_CSV.encode("cp1254"))
    assert matches_example(TURKISH_CSV.encode("cp1254"), encoding="cp1254")
    assert "code page" in get_error_text(EXAMPLE_CSV, encoding="zlib")


@pytest.mark.parametrize("text", [EXAMPLE_CSV, TURKISH_CSV, EXAMPLE_TSV, DIALECTS["spaces"]])
def test_generates_column_names_without_header(text):
    assert matches_example(text.split("\n", 1)[1], no_header=True, id="1", score="2", correct="3")


def test_parses_percentages_exactly():
    assert read("score,correct\n80.1%,1\n")["dataset"]["max_score"] == 0.801 != 80.1 / 100


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (EXAMPLE_CSV + "K9,0.5", "Row 10: expected 3 cells; got 2"),
        (EXAMPLE_CSV.replace("K3,0.85", "K3,0,85"), "Row 4: expected 3 cells; got 4"),
        (
            EXAMPLE_CSV.replace(",1\nK2", "\nK2").replace("K8", "K8,x"),
            "Row 2: expected 3 cells; got 2",
        ),
        (add_notes_column(",") + "footnote\n", "Row 10: expected 4 cells; got 1"),
        (EXAMPLE_CSV + '"K9,0.5', "Row 10: a quoted cell has a missing"),
        (EXAMPLE_CSV + "Total,6.2,5\n", "totals row"),
        (EXAMPLE_CSV + "TOPLAM:,0.7,1\n\n", "Row 10 begins"),
        (EXAMPLE_CSV + ",0.7,1\n", 'Row 10, column "id": Expected an id'),
        (EXAMPLE_CSV + "K9,#DIV/0!,1\n", '"#DIV/0!=blank"'),
        (EXAMPLE_CSV + "#N/A,0.5,1\n", "the error"),
        (EXAMPLE_CSV + "K9,1_0,1\n", 'got "1_0"'),
        (EXAMPLE_CSV + "K9,1e999,1\n", 'Row 10, column "score": Expected a finite number'),
        (EXAMPLE_CSV + "K9,0.5,2\n", 'got "2"'),
        (EXAMPLE_CSV + "K9,0.5,0.5\n", 'got "0.5"'),
        (EXAMPLE_CSV + "K9,0.9,\n", 'Row 10, column "correct": Record "K9" is selected'),
        (EXAMPLE_CSV + "K1,0.5,1\n", "with id, or read fewer rows with where"),
        (EXAMPLE_CSV + 'K9,"1,234",1\n', "thousands"),
        ('score,correct\n"1,234",1\n', "decimals or thousands"),
        ("\n".join([*LINES[1:3], LINES[0], *LINES[3:]]), "Row 1 looks like a record"),
        (EXAMPLE_CSV + EXAMPLE_CSV, 'Row 10, column "score"'),
        (
            "Title\n\n" + DIALECTS["line breaks in cells"] + "\nx,K9,high,1",
            'Row 16, column "score"',
        ),
        (EXAMPLE_CSV.split("\n", 1)[1], "no_header=True"),
        (add_notes_column("\t", '"opens', "x", 'closes"'), "Row 2: a quote opens"),
        (
            to_delimited([[*LINES[0].split(","), "n"], ["a", 1, 0, "x\nb\t1\t1\ty"]], "\t"),
            "Row 2: a",
        ),
        ("name,score,correct\nK1,0,85,1\nK2,0,75,1\n", "expected 3 cells; got 4"),
        ("n,score,correct\n1,0,85,1\n2,0,75,1\n", "expected 3 cells; got 4"),
        ("n,score,correct\n1,0.8,1,\n2,0.7,1,\n", "expected 3 cells; got 4"),
        ("id score correct\na 0.8 1 1\nb 0.7 0 1\n", "expected 3 cells; got 4"),
        (LINES[0], "no records"),
        ("", "no records"),
        ("\n,,\n", "no records"),
    ],
    ids=lambda value: value[-16:],
)
def test_rejects_invalid_row_with_location(text, expected_message):
    assert expected_message in get_error_text(text)


@pytest.mark.parametrize("separator", ",;\t ")
def test_lists_unknown_columns_below_title(separator):
    text = "Results of the pilot\n" + "name,p,ok\nA,0.5,correct\n".replace(",", separator)
    assert 'The columns are "name", "p", "ok".' in get_error_text(text)


def test_accepts_totals_word_as_group():
    assert read("group,score,correct\nsum,1,1\nsum,1,0\n")["dataset"]["records"] == 2


@pytest.mark.parametrize(
    "ending",
    [
        "Total,6.2,\nCount,8,\n",
        "Total,0.9,1\nCount,1,1\n",
        "sum,6.2,1\n",
        "mean,0.78,1\n",
        "All,0.775,1\n",
        "average,0.775,\nSource: the pilot,,\n",
    ],
)
def test_rejects_totals_rows(ending):
    message = get_error_text(EXAMPLE_CSV + ending)
    assert "Row 1" in message and "totals row" in message


@pytest.mark.parametrize("task", ["sum", "Sum", "mean", "count", "max", "total"])
def test_accepts_totals_word_as_last_id(task):
    for file in (
        f"{EXAMPLE_CSV}{task},0.9,1\n",
        to_workbook([*to_rows(EXAMPLE_RECORDS), [task, 0.9, True]]),
    ):
        assert read(file)["dataset"]["records"] == 9


IRREGULAR_HEADERS = {
    "title and date": [["Pilot", "2026-03-01", ""], ["name", "p", "ok"]],
    "title and number": [["Run", 7, ""], ["", "", ""], ["name", "p", "ok"]],
    "empty last columns": [["Pilot", "", "", "", ""], ["name", "p", "ok", "", ""]],
    "unnamed note column": [["name", "p", "ok", ""], ["K0", 0.5, 1, "look again"]],
    "spacer": [["Pilot", "March", "", ""], ["name", "", "p", "ok"]],
}


@pytest.mark.parametrize("file_format", [",", ";", "\t", "xlsx"])
@pytest.mark.parametrize("layout", IRREGULAR_HEADERS)
def test_finds_header_without_known_column_names(layout, file_format):
    header_rows = IRREGULAR_HEADERS[layout]
    header = next(row for row in header_rows if "name" in row)
    fields = {"name": "id", "p": "score", "ok": "correct"}
    rows = [
        *header_rows,
        *([record.get(fields.get(name), "") for name in header] for record in EXAMPLE_RECORDS),
    ]
    file = to_workbook(rows) if file_format == "xlsx" else to_delimited(rows, file_format)
    file = file.replace(".", ",") if file_format == ";" else file
    assert capture_error(file).columns == ["name", "p", "ok"]
    assert read(file, score="p", correct="ok")["dataset"]["max_score"] == 0.95


def test_matches_column_name_with_either_line_ending():
    assert matches_example(EXAMPLE_CSV.replace("score", '"my\nscore"'), score="my\r\nscore")
    assert matches_example(EXAMPLE_CSV.replace("score", '"my\r\nscore"'), score="my\nscore")


@pytest.mark.parametrize("row", ["a{},high,1", "a{},0.5,maybe", "a{},0.5", "K1,0.5,1", "a{},1,"])
def test_merges_repeated_row_errors(row):
    (detail,) = capture_error(
        EXAMPLE_CSV + "".join(row.format(n) + "\n" for n in range(30))
    ).details
    assert detail.count == 30
    assert (
        "Row 10" in detail.problem and "30 rows" in detail.problem and "row 11," in detail.problem
    )


def test_rejects_quotation_mark_as_declared_separator():
    assert "No column is named" in get_error_text('sep=",\nscore"correct\n0.9"1\n')
