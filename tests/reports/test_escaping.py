"""Ids, groups, columns and file names are rendered as literal text in every format."""

import csv
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import thresholdtrace

UNSAFE_NAMES = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "</details></title>]]><!--",
    "a|b \\| c\\",
    "`` `x` **bold** _it_ ~~no~~ $x$ &amp; :smile:",
    "[link](https://example.com) ![i](x) <https://example.com>",
    "www.example.com me@example.com",
    "@octocat #123 GH-4 !5 ~bug a1b2c3d",
    "one\n\n# two\r\n- three\u2028",
    "\x1b[2J\x9b31m\x07\x00",
    "\u202egnp.exe\u2066\uffff",
    "{{ 7 * 7 }}",
]
CONTROL_CHARACTER = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
)
GITHUB_MARKUP = re.compile(r"@\w|#\d|GH-\d|!\d|~\w|https?://|www\.|:smile:|\$|a1b2c3d")
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])

name_strategy = st.lists(
    st.sampled_from([*"\\`|*_<>[]()!&#@\"'.:; \nx1", *UNSAFE_NAMES]), max_size=3
).map("".join)


def render_reports(name, output_format):
    """Yield a report for each operation, with `name` in every user-controlled string."""
    name = f"x{name}x"
    columns = {
        "id": ["a", "b", name],
        "score": [0.9, 0.9, 0.1],
        "correct": [True, False, True],
        name: [name] * 3,
    }
    policy = {"min_coverage": 0.9, "max_error_rate": 0.1, "observed_only": True, "per_group": True}
    transition = {
        "before": {"threshold": 0},
        "after": {"threshold": 0.5},
        "kept": {"ids": [name] * 2},
    }
    for operation, fields in {
        "gate": {"threshold": 0.5, "baseline_threshold": 0, "policy": policy},
        "verify": {"claim": {"transitions": [transition]}},
        "trace": {"thresholds": [0, {name: 0.5, "y" + name: 1}, 0]},
        "compare": {"baseline_wrong": "correct", "baseline_threshold": 0, "threshold": {name: 0.5}},
        "certify": {"max_error_rate": 0.99, "per_group": True},
        "curve": {"error_rates": [0.5]},
    }.items():
        result = getattr(thresholdtrace, operation)(columns, group=name, **fields)
        if output_format != "junit" or "verdict" in result:
            yield thresholdtrace.report(result, output_format)


class ParsedPage(HTMLParser):
    """Collects a page's tags with attribute names, its text, and its text outside <code>."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text, self.text_outside_code, self.in_code = [], "", "", False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.in_code = tag == "code"
        if not self.in_code:
            self.elements.append((tag, *dict(attributes)))

    def handle_endtag(self, tag):
        self.in_code = False

    def handle_data(self, data):
        self.text += data
        self.text_outside_code += " " if self.in_code else data


def parse_reports(name, output_format):
    return [
        ParsedPage(MARKDOWN.render(text) if output_format == "markdown" else text)
        for text in render_reports(name, output_format)
    ]


def add_unsafe_examples(test):
    for name in UNSAFE_NAMES:
        test = example(name=f" {name} ")(test)
    return given(name=name_strategy)(test)


@pytest.mark.parametrize("output_format", ["markdown", "html"])
@add_unsafe_examples
def test_renders_name_literally_without_adding_elements(output_format, name):
    unsafe_pages, plain_pages = parse_reports(name, output_format), parse_reports("", output_format)
    assert [page.elements for page in unsafe_pages] == [page.elements for page in plain_pages]
    assert not any(CONTROL_CHARACTER.search(page.text) for page in unsafe_pages)
    if name.isprintable() and len(name) < 75:
        assert unsafe_pages[0].text.count(f"x{name}x") == plain_pages[0].text.count("xx")


@pytest.mark.parametrize("name", UNSAFE_NAMES)
def test_suppresses_mentions_references_and_links_in_markdown(name):
    assert not any(
        GITHUB_MARKUP.search(page.text_outside_code)
        for page in parse_reports(f" {name} ", "markdown")
    )


@pytest.mark.parametrize("name", UNSAFE_NAMES)
def test_escapes_control_characters_in_text_and_junit(name):
    for text in render_reports(name, "text"):
        assert not CONTROL_CHARACTER.search(text)
        assert "\n# two" not in text
    for xml in render_reports(name, "junit"):
        assert not CONTROL_CHARACTER.search("".join(ElementTree.fromstring(xml).itertext()))


def test_shows_escape_sequences_and_preserves_non_ascii_letters():
    assert "xa\\n\\x1b\\u202eşğ日本x" in next(render_reports("a\n\x1b\u202eşğ日本", "text"))


@pytest.mark.parametrize("name", ["a\u3000b", "\U0001faea", "👩\u200d🔬", "1\u202f000"])
def test_preserves_safe_unicode_characters(name):
    assert name in next(render_reports(name, "text"))


def test_escapes_formula_like_ids_in_csv():
    ids = ["=1+1", "+1", "-x", "@a", "\t=1", " =1", 'a,"b"\n', -7]
    records = [{"id": record_id, "score": 0, "correct": True} for record_id in ids]
    text = thresholdtrace.report(thresholdtrace.trace(records, [0, 1]), "csv")
    cells = [row["id"] for row in csv.DictReader(io.StringIO(text, newline=""))]
    assert cells == ["'=1+1", "'+1", "'-x", "'@a", "'\t=1", "' =1", 'a,"b"\n', "-7"]


def test_generates_unique_junit_names_for_similar_groups():
    groups = [
        "a\n",
        "a\\n",
        "(no group)",
        None,
        "\x00" * 255 + "a",
        "\x00" * 128 + "a" + "\x00" * 127,
    ]
    records = [
        {"score": 1, "correct": True} | ({"group": group} if group else {}) for group in groups
    ]
    policy = {"min_coverage": 0.5, "max_error_rate": 0.5, "per_group": True}
    result = thresholdtrace.gate(records, threshold=0, policy=policy)
    cases = ElementTree.fromstring(thresholdtrace.report(result, "junit")).iter("testcase")
    assert len({case.get("name") for case in cases}) == len(result["checks"]) == 14
