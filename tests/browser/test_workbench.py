"""The workbench and the HTML reports, in real Chromium against a real server."""

import io
import json
import random
import re
import shutil

import openpyxl
import polars as pl
import pytest
from playwright.sync_api import expect

import thresholdtrace
from tests.support import chromium, synthetic
from tests.support.cases import EXAMPLE_FILE
from tests.support.real_data import HALUEVAL, HPC, LLM11, needs_data
from tests.support.serving import ROOT, run_proxy, serve
from tests.support.workbench import Workbench, open_page

pytestmark = pytest.mark.skipif(chromium.PATH is None, reason="Chromium is not on PATH")

REVERSAL_HEADLINE = "0.8 → 0.9: 50% fewer answers, and the error rate rises from 25% to 50%"
MARKUP = "<img src=x onerror=alert(1)>"
GROUPED_RECORDS = synthetic.generate_frame(3_000, groups=3)
POLICY_FIELDS = {"Least share answered": "10%", "Highest error rate": "0.2"}


@pytest.fixture(scope="module")
def browser():
    with chromium.launch() as instance:
        yield instance


@pytest.fixture
def page(browser):
    with open_page(browser) as page:
        yield page


@pytest.fixture
def workbench(page, service):
    return Workbench(page, service.url)


def compute_explanation(records, thresholds, **options):
    result = thresholdtrace.trace(records, thresholds=thresholds, **options)
    return result["transitions"][0]["explanation"]


def test_shows_preview_reversal_and_report_for_example(workbench, page, tmp_path):
    assert "unsafe" not in workbench.response.headers["content-security-policy"]
    workbench.load_example()
    expect(page.get_by_role("columnheader", name="True means right correct")).to_be_visible()
    expect(page.get_by_role("row", name="K2 0.90 0")).to_be_visible()
    expect(workbench.headline).to_have_text(REVERSAL_HEADLINE)
    expect(page.locator("#total")).to_contain_text("a reversal")
    expect(page.locator("#parts b")).to_have_text(["2", "2", "0"])
    expect(page.locator("#curve polyline.reversal")).to_have_count(4)
    workbench.open_tab("Trace")
    workbench.run_operation()
    fingerprint = thresholdtrace.trace(EXAMPLE_FILE, thresholds=[0, 1])["dataset"]["fingerprint"]
    expect(workbench.report.locator(".rates")).to_have_css("display", "grid")
    page.wait_for_selector("iframe[height]")
    page.evaluate("scrollTo(0, 1e6)")
    expect(workbench.report.get_by_text(fingerprint)).to_be_in_viewport()
    workbench.download_file("Report").save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text(REVERSAL_HEADLINE)
    expect(page.locator(".rates")).to_have_css("display", "grid")


def test_moves_threshold_by_drag_and_keyboard_without_uploading_again(workbench, page):
    workbench.load_example()
    routes = []
    page.on("request", lambda request: routes.append(request.url.rpartition("/")[2]))

    def drag_pointer(chart, start, end):
        page.locator(chart).scroll_into_view_if_needed()
        box = page.locator(chart).bounding_box()
        page.mouse.move(box["x"] + start * box["width"], box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + end * box["width"], box["y"] + 50, steps=3)
        page.mouse.up()

    drag_pointer("#histogram", 0.9, -0.05)
    expect(workbench.explanation).to_contain_text("from 0.8 to 0.6 adds 4 answers")
    drag_pointer("#curve", 0.9, 0.375)
    expect(workbench.explanation).to_contain_text("from 0.8 to 0.85 removes 1 answer")
    workbench.get_field("Move the proposed threshold").press("ArrowRight")
    expect(workbench.explanation).to_contain_text("from 0.8 to 0.851 removes 2 answers")
    workbench.get_field("Threshold in use").press("ArrowUp")
    expect(workbench.explanation).to_contain_text("from 0.801 to 0.851 removes 1 answer")
    assert set(routes) == {"move"}


def test_matches_trace_of_file_with_aggregated_records_for_every_rule(workbench):
    rng = random.Random(0)
    groups = ["a", "__proto__", None]
    records = pl.DataFrame(
        {
            "score": rng.choice([None, *(index / 20 for index in range(21))]),
            "correct": rng.choice([True, True, False, None]),
            "group": rng.choice(groups),
            "repeats": rng.randint(1, 3),
        }
        for _ in range(300)
    )
    workbench.choose_file(records.write_csv())
    workbench.page.get_by_text("More ways").click()
    workbench.get_field("Only a random sample was labelled").check()
    for rule in (">=", ">", "<=", "<"):
        workbench.get_field("Answer when the score is").select_option(rule)
        before, after, group_threshold = rng.sample([0.25, 0.3, 0.42, 0.5, 0.75, 0.8], 3)
        workbench.set_thresholds(before, after)
        workbench.fill_fields({"In use for a": "off", "Proposed for __proto__": group_threshold})
        tables = [{"default": before, "a": None}, {"default": after, "__proto__": group_threshold}]
        expected = compute_explanation(records, tables, rule=rule, audited_at_random=True)
        expect(workbench.explanation).to_have_text(expected)


def test_selects_float32_score_with_its_widened_value_as_threshold(workbench):
    scores = pl.Series([0.6, 0.7, 0.8, 0.9], dtype=pl.Float32)
    pl.DataFrame({"score": scores, "correct": [1, 0, 1, 1]}).write_parquet(file := io.BytesIO())
    workbench.choose_file(file.getvalue())
    workbench.set_thresholds(0.5, scores[2])
    expect(workbench.explanation).to_contain_text("to 0.800000011920929 removes 2 answers.")


def test_dims_slow_response_for_outdated_threshold(workbench, page):
    workbench.load_example()
    pending_requests, reason = workbench.intercept_requests("move"), page.locator("#reason")
    page.fill("#after", "0.85")
    page.fill("#after", "0.7")
    page.fill("#after", "0.6")
    expect(reason).not_to_have_css("opacity", "1")
    workbench.wait_until(lambda: pending_requests)
    pending_requests.pop().continue_()
    expect(workbench.headline).to_contain_text("0.85")
    expect(reason).not_to_have_css("opacity", "1")
    workbench.wait_until(lambda: pending_requests)
    pending_requests.pop().continue_()
    expect(workbench.headline).to_contain_text("0.8 → 0.6")
    expect(reason).to_have_css("opacity", "1")


def test_discards_response_for_replaced_dataset(workbench, page):
    workbench.load_example()
    pending_requests = workbench.intercept_requests("move")
    page.fill("#after", "0.85")
    workbench.fill_fields({"True means wrong": "correct"})
    workbench.wait_until(lambda: len(pending_requests) == 2)
    pending_requests.pop().continue_()
    expect(workbench.headline).to_contain_text("from 75% to 66.67%")
    with page.expect_request_finished():
        pending_requests.pop().continue_()
    page.evaluate("fetch('healthz').then((reply) => reply.text())")
    assert "from 75% to 66.67%" in workbench.headline.inner_text()


def test_keeps_thresholds_for_new_file_unless_out_of_range(workbench):
    workbench.load_example()
    workbench.choose_file("score,correct\n0.95,1\n0.85,0\n")
    expect(workbench.headline).to_contain_text(re.compile("^0.8 → 0.9: .* to 0%"))
    workbench.choose_file("score,correct\n95,1\n85,0\n", name="percentages.csv")
    expect(workbench.headline).to_contain_text("85.0 → 95.0")


def test_clears_totals_and_rejects_gate_for_non_numeric_threshold(workbench, page):
    workbench.choose_file(GROUPED_RECORDS.write_csv())
    workbench.fill_fields({"Proposed for g1": "0,9"} | POLICY_FIELDS)
    expect(workbench.get_field("Proposed for g1")).to_have_attribute("aria-invalid", "true")
    expect(page.locator("#total")).to_be_empty()
    workbench.run_operation()
    expect(page.get_by_role("tabpanel")).to_contain_text("needs a number")


def test_rejects_unlabelled_records_only_when_selected(workbench, page):
    workbench.choose_file("score,correct\n0.9,1\n0.8,0\n0.7,1\n0.6,\n")
    expect(workbench.headline).to_contain_text("0.7 → 0.8")
    page.fill("#after", "0.6")
    expect(page.locator("#threshold-error")).to_contain_text("select records that have no label")
    page.locator("#threshold-error button").click()
    page.keyboard.press("Space")
    expect(workbench.headline).to_contain_text("0.7 → 0.6: 33% more answers")


def test_shows_blocked_gate_result_and_hides_it_after_edit(workbench, page):
    workbench.choose_file(GROUPED_RECORDS.write_csv())
    workbench.set_thresholds(0.5, 0.1)
    workbench.run_operation()
    workbench.expect_error("Highest error rate", "Required")
    expect(workbench.get_field("Least share answered")).to_be_focused()
    workbench.fill_fields(POLICY_FIELDS | {"Highest error rate": "5"})
    workbench.run_operation()
    workbench.get_button("Highest error rate: 5%").click()
    workbench.get_field("Least share answered, in each group").check()
    workbench.get_field("Highest error rate, in each group").check()
    workbench.run_operation()
    expect(workbench.report.locator("h1")).to_contain_text("blocked")
    expect(page.locator("[aria-invalid=true]")).to_have_count(0)
    per_group_limits = ["min_coverage", "max_error_rate"]
    policy = {"min_coverage": 0.1, "max_error_rate": 0.05, "per_group": per_group_limits}
    expected = thresholdtrace.gate(
        GROUPED_RECORDS, threshold=0.1, baseline_threshold=0.5, policy=policy
    )
    assert workbench.download_result()["checks"] == expected["checks"]
    for label in ("Proposed for g0", "Largest rise in the error rate", "Only rows where"):
        workbench.get_field(label).fill("0")
        expect(workbench.status).to_contain_text("Run it again")
        expect(page.locator("iframe, .download").filter(visible=True)).to_have_count(0)
        workbench.get_field(label).fill("")
        expect(page.locator("iframe")).to_be_visible()


def test_adopts_certified_table_exactly_and_passes_gate(workbench, page):
    workbench.choose_file(GROUPED_RECORDS.write_csv())
    workbench.open_tab("Certify")
    workbench.fill_fields({"Highest error rate": "20%"})
    page.get_by_label("with the total guaranteed").check()
    workbench.run_operation()
    workbench.get_button("Adopt").click()
    table = thresholdtrace.certify(GROUPED_RECORDS, max_error_rate=0.2, table=True)["threshold"]
    expect(workbench.get_field("Proposed for g2")).to_have_value(str(table["g2"]))
    workbench.open_tab("Gate")
    workbench.fill_fields(POLICY_FIELDS)
    workbench.run_operation()
    expect(workbench.status).to_contain_text("Passed")
    assert json.loads(workbench.download_file("Threshold").path().read_text()) == table
    workbench.get_button("one threshold for all").click()
    expect(workbench.get_field("Proposed for g2")).to_have_value("")


def test_compares_and_gates_against_baseline_version(workbench, page):
    baseline_records = GROUPED_RECORDS.with_columns(
        pl.col("score") * 10, pl.col("correct").shuffle(1)
    )
    workbench.choose_file(GROUPED_RECORDS.write_csv())
    workbench.set_thresholds(0.5, 0.6)
    workbench.open_tab("Compare")
    workbench.run_operation()
    workbench.expect_error("Results of the version in use", "Required")
    workbench.choose_file(baseline_records.write_csv(), "Results of the version in use", "old.csv")
    workbench.fill_fields({"Threshold in use": 7})
    workbench.get_field("Match the share answered").check()
    workbench.run_operation()
    baseline_fields = {"baseline_records": baseline_records, "baseline_threshold": 7}
    expected = thresholdtrace.compare(GROUPED_RECORDS, **baseline_fields)
    assert workbench.download_result()["transition"] == expected["transition"]
    workbench.open_tab("Gate")
    workbench.fill_fields(POLICY_FIELDS)
    workbench.get_field("This is a new version too").check()
    workbench.run_operation()
    expected = thresholdtrace.compare(GROUPED_RECORDS, threshold=0.6, **baseline_fields)
    assert workbench.download_result()["transition"] == expected["transition"]


def test_filters_groups_and_moves_group_threshold_with_total_visible(workbench, page):
    records = synthetic.generate_frame(2_000, groups=40)
    workbench.choose_file(records.write_csv())
    workbench.set_thresholds(0.5, 0.5)
    page.locator("#groups tr").last.scroll_into_view_if_needed()
    expect(page.locator("#total")).to_be_in_viewport(ratio=1)
    workbench.get_field("Find a group").fill("G17")
    workbench.get_field("In the charts").select_option(label="g17")
    workbench.get_field("Move the proposed threshold").press("End")
    expect(page.locator("#groups tbody tr")).to_have_text([re.compile(r"^g17.*→ 0\.0%")])
    expected = compute_explanation(records, [0.5, {"default": 0.5, "g17": 1.0}])
    expect(workbench.explanation).to_have_text(expected)


def test_shows_one_error_for_many_invalid_cells_at_suggested_field(workbench, page):
    workbench.choose_file("score,correct\n0.95,1\n" + "0.85,maybe\n" * 30)
    workbench.expect_error("Read cells as", "[Rr]ow 3.*maybe")
    expect(page.locator(".error p")).to_have_count(1)
    expect(page.locator(".error p")).not_to_contain_text("--")
    workbench.get_button("maybe=wrong").click()
    workbench.set_thresholds(0.8, 0.9)
    expect(workbench.headline).to_contain_text("to 0%")
    expect(page.locator(".error p")).to_have_count(0)


def test_accepts_any_column_name_and_escapes_markup(workbench, page):
    workbench.choose_file(f'{MARKUP},"is it\nright?",g\n0.95,1,{MARKUP}\n0.85,0,b\n')
    workbench.expect_error("Score", "No column")
    workbench.fill_fields({"Group": "g", "Score": MARKUP})
    workbench.get_button("True means right: is it").click()
    expect(page.get_by_role("rowheader", name=MARKUP)).to_be_visible()
    expect(page.get_by_role("columnheader", name=f"Score {MARKUP}")).to_be_visible()
    expect(page.locator("img")).to_have_count(0)


def test_suggests_other_sheet_by_full_name(workbench):
    workbook = openpyxl.Workbook()
    workbook.active.append(["note", "by"])
    workbook.active.append(["See the next sheet", "us"])
    sheet = workbook.create_sheet("Run v1. Final")
    for row in (["score", "correct"], [0.9, True], [0.8, False]):
        sheet.append(row)
    workbook.save(file := io.BytesIO())
    workbench.choose_file(file.getvalue(), name="results.xlsx")
    workbench.get_button("Sheet: Run v1. Final").click()
    expect(workbench.page.locator("caption")).to_contain_text("results.xlsx, sheet “Run v1. Final”")
    expect(workbench.headline).to_be_visible()


@needs_data
def test_suggests_wrong_option_for_inverted_label(workbench, page):
    workbench.choose_file(HALUEVAL)
    workbench.get_button("Score: mean_entropy").click()
    expect(workbench.get_button("Score: mean_entropy")).to_have_count(0)
    workbench.get_button("True means wrong: is_hallucination").click()
    page.locator("#notices button").click()
    page.locator(":focus").select_option("<=")
    workbench.set_thresholds(0.02, 0.01)
    expect(workbench.headline).to_contain_text("rises from 1.02% to 1.47%")


@needs_data
def test_applies_related_options_with_one_button(workbench):
    workbench.choose_file(HPC)
    workbench.get_button("Class probabilities: VF, F, M, L").click()
    expect(workbench.get_button("Class probabilities: VF")).to_have_count(0)
    workbench.get_button("Expected: obs").click()
    workbench.set_thresholds(0.6, 0.9)
    expect(workbench.explanation).to_contain_text(re.compile("746 of 2,959 .*66 of 888"))


@needs_data
def test_restores_file_options_and_thresholds_on_back_navigation(workbench, page):
    workbench.choose_file(LLM11)
    workbench.get_button("Add to Id").click()
    ids = {"Id": "qset", "Id 2": "question_id"}
    workbench.fill_fields({"Only rows where": "llm=gpt-4o", "Group": "qset"} | ids)
    workbench.fill_fields({"Score": "stated_confidence"})
    workbench.set_thresholds(0.8, 0.8)
    workbench.fill_fields({"Proposed for sciq_test": 0.99, "Highest error rate": "5%"})
    tallies = re.compile("1,157 of 5,843 .*1,141 of 5,372")
    expect(workbench.explanation).to_contain_text(tallies)
    page.get_by_role("link", name="API documentation").click()
    page.wait_for_url("**/docs")
    page.go_back()
    expect(workbench.explanation).to_contain_text(tallies)
    expect(workbench.get_field("Id 2")).to_have_value("question_id")
    expect(workbench.get_field("Highest error rate")).to_have_value("5%")


def test_reports_network_error_and_retries(workbench, page):
    page.route("**/survey", lambda request: request.abort(), times=1)
    workbench.choose_file(EXAMPLE_FILE)
    expect(page.locator("#reading .form-error")).to_contain_text("could not be sent")
    workbench.get_button("Try again").click()
    expect(workbench.headline).to_be_visible()


def test_switches_tab_and_runs_operation_by_keyboard(workbench, page):
    workbench.load_example()
    page.get_by_role("tab", name="Gate").press("ArrowRight")
    page.keyboard.press("Tab")
    page.keyboard.type("10%\n")
    expect(workbench.report.locator(".origin")).to_contain_text("certify")


def test_prompts_for_token_once_and_never_stores_it(page):
    with serve(tokens="secret", workers=1) as server:
        workbench = Workbench(page, server.url)
        expect(page.get_by_label("Access token")).to_be_hidden()
        workbench.get_button("example").click()
        for keystrokes, message in (("guëss\n", "needs a token"), ("secret\n", "not accepted")):
            token_field = workbench.get_field("Access token")
            expect(token_field).to_have_accessible_description(re.compile(message))
            page.keyboard.type(keystrokes)
        expect(workbench.headline).to_have_text(REVERSAL_HEADLINE)
        workbench.open_tab("Trace")
        workbench.run_operation()
        expect(workbench.report.locator("h1")).to_have_text(REVERSAL_HEADLINE)
        page.wait_for_function("() => history.state")
        assert "secret" not in page.evaluate("JSON.stringify([history.state, localStorage])")


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not on PATH")
def test_fits_mobile_viewport_behind_path_prefix(page, service):
    page.set_viewport_size({"width": 360, "height": 700})
    with run_proxy([service.port] * 2, "/tools/trace") as proxy_server:
        workbench = Workbench(page, f"{proxy_server.url}/tools/trace/")
        workbench.choose_file(
            GROUPED_RECORDS.with_columns(pl.col("group") + "g" * 200).write_csv(), name="f" * 200
        )
        workbench.fill_fields(POLICY_FIELDS)
        workbench.run_operation()
        page.get_by_text("The command that").click()
        expect(workbench.report.locator("h1")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


_LONG_NAME_RECORDS = [
    {
        "id": "i" * 250 + str(index),
        "score": index / 60,
        "correct": index % 9 > 0,
        "group": "gh"[index % 2] * 256,
    }
    for index in range(60)
]
_TABLE = {"default": 0.123456789012, "g" * 256: 0.7}
_POLICY = {"min_coverage": 0.2, "max_error_rate": 0.1, "per_group": True}
_BASELINE_RECORDS = [
    record | {"correct": index % 4 > 0} for index, record in enumerate(_LONG_NAME_RECORDS)
]
_REVERSAL_RECORDS = [  # at 28% to 34% coverage, where a label has the least space
    {"score": score, "correct": correct, "repeats": repeats}
    for score, correct, repeats in (
        (3, False, 102),
        (3, True, 1705),
        (2, True, 395),
        (1, False, 4257),
    )
]
_FIND_CLIPPED_TEXT = """() => [...document.querySelectorAll("td, text, b, dd")]
  .filter((element) => element.getClientRects().length)
  .map((element) => [element.textContent, element.getBoundingClientRect()])
  .filter(([, { left, right }]) => left < 0 || right > 360)
  .map(([text]) => text)"""


@pytest.mark.parametrize(
    ("operation", "fields"),
    [
        ("trace", {"thresholds": [0.6, 0.8, 0.9000000000000001, 1, _TABLE]}),
        ("gate", {"threshold": _TABLE, "baseline_threshold": 0.5, "policy": _POLICY}),
        (
            "compare",
            {"baseline_records": _BASELINE_RECORDS, "baseline_threshold": 0.5, "threshold": _TABLE},
        ),
        ("verify", {"claim": json.loads((ROOT / "examples" / "claim.json").read_text())}),
        ("curve", {"error_rates": [0.1], "coverages": [0.5]}),
        ("curve", {"records": _REVERSAL_RECORDS}),
        ("certify", {"max_error_rate": 0.7, "per_group": True}),
    ],
)
def test_renders_report_with_long_names_unclipped_on_mobile(page, operation, fields):
    result = getattr(thresholdtrace, operation)(**{"records": _LONG_NAME_RECORDS} | fields)
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(thresholdtrace.report(result, "html"))
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(_FIND_CLIPPED_TEXT) == []


def test_asks_for_baseline_file_when_gating_new_version(workbench, page):
    workbench.load_example()
    workbench.open_tab("Gate")
    workbench.fill_fields(POLICY_FIELDS)
    workbench.get_field("This is a new version too").check()
    workbench.run_operation()
    workbench.expect_error("Results of the version in use", "choose the file")
    expect(page.locator("iframe")).to_have_count(0)
