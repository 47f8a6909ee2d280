"""Files saved by a release load in all later ones. Add cases, but never change existing ones."""

import json

import pytest

from tests.support.serving import ROOT
from thresholdtrace import gate, report, verify

SAVED = ROOT / "tests" / "saved"
RECORDS = SAVED / "records-0.2.csv"


def test_verifies_saved_trace_with_table_and_clusters():
    result = verify(RECORDS, SAVED / "trace-0.2.json", tolerance=0, cluster="cluster")
    assert result["passed"] and result["checked"] > 100


@pytest.mark.parametrize("table", ["thresholds-0.2.yaml", "thresholds-0.2.json"])
def test_loads_saved_table_and_policy_with_pinned_fingerprint(table):
    policy = SAVED / "policy-0.2.yaml"
    result = gate(RECORDS, SAVED / table, policy, baseline_threshold=0.8, cluster="cluster")
    saved = json.loads((SAVED / "gate-0.2.json").read_text())
    assert result["selection"]["threshold"] == {"default": 0.8, "no": 0.9, "tr": 0.6, "fi": None}
    assert result["policy"].items() >= saved["policy"].items()


@pytest.mark.parametrize("name", ["trace-0.1", "trace-0.2", "gate-0.2"])
@pytest.mark.parametrize("output_format", ["text", "markdown", "html"])
def test_renders_saved_result(name, output_format):
    fingerprint = json.loads((SAVED / f"{name}.json").read_text())["dataset"]["fingerprint"]
    assert fingerprint in report(SAVED / f"{name}.json", output_format)
