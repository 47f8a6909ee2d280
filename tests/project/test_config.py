"""The project file and `check`, with no git."""

import json
import re
import shutil
from xml.etree import ElementTree

import jsonschema
import pytest
import yaml

from tests.support.cases import EXAMPLES, collect_errors
from tests.support.repositories import (
    BAD,
    CONFIG,
    LAX_POLICY,
    PROJECT,
    build_app_config,
    build_results_csv,
    write,
)
from tests.support.serving import ROOT
from thresholdtrace import __version__, certify, check, gate, report
from thresholdtrace.cli.main import main
from thresholdtrace.project.editor_schema import build_editor_schema
from thresholdtrace.reports import FORMATS
from thresholdtrace.reports.renderers.markdown import MAX_BYTES

SAVED = ROOT / "tests" / "saved"
LAX = "policy: {min_coverage: 0, max_error_rate: 0.99}"
MIXED = f"""\
defaults: {{records: eval/results.csv, policy: gate/policy.yaml}}
gates:
  good: {{threshold: 0.9}}
  thin: {{threshold: 0.9, policy: {{min_coverage: 0.1, max_error_rate: 0.0101}}}}
  bad: {{threshold: {BAD}}}
  broken: {{threshold: 0.9, score: nothing}}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write(tmp_path, PROJECT)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_main(capfd):
    return lambda *arguments: (main(list(arguments)), *capfd.readouterr())


def check_single_gate(config=CONFIG, **files):
    write(".", {"thresholdtrace.yaml": config} | files)
    (result,) = check()["gates"]
    return result


def check_reference(reference, content):
    config = CONFIG.replace("app.yaml#/bot/threshold", reference)
    return check_single_gate(config, **{reference.partition("#")[0]: content})


def join_error_details(result):
    assert (result["verdict"], result["passed"]) == ("error", False)
    return "\n".join(error["detail"] for error in result["errors"])


def test_returns_gate_result_with_name():
    result = check_single_gate(CONFIG + "    baseline_threshold: 0.9\n    rule: '>'\n")
    gate_result = gate(
        "eval/results.csv", 0.8, "gate/policy.yaml", baseline_threshold=0.9, rule=">"
    )
    assert result == gate_result | {"name": "bot", "change": None, "not_applied": []}


def test_resolves_paths_relative_to_project_file(tmp_path, monkeypatch):
    monkeypatch.chdir("gate")
    assert check(config=tmp_path / "thresholdtrace.yaml")["passed"]
    assert check(config="../thresholdtrace.yaml")["version"] == __version__


@pytest.mark.parametrize("records", ["parts", "[parts/a.csv, parts/b.csv]"])
def test_reads_multiple_files_and_directories(records):
    header, *rows = build_results_csv().splitlines(keepends=True)
    parts = {"a.csv": rows[:4], "b.csv": rows[4:], ".hidden": ["?"]}
    write("parts", {name: header + "".join(lines) for name, lines in parts.items()})
    single_file_result, result = (
        check_single_gate(),
        check_single_gate(CONFIG.replace("eval/results.csv", records)),
    )
    assert result["source"]["files"] == ["a.csv", "b.csv"]
    assert result["dataset"] == single_file_result["dataset"]


def test_overrides_or_removes_default():
    defaults = "defaults:\n  wrong: correct\n  where: group=en\n  policy: missing.yaml\n"
    fields = f"records: eval, threshold: 0.9, correct: decoy, where: null, {LAX}"
    result = check_single_gate(f"{defaults}gates:\n  bot: {{{fields}}}")
    assert (result["selection"]["count"], result["selection"]["wrong"]) == (4000, 0)


@pytest.mark.parametrize("where", ["group=no", "[group=no]", "{group: no}"])
def test_accepts_where_as_string_list_or_mapping(where):
    assert check_single_gate(CONFIG + f"    where: {where}\n")["dataset"]["records"] == 6000


def test_shares_fields_through_merge_keys():
    first = f"a: &a {{records: eval, threshold: 0.9, {LAX}}}"
    write(".", {"thresholdtrace.yaml": f"gates:\n  {first}\n  b: {{threshold: 0.5, <<: *a}}"})
    assert [result["selection"]["threshold"] for result in check()["gates"]] == [0.9, 0.5]


TABLE = {"default": 0.9, "no": None}


@pytest.mark.parametrize(
    ("reference", "content", "threshold"),
    [
        ("t.txt", "0.9\n", 0.9),
        ("t.yaml#/t", "t: 9e-1\nother: !Ref it", 0.9),
        ("t.yaml#/t", "t: {default: 0.9, no: off}", TABLE),
        ("t.yaml#/no/1/a~1b~0=", "no: [0, {a/b~=: 0.9}]", 0.9),
        ("t.yaml#/t", "x: &x 0.9\nt: *x", 0.9),
        ("t.yaml#/m/t", "a: &a {t: 0.9}\nb: &b {t: 0.1}\nm: {<<: [*a, *b]}", 0.9),
        ("t.yaml#/m/t", "a: &a {t: 0.1}\nm: {t: 0.9, <<: *a}", 0.9),
        ("t.yaml#/t", "a: &a {default: 0.9, no: 0.1}\nt: {<<: *a, no: null}", TABLE),
        ("t.yaml#/m/t", "m: &m {<<: *m, t: 0.9}", 0.9),
        ("t.yaml#/m/t", "m: {<<: {t: 0.1}, '<<': 1, t: 0.9}", 0.9),
        ("t.json#/a/0", json.dumps({"a": [TABLE]}), TABLE),
        ("t.toml#/tool/t", "[tool]\nt = 0.9", 0.9),
        ("t.toml#/t", "[t]\ndefault = 0.9\nno = 'off'", TABLE),
    ],
)
def test_resolves_pointer_like_standard_parsers(reference, content, threshold):
    assert check_reference(reference, content)["selection"]["threshold"] == threshold


def test_resolves_nested_merge_keys_without_exponential_growth():
    levels = (f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}, *a{n}]}}" for n in range(60))
    assert check_reference("t.yaml#/a60/t", "\n".join(["a0: &a0 {t: 0.9}", *levels]))["passed"]


@pytest.mark.parametrize(
    ("reference", "content", "expected_message"),
    [
        (
            "t.yaml#/a/t",
            "x: 1\na: {u: 0.9}",
            't.yaml:2: a: The pointer finds no "t" here. It has "u"',
        ),
        ("t.yaml#/a/01", "a: [0.9, 0.9]", 'finds no "01"'),
        ("t.yaml#t", "t: 0.9", "thresholdtrace.yaml:6: gates.bot.threshold: Expected FILE#POINTER"),
        ("t.yaml#/t", "t: 0.9\nt: 0.1", "t.yaml:2: t: This key is given twice"),
        ("t.yaml#/t", "t:\n  en: 0.9\n  no:", "t.yaml:3: t.no: Expected a finite number"),
        ("t.yaml#/t", "t:", "got null"),
        ("t.yaml#/t", "t: off", 'got "off"'),
        ("t.yaml#/t", "t: ${THRESHOLD}", "Expected a finite number"),
        ("t.yaml#/t", "t: 070", "octal"),
        ("t.yaml#/t", "t: !env 0.9", 'the tag "!env"'),
        ("t.yaml#/t", "t: 0.9\n!!binary dA==: 0.1", "binary"),
        ("t.yaml#/t", "<<: {t: 0.9}\n<<: {t: 0.1}", "Expected one <<"),
        ("t.yaml#/t", "!!str <<: {t: 0.9}", 'finds no "t"'),
        ("t.yaml#/t", "t: 0.9\n---\nt: 0.1", "line 2"),
        ("t.yaml#/t", "t: {en: 0.9}", "t.yaml:1: t: "),
        ("t.yaml#/t", b"\xff\x00\x01", "Expected one YAML or JSON document"),
        ("t.json#/t", '{"t": 0.9, "t": 0.1}', "given twice"),
        ("t.json#/t", "t: 0.9", "Expected JSON"),
        ("t.json#/t", '{"t": NaN}', "got NaN"),
        ("t.toml#/t", "t = 0.9\nt = 0.1", "Expected TOML"),
        ("t.toml#/t", "t = 1979-05-27", "Expected a finite number"),
        ("t.yaml#/t", None, 'thresholdtrace.yaml:6: gates.bot.threshold: Cannot read "t.yaml"'),
    ],
)
def test_rejects_missing_or_ambiguous_pointer_target(reference, content, expected_message):
    assert expected_message in join_error_details(check_reference(reference, content))


def test_reports_every_gate_error_with_line_number():
    result = check_single_gate(
        CONFIG + "    scor: x\n    rule: at least\n    where:\n    no_header: 0,5\n"
    )
    locations = [
        re.match(r"(\S+): (\S+): ", line).groups()
        for line in join_error_details(result).splitlines()
    ]
    keys = ["scor", "rule", "where", "no_header"]
    assert locations == [
        (f"thresholdtrace.yaml:{line}", f"gates.bot.{key}") for line, key in enumerate(keys, 7)
    ]
    assert result["errors"][1]["pointer"] == "#/gates/bot/rule"


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"gate/policy.yaml": "min_coverage: 0.2\nmax_error_rate: 5"}, "gate/policy.yaml:2: max_"),
        ({"gate/policy.yaml": None}, "thresholdtrace.yaml:2: defaults.policy: Cannot read"),
        ({"gate/policy.yaml": LAX_POLICY + "fingerprint: sha256:" + "0" * 64}, "policy.yaml:3: "),
        ({"eval/results.csv": "conf,correct\n0.9,1\n"}, 'score: "conf"'),
        ({"eval/results.csv": "score,correct\n0.9,perhaps\n"}, "perhaps"),
        ({"thresholdtrace.yaml": "gates:\n  bot: {threshold: 1}"}, ":2: gates.bot.records: Requi"),
        ({"thresholdtrace.yaml": "gates:\n  bot: 0.9"}, ":2: gates.bot: Expected a mapping"),
        (
            {"thresholdtrace.yaml": CONFIG + "    records: eval\n"},
            ":7: gates.bot.records: This key",
        ),
        ({"thresholdtrace.yaml": CONFIG + "    unmatched: drop\n"}, 'Use unmatched: "unanswered"'),
    ],
)
def test_names_file_that_contains_error(files, expected_message):
    assert expected_message in join_error_details(check_single_gate(**files))


@pytest.mark.parametrize(
    ("config", "expected_message"),
    [
        (None, 'There is no project file "thresholdtrace.yaml". Write one, or give --config.'),
        ("", "this is empty"),
        ("gates: {}", "has no gates"),
        ("defaults: {}", "has no gates"),
        ("gates: [a]", "thresholdtrace.yaml:1: gates: Expected a mapping"),
        ("gates:\n  a: {\n", "parsing failed at line 3"),
        (CONFIG + "gate: {}", 'thresholdtrace: thresholdtrace.yaml:7: gate: Unknown field "gate"'),
        (
            CONFIG + "  bot: {}",
            "thresholdtrace: thresholdtrace.yaml:7: gates.bot: This key is given",
        ),
        (CONFIG + '  "a\\e[0m": {}', "gates.a\\u001b[0m: Expected a gate's name"),
        (CONFIG.replace("policy:", "polcy:"), "thresholdtrace.yaml:2: defaults.polcy: Unknown"),
    ],
)
def test_rejects_project_file_without_valid_gates(run_main, config, expected_message):
    write(".", {"thresholdtrace.yaml": config})
    exit_code, stdout, stderr = run_main("check")
    assert (exit_code, stdout) == (2, "")
    assert expected_message in stderr


def test_rejects_unknown_names_and_accept_without_base():
    assert 'There are: "bot"' in collect_errors(check, ["bott"])["#/names"]
    assert "Give base" in collect_errors(check, accept="bot")["#/accept"]
    assert list(collect_errors(check, config=3, base=False)) == ["#/config", "#/base"]


@pytest.mark.parametrize(
    ("names", "expected_exit_code", "verdict"),
    [
        (["good"], 0, "pass"),
        (["good", "thin"], 3, "inconclusive"),
        (["good", "thin", "bad"], 1, "fail"),
        ([], 2, "error"),
    ],
)
def test_returns_most_severe_verdict(run_main, names, expected_exit_code, verdict):
    write(".", {"thresholdtrace.yaml": MIXED})
    exit_code, stdout, stderr = run_main("check", *names, "--format", "json")
    result = json.loads(stdout)
    assert exit_code == expected_exit_code
    assert (result["verdict"], result["passed"]) == (verdict, exit_code == 0)
    assert result == check(names)
    assert ("nothing" in stderr) == (exit_code == 2)


def test_reports_every_gate_and_details_blocked_gates(run_main):
    write(".", {"thresholdtrace.yaml": MIXED})
    report_flags = [
        f"--report=new/directory/all{output_format.extension}" for output_format in FORMATS.values()
    ]
    _, stdout, _ = run_main("check", *report_flags)

    assert stdout.startswith("ERROR: 1 of 4 gates has bad input: broken\n")
    lines = re.findall(r"(?m)^(\w+)  +(pass|fail|inconclusive|bad input)\b", stdout)
    assert lines == [
        ("broken", "bad input"),
        ("bad", "fail"),
        ("thin", "inconclusive"),
        ("good", "pass"),
    ]
    assert re.findall(r"(?m)^(\w+): (?:Threshold|bad input)", stdout) == ["broken", "bad", "thin"]
    assert "max_error_increase was not applied to good, bad" in stdout
    cases = ElementTree.parse("new/directory/all.xml").iter("testcase")
    failed = [case.get("name") for case in cases if case.find("failure") is not None]
    assert failed == ["thin: max_error_rate", "bad: max_error_rate", "broken: input"]
    for name, output_format in FORMATS.items():
        with open(f"new/directory/all{output_format.extension}", newline="") as file:  # noqa: PTH123
            assert report("new/directory/all.json", name) == file.read()


def test_uses_gate_position_as_csv_step():
    write(
        ".", {"thresholdtrace.yaml": MIXED + "  moved: {threshold: 0.9, baseline_threshold: 0.8}"}
    )
    assert report(check(), "csv").splitlines()[1:3] == [
        "5,removed,en2,correct",
        "5,removed,en3,wrong",
    ]


def test_reports_notices_of_passing_gate():
    write(".", {"app.yaml": build_app_config("{default: 0.9, fi: null}")})
    assert "notice: bot: absent_group" in report(check())


@pytest.mark.parametrize("corruption", [{"checks": 3}, {"request": {}}, {"verdict": "fine"}])
def test_rejects_corrupt_saved_result(corruption):
    result = check()
    result["gates"][0] |= corruption
    assert "Expected a complete result" in collect_errors(report, result)["#/result"]


def test_limits_and_escapes_markdown_for_many_blocked_gates():
    write(".", {"thresholdtrace.yaml": MIXED})
    result = check()
    markup = "@all <b>|" + "`" * 50
    _, _, bad, broken = result["gates"]
    broken["errors"] = [broken["errors"][0] | {"detail": "`𝒳 " * 5000}] * 20  # noqa: RUF001
    result["errors"] = broken["errors"]
    result["gates"] = [
        gate_result | {"name": f"{markup}{n}"} for gate_result in (bad, broken) for n in range(300)
    ]
    text = report(result, "markdown")
    assert len(text.encode()) < MAX_BYTES
    assert "of 600 gates, the worst first" in text
    assert not re.search(r"(?<!`)@all", text)
    assert "<b>|" not in report(result, "html")


@pytest.mark.parametrize("path", ["eval/results.csv", "app.json"])
def test_rejects_report_path_that_gate_reads(run_main, path):
    write(".", {"thresholdtrace.yaml": CONFIG.replace("app.yaml#/bot/threshold", "app.json")})
    exit_code, _, stderr = run_main("check", "--report", path)
    assert (exit_code, "is an input" in stderr) == (2, True)


def test_applies_gate_records_and_options_to_other_commands(run_main):
    config = "gates:\n  bot: {records: ../eval, where: group=en, wrong: correct, rule: <=}"
    write(".", {"gate/other.yaml": config})
    arguments = "certify", "--config=gate/other.yaml", "--max-error-rate=0.6", "--format=json"

    def compute_expected(**options):
        return certify("eval", 0.6, where="group=en", rule="<=", **options)

    assert json.loads(run_main(*arguments, "--gate=bot")[1]) == compute_expected(wrong="correct")
    overridden = json.loads(run_main(*arguments, "--gate=bot", "--correct=decoy")[1])
    assert overridden == compute_expected(correct="decoy")
    assert '--gate: No gate is called "b"' in run_main(*arguments, "--gate=b")[2]
    assert "Give --gate" in run_main(*arguments, "eval")[2]


def test_opens_version_0_2_project_file():
    shutil.copytree(SAVED, "saved")
    gates = check(config="saved/thresholdtrace-0.2.yaml")["gates"]
    thresholds = {result["name"]: result["selection"]["threshold"] for result in gates}
    assert thresholds == {"number": 0.8, "by language": {"default": 0.8, "no": 0.9, "fi": None}}
    assert "by language" in report("saved/check-0.2.json")


def test_editor_schema_file_is_up_to_date():
    """`make openapi` writes it."""
    assert (ROOT / "schemas" / "thresholdtrace.schema.json").read_text() == build_editor_schema()


def test_editor_schema_accepts_valid_files_and_rejects_typos():
    schema = json.loads(build_editor_schema())
    jsonschema.Draft7Validator.check_schema(schema)
    is_valid = jsonschema.Draft7Validator(schema).is_valid
    example = (EXAMPLES / "project" / "thresholdtrace.yaml").read_text()
    assert all(is_valid(yaml.safe_load(text)) for text in (CONFIG, MIXED, example))
    fields = {"threshold": {"fi": "off"}, "where": {"a": 1}, "records": ["a"], "group": None}
    assert is_valid({"gates": {"a": fields}})
    for invalid_fields in (
        {"scor": "a"},
        {"rule": "="},
        {"policy": {"min_coverage": 1}},
        {"threshold": []},
    ):
        assert not is_valid({"gates": {"a": invalid_fields}})
