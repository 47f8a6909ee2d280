"""pipelines/comment.py keeps one comment up to date, and never fails the job."""

import json
import subprocess
import sys

import pytest

from tests.support.fake_comment_api import OTHER_USER, serve_comment_api
from tests.support.serving import ROOT


@pytest.fixture
def api():
    with serve_comment_api() as api:
        yield api


@pytest.fixture
def post_report(api, tmp_path):
    """Return a function that runs the script and returns its standard output."""

    def post_report(report, platform="github", token="bot", key="gate", event="pull_request"):
        (tmp_path / "event").write_text(json.dumps({event: {"number": 7}}))
        if report is not None:
            (tmp_path / "report").write_text(report)
        variables = {"GITHUB_EVENT_PATH": "event", "GATE_COMMENT_TOKEN": token, "COMMENT_KEY": key}
        process = subprocess.run(
            [sys.executable, "-I", "-S", ROOT / "pipelines" / "comment.py", platform, "report"],
            cwd=tmp_path,
            env=api.variables | variables,
            capture_output=True,
            text=True,
        )
        assert (process.returncode, process.stderr) == (0, "")
        return process.stdout

    return post_report


@pytest.mark.parametrize(
    ("platform", "token"), [("github", "bot"), ("github", "user"), ("gitlab", "user")]
)
def test_updates_comment_on_any_page(api, post_report, platform, token):
    for _ in range(230):
        api.add_comment(OTHER_USER, "Looks good")
    assert post_report("❌ first", platform, token) == ""
    api.add_comment(OTHER_USER, "Please fix it")
    assert post_report("✅ second", platform, token) == ""
    assert api.list_bodies() == ["✅ second"]


@pytest.mark.parametrize("token", ["bot", "user"])
def test_ignores_marker_in_another_users_comment(api, post_report, token):
    post_report("first", token=token)
    copied_body = api.comments.pop()["body"]
    api.add_comment(OTHER_USER, copied_body)
    post_report("second", token=token)
    assert (api.comments[0]["body"], api.list_bodies()) == (copied_body, ["second"])


def test_keeps_one_comment_per_key(api, post_report):
    for report, key in ("a1", "a --> b"), ("b1", "b"), ("a2", "a --> b"):
        post_report(report, key=key)
    assert api.list_bodies() == ["a2", "b1"]


def test_truncates_long_report(api, post_report):
    post_report("A line\n" * 10_000)
    assert api.list_bodies()[0].endswith("A line\n\nThe rest did not fit.")


def test_replaces_passing_comment_when_report_is_missing(api, post_report, tmp_path):
    post_report("PASS", "gitlab", "user")
    (tmp_path / "report").unlink()
    post_report(None, "gitlab", "user")
    assert [text[:10] for text in api.list_bodies()] == ["### ERROR:"]


@pytest.mark.parametrize(
    "response",
    [
        ("POST", 502, {}),
        ("GET", 503, {}),
        ("POST", 403, {"Retry-After": "0"}),
        ("GET", 429, {"Retry-After": "0"}),
    ],
    ids=str,
)
def test_retries_transient_error_without_duplicate_comment(api, post_report, response):
    api.injected_responses.append(response)
    assert (post_report("report"), api.list_bodies(), api.injected_responses) == (
        "",
        ["report"],
        [],
    )


@pytest.mark.parametrize(
    ("token", "responses", "expected_message"),
    [
        ("fork", [], "may not write it (HTTP 403)"),
        ("expired", [], "(HTTP 401)"),
        ("bad\nsecret", [], "no valid response (ValueError)"),
        ("bot", [("POST", 403, {"X-RateLimit-Remaining": "0"})], "rate limit"),
        ("bot", [("POST", 429, {"Retry-After": "3600"})], "rate limit"),
        ("bot", [("POST", 422, {})], "HTTP 422"),
        ("bot", [("GET", 500, {})] * 3, "HTTP 500"),
        ("bot", [("GET", 200, {})], "no valid response"),
    ],
)
def test_prints_one_warning_on_api_error(api, post_report, token, responses, expected_message):
    api.injected_responses += responses
    (warning,) = post_report("report", token=token).splitlines()
    assert (
        warning.startswith("::warning::")
        and expected_message in warning
        and "secret" not in warning
    )
    assert api.comments == []


def test_omits_token_on_redirect(api, post_report):
    with serve_comment_api() as other_api:
        api.injected_responses.append(
            ("GET", 302, {"Location": other_api.variables["GITHUB_API_URL"] + "/user"})
        )
        post_report("report")
    assert other_api.calls == [("GET", "/user", None)]


def test_sends_nothing_without_pull_request_or_gitlab_token(api, post_report):
    assert post_report("report", event="push") + post_report("report", "gitlab", token="") == ""
    assert api.calls == []
