"""Small records written by hand, and ways to call the product on them."""

import json
import re
import subprocess

import pytest

from tests.support.serving import COMMAND, ROOT
from thresholdtrace import InvalidInput

EXAMPLES = ROOT / "examples"
EXAMPLE_FILE = EXAMPLES / "k1-k8.csv"
EXAMPLE_RECORDS = json.loads((EXAMPLES / "trace.json").read_text())["records"]


def parse_records(text, **common):
    """`A(.9,1) B(-,0)`: id, score and label, with - for null."""
    return [
        {
            "id": name,
            "score": None if score == "-" else float(score),
            "correct": None if label == "-" else label == "1",
            **common,
        }
        for name, score, label in re.findall(r"(\w+)\((.*?),(.*?)\)", text)
    ]


def build_repeated_records(score, correct=0, wrong=0, unlabelled=0, **common):
    counts = {True: correct, False: wrong, None: unlabelled}
    return [{"score": score, "correct": c, "repeats": n, **common} for c, n in counts.items() if n]


def collect_errors(operation, *arguments, **options):
    """Return the errors of a Python call, as details by pointer."""
    with pytest.raises(InvalidInput) as caught:
        operation(*arguments, **options)
    details = {}
    for error in caught.value.errors:
        details.setdefault(error["pointer"], error["detail"])
    return details


def get_notice_codes(result):
    return [notice["code"] for notice in result["notices"]]


def run_command_line(*arguments, stdin=b""):
    done = subprocess.run([*COMMAND, *map(str, arguments)], input=stdin, capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()
