"""Ambiguous input gives an error or a notice, and never defaults to the reading that passes."""

import io
import re
import uuid
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.cases import (
    EXAMPLE_RECORDS,
    build_repeated_records,
    collect_errors,
    get_notice_codes,
    run_command_line,
)
from tests.support.files import (
    WRITERS,
    build_named_file,
    capture_bytes,
    get_error_text,
    get_suggestions,
    read,
    to_npy,
    to_rows,
    to_workbook,
)
from thresholdtrace import InvalidInput, compare, curve, gate, report, trace

POLICY = {"min_coverage": 0.4, "max_error_rate": 0.1}


@pytest.fixture
def write_file(tmp_path):
    def write(content, name="results.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def get_error(operation, *arguments, **options):
    with pytest.raises(InvalidInput) as caught:
        operation(*arguments, **options)
    return caught.value.errors[0]


CLUSTERED_RECORDS = [
    {
        "id": f"q{n}",
        "score": 0.9,
        "correct": n > 0,
        "group": "en",
        "repeats": 100,
        "cluster": f"c{n}",
    }
    for n in range(20)
]


@pytest.mark.parametrize("file_format", [*WRITERS, "pandas", "npz"])
def test_reads_every_record_field_from_each_format(file_format, write_file):
    frame = pd.DataFrame(CLUSTERED_RECORDS)
    arrays = {name: np.array(frame[name].tolist()) for name in frame}
    source = {"pandas": frame, "npz": capture_bytes(np.savez, **arrays)}.get(file_format)
    source = WRITERS[file_format](CLUSTERED_RECORDS) if source is None else source
    source = write_file(source) if isinstance(source, str | bytes) else source
    result, expected = gate(source, 0.8, POLICY), gate(CLUSTERED_RECORDS, 0.8, POLICY)
    assert result["verdict"] == expected["verdict"] == "inconclusive"
    assert result["dataset"] == expected["dataset"]


def test_excludes_ignored_cluster_column_from_fingerprint():
    result = gate(pd.DataFrame(CLUSTERED_RECORDS), 0.8, POLICY, ignore_columns="Cluster")
    unclustered = [
        {k: v for k, v in record.items() if k != "cluster"} for record in CLUSTERED_RECORDS
    ]
    assert result["passed"] and result["dataset"] == gate(unclustered, 0.8, POLICY)["dataset"]
    assert result["source"]["ignore_columns"] == ["Cluster"]


def test_rejects_ignoring_missing_column():
    error = get_error(gate, pd.DataFrame(CLUSTERED_RECORDS), 0.8, POLICY, ignore_columns="clustr")
    assert (error["code"], error["pointer"]) == ("missing_column", "#/ignore_columns")


@pytest.mark.parametrize("name", ["weight", " Weight", "sample_weight", "label_probability"])
@pytest.mark.parametrize("options", [{}, {"where": "score>0"}])
def test_rejects_unaccounted_weight_column(name, options, write_file):
    path = write_file(f"score,correct,{name}\n" + "0.9,1,0.5\n" * 970 + "0.9,0,12.5\n" * 30)
    error = get_error(gate, path, 0.8, POLICY, **options)
    assert error["code"] == "unused_column"
    (column_name,) = [
        option["value"] for option in error["options"] if option["field"] == "ignore_columns"
    ]
    assert gate(path, 0.8, POLICY, ignore_columns=column_name)["selection"]["error_rate"] == 0.03


def test_reads_weight_column_without_verdict_or_numbers(write_file):
    assert curve(write_file("score,correct,weight\n0.9,1,2\n"))["dataset"]["records"] == 1
    assert gate(write_file("score,correct,weight\n" + "0.9,1,light\n" * 99), 0.8, POLICY)["passed"]


def test_rejects_cluster_column_in_labels_alone():
    records, labels = "id,score\na,0.9\n", "id,correct,cluster\na,1,c\n"
    assert "belongs in the records" in get_error_text(records, labels=labels)


SCORES = pd.DataFrame({"question_id": range(400), "score": [0.9] * 200 + [0.1] * 200})
LABELS = pd.DataFrame({"question_id": range(400), "correct": [0] * 50 + [1] * 350})
SORTED_LABELS = LABELS.sort_values("correct", ascending=False, kind="stable")


@pytest.mark.parametrize("file_format", ["csv", "json", "parquet", "xlsx", "columns"])
def test_rejects_positional_join_when_shared_column_differs(file_format, write_file):
    def convert_frame(frame, name):
        content = WRITERS[file_format](frame.to_dict("records"))
        return write_file(content, name) if isinstance(content, str | bytes) else content

    records, labels = convert_frame(SCORES, "scores"), convert_frame(SORTED_LABELS, "labels")
    error = get_error(gate, records, 0.8, POLICY, labels=labels)
    assert error["code"] == "unaligned_labels"
    assert error["options"] == [{"field": "id", "value": None}]
    result = gate(records, 0.8, POLICY, labels=labels, id="question_id")
    assert (result["verdict"], result["selection"]["error_rate"]) == ("fail", 0.25)
    assert result["source"]["labels_joined_by"] == "id"


def test_rejects_positional_join_when_pandas_index_differs(write_file):
    scores, labels = SCORES[["score"]], SORTED_LABELS[["correct"]]
    assert get_error(gate, scores, 0.8, POLICY, labels=labels)["code"] == "unaligned_labels"
    records, labels = write_file(scores.to_csv(), "scores.csv"), write_file(labels.to_csv())
    assert get_error(gate, records, 0.8, POLICY, labels=labels)["code"] == "unaligned_labels"


def test_reports_positional_join():
    result = gate(SCORES, 0.8, POLICY, labels=LABELS)
    assert result["selection"]["error_rate"] == 0.25
    assert re.search("labels joined by +position", report(result))


def test_keeps_record_without_label_row_unlabelled_despite_treat():
    options = {"wrong": "flag", "treat": ["=correct"], "audited_at_random": True}
    result = read("id,score\na,0.9\nb,0.9\nc,0.9\n", labels="id,flag\na,1\nb,\n", **options)
    assert result["dataset"]["unlabelled"] == 1
    assert result["transitions"][0]["before"]["count"] == 2


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("quote", ["", '"'])
def test_rejects_unnamed_last_column_that_resembles_row_names(separator, quote):
    rows = [
        "'id','score','correct'",
        "'1',0.95,0,0",
        "'2',0.91,0,0",
        "'3',0.85,1,1",
        "'4',0.70,1,1",
    ]
    text = "\n".join(rows).replace("'", quote).replace(",", separator)
    assert "expected 3 cells; got 4" in get_error_text(text)


@pytest.mark.parametrize("quote", ["", '"'])
def test_reads_and_reports_r_row_names(quote):
    text = "'id'\t'score'\t'correct'\n'1'\t1\t0.95\tFALSE\n'2'\t2\t0.85\tTRUE\n"
    result = read(text.replace("'", quote))
    assert result["dataset"]["max_score"] == 0.95 and result["source"]["row_names"]


@pytest.mark.parametrize("first_row", [["K0", 0.9, ""], ["K0", "", 0], ["K0", "NA", "fail"]])
@pytest.mark.parametrize("is_workbook", [False, True])
def test_rejects_partial_record_above_header(first_row, is_workbook):
    rows = [first_row, *to_rows(EXAMPLE_RECORDS)]
    text = "\n".join(",".join(map(str, row)) for row in rows)
    assert "above the header" in get_error_text(to_workbook(rows) if is_workbook else text)


def test_rejects_unscored_prediction_above_header():
    text = "q0,,cat,dog\nid,score,pred,truth\nq1,0.9,cat,cat\n"
    assert "above the header" in get_error_text(text, predicted="pred", expected="truth")


def test_reports_skipped_title_rows():
    rows = [["Results"], [], ["Exported on Monday"], *to_rows(EXAMPLE_RECORDS)]
    text = "\n".join(",".join(map(str, row)) for row in rows)
    assert read(text)["source"]["skipped_rows"] == 2
    assert read(to_workbook(rows))["source"]["skipped_rows"] == 2


def test_rejects_single_log_probability_as_logit():
    text = "avg_logprob,correct\n-0.1,1\n0,1\n,0\n-3,0\n"
    assert get_suggestions(text, logits="avg_logprob") == [("score", "avg_logprob")]


def test_suggests_both_interpretations_of_empty_expected(write_file):
    path = write_file("score,pred,truth\n0.9,a,a\n0.9,b,\n0.9,,\n0.9,,c\n")
    options = {"predicted": "pred", "expected": "truth"}
    suggestions = get_error(trace, path, [0, 1], **options)["options"]
    assert [tuple(o.values()) for o in suggestions] == [
        ("treat", "=absent"),
        ("audited_at_random", None),
    ]
    removed = trace(path, [0, 1], treat="=absent", **options)["transitions"][0]["removed"]
    assert (removed["count"], removed["wrong_ids"]) == (4, [2, 4])


@pytest.mark.parametrize(
    "text",
    [
        "score,Channel\n0.9,1\n0.8,1\n",
        "score,passed\n0.9,1\n0.8,1\n",
        "score,is_premium\n0.9,1\n0.8,0\n",
        "score,answer,label\n0.9,a,a\n0.8,b,b\n",
    ],
)
def test_suggests_no_label_that_could_pass_falsely(text):
    assert get_suggestions(text) == []


@pytest.mark.parametrize("options", [{}, {"correct": "is_corect"}, {"correct": "correct"}])
def test_suggests_wrong_option_for_column_named_incorrect(options):
    assert get_suggestions("score,incorrect\n0.9,1\n0.8,0\n", **options) == [("wrong", "incorrect")]


@pytest.mark.parametrize("file_format", WRITERS)
def test_suggests_class_columns_in_file_order(file_format):
    rows = [(0, 0.7, 0, 0.3, 1), (0, 0.1, 0, 0.9, 3)]
    records = [dict(zip(["p_z", "p_y", "p_x", "p_a", "target"], row, strict=True)) for row in rows]
    assert [name for _, name in get_suggestions(WRITERS[file_format](records))] == list(records[0])


@pytest.mark.parametrize("text", ["0,9", "-0,5", "0,9, 1", "17,5, 18,5"])
def test_rejects_decimal_comma_in_candidates(text, write_file):
    arguments = "certify", write_file("score,correct\n1,1\n"), "--max-error-rate=0.1"
    status, _, error = run_command_line(*arguments, f"--candidates={text}")
    assert status == 2 and "decimal comma" in error


def test_reads_list_with_uneven_spaces_and_file_named_like_limit(write_file, monkeypatch):
    path = write_file("score,correct,group\n25,1,en\n", "min_coverage_run.csv")
    assert "2 steps" in run_command_line("trace", path, "--thresholds", "10, 20,30")[1]
    monkeypatch.chdir(path.parent)
    limits = "--threshold=1", "--min-coverage=1", "--max-error-rate=0", "--observed-only"
    assert run_command_line("gate", "--per-group", path.name, *limits)[0] == 0


TIMES = "id,score,correct,ts\n" + "".join(
    f"{name},0.9,1,{time}\n"
    for name, time in {
        "a": "2026-01-31T23:30:00-05:00",
        "b": "2026-02-01T00:30:00+0100",
        "c": "2026-02-01 00:00:00.5",
        "d": "2026-01-31",
        "e": "",
    }.items()
)


@pytest.mark.parametrize(
    ("condition", "expected_ids"),
    [
        ("ts>=2026-02-01", "ac"),
        ("ts<=2026-01-31", "bd"),
        ("ts>2026-02-01T00:00Z", "ac"),
        ("ts<2026-02-01T05:00+01:00", "bcd"),
    ],
)
def test_compares_times_in_utc(condition, expected_ids):
    assert read(TIMES, where=[condition])["transitions"][0]["kept"]["ids"] == list(expected_ids)


def test_rejects_impossible_dates():
    assert "2026-01-99" in get_error_text(TIMES, where=["ts>=2026-01-99"])
    assert "Row 5" in get_error_text(TIMES.replace("31\n", "32\n"), where=["ts>=2026-01-01"])


@pytest.mark.parametrize("attribute", [rb' r="[A-Z]+\d+"', rb' r="[A-Z]*\d+"'])
def test_rejects_uncalculated_formula_in_cell_without_reference(attribute):
    def patch_sheet(replace):
        output = io.BytesIO()
        with (
            zipfile.ZipFile(io.BytesIO(to_workbook(to_rows(EXAMPLE_RECORDS)))) as original,
            zipfile.ZipFile(output, "w") as rewritten,
        ):
            for name in original.namelist():
                content = original.read(name)
                rewritten.writestr(
                    name, re.sub(attribute, b"", replace(content)) if "sheet1" in name else content
                )
        return output.getvalue()

    assert read(patch_sheet(bytes))["dataset"]["records"] == 8
    file = patch_sheet(lambda xml: re.sub(rb'(<c r="B3")>.*?</c>', rb"\1><f>1/2</f></c>", xml))
    assert 'Row 3, column "score": The formula has never' in get_error_text(file)


def test_uses_ordinary_gate_bounds_for_identical_versions():
    records = [{"id": n, "score": 0.9, "correct": True} for n in range(60)]
    policy = {"min_coverage": 0.1, "max_error_rate": 0.5, "max_error_increase": 0.02}
    result = gate(records, 0.8, policy, baseline_threshold=0.8, baseline_records=records)
    assert result["verdict"] == "inconclusive" and result["checks"][2]["upper"] > 0.02
    assert get_notice_codes(result) == ["identical_versions"]
    assert compare(records, records, 0.8, 0.8)["upper"] == 0


@pytest.mark.parametrize("row_count", [200, 20_000])
@pytest.mark.parametrize(("rule", "is_reversed"), [(">=", True), (">", True), ("<=", False)])
def test_adds_notice_for_reversed_score_in_trace_and_gate(row_count, rule, is_reversed):
    distance = np.random.default_rng(0).random(row_count)
    columns = {"score": distance, "correct": distance < 0.8}
    for result in trace(columns, [0.2, 0.5], rule=rule), gate(columns, 0.5, POLICY, rule=rule):
        assert ("score_reversed" in get_notice_codes(result)) == is_reversed


def test_adds_notice_for_threshold_far_below_scores():
    records = build_repeated_records(50, 99) + build_repeated_records(100, 99)
    assert get_notice_codes(gate(records, 30, POLICY)) == ["outside_scores"]
    records = build_repeated_records(1.00001, 99) + build_repeated_records(0.5, 9)
    assert get_notice_codes(gate(records, 0.8, POLICY)) == []


def test_adds_notice_for_saturated_logits():
    columns = {"logits": [[90, 0], [70, 1], [0, 1]], "correct": [1, 0, 1]}
    assert get_notice_codes(curve(columns, logits="logits")) == ["saturated_scores"]


def test_adds_notice_for_groups_that_differ_in_case():
    records = build_repeated_records(0.9, 5, group="English")
    records += build_repeated_records(0.8, 5, group="ENGLISH")
    assert get_notice_codes(trace(records, [0.8, 0.9])) == ["similar_groups"]


@pytest.mark.parametrize(
    ("condition", "expected_codes"),
    [("model=3.1", ["where_spellings"]), ("model!=4", []), ("model!=trian", ["where_unmatched"])],
)
def test_adds_notice_for_imprecise_condition(condition, expected_codes):
    text = "score,correct,model\n0.9,1,3.1\n0.7,1,3.10\n0.7,1,4\n"
    assert get_notice_codes(read(text, where=[condition])) == expected_codes


def test_reads_unlabelled_last_record_named_like_statistic():
    text = "id,score,correct\na,0.9,1\nb,0.8,1\nmax,{},\n"
    assert read(text.format(0.3))["dataset"]["records"] == 3
    assert "totals row" in get_error_text(text.format(0.9))


def test_accepts_separated_classes_with_score_is_confidence():
    columns = {"s": [0.9] * 20 + [0.6] * 20, "p": ["a"] * 20 + ["b"] * 20, "e": ["a"] * 40}
    options = {"score": "s", "predicted": "p", "expected": "e"}
    assert ("score_is_confidence", True) in get_suggestions(columns, **options)
    assert read(columns, score_is_confidence=True, **options)["dataset"]["records"] == 40
    assert "no effect" in get_error_text(
        columns, score="s", correct="p=a", score_is_confidence=True
    )


def test_reads_parquet_with_uuid_ids_and_list_view():
    identifier = uuid.UUID("12345678-9abc-4ef0-9234-56789abcdef0")
    table = pa.table(
        {"id": pa.array([identifier.bytes], pa.uuid()), "score": [0.9], "correct": [1]}
    )
    plain = table.drop_columns("id").append_column("v", pa.array([[1]], pa.list_view(pa.int8())))
    for source, expected_id in (table, str(identifier)), (plain, 1):
        file = capture_bytes(lambda output, source=source: pq.write_table(source, output))
        assert read(file)["transitions"][0]["kept"]["ids"] == [expected_id]


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_reads_npy_version_3_field_names():
    array = np.array([(0.9, 1)], [("güven", "f8"), ("doğru", "i1")])
    assert read(to_npy(array), score="güven", correct="doğru")["dataset"]["max_score"] == 0.9


def test_skips_only_known_marker_files_in_directory(write_file, tmp_path):
    for name in "_started_123", "_committed_123", "_committed_vacuum45", "_SUCCESS":
        write_file("{}", name)
    for name in "part-0.csv", "_SUCCESS_cases.csv":
        write_file("score,correct\n0.9,1\n", name)
    assert curve(tmp_path)["dataset"]["records"] == 2


def test_explains_missing_ids_and_arff_format():
    columns = {"score": [0.9], "correct": [1]}
    (detail,) = collect_errors(compare, columns, dict(columns), 0.8).values()
    assert "Add a column that identifies each question" in detail
    arff = build_named_file(
        "a.arff", "% notes\n\n@RELATION a\n@attribute score numeric\n@data\n0.9,1\n"
    )
    assert "ARFF format. Export" in get_error_text([arff])
