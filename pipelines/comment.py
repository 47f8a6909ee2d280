"""Keeps one comment on a pull or merge request up to date: `comment.py github|gitlab REPORT.md`.

It needs only the standard library. It never fails the job, so that it cannot change the verdict.
"""

import hashlib
import json
import os
import sys
import time
from collections.abc import Iterator
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

_MAX_CHARACTERS = 65_536

_MAX_ATTEMPTS = 3
_MAX_DELAY_SECONDS = 60
_MAX_PAGES = 100
_FALLBACK_REPORT = "### ERROR: Nothing was judged. The job's log says why.\n"


class Thread(NamedTuple):
    """The comments of a pull or merge request, in one platform's API."""

    api_url: str
    list_path: str
    item_path: str
    """The path of one comment, without its id."""
    update_method: str
    author_field: str
    key: str
    """Distinguishes this job's comment from those of other gates on the same request."""

    def send(self, method: str, path: str, body: str | None = None) -> tuple[Any, bool]:
        """Return the response's JSON, and whether there is a next page."""
        data = None if body is None else json.dumps({"body": body}).encode()
        headers = {"Content-Type": "application/json", "User-Agent": "thresholdtrace"}
        request = Request(self.api_url + path, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {get_token()}")
        with urlopen(request, timeout=30) as response:
            return json.load(response), 'rel="next"' in response.headers.get("Link", "")


def get_github_thread() -> Thread | None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if "pull_request" not in event:
        return None
    issues_path = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    list_path = f"{issues_path}/{event['pull_request']['number']}/comments"
    key, api_url = os.environ["COMMENT_KEY"], os.environ["GITHUB_API_URL"]
    return Thread(api_url, list_path, f"{issues_path}/comments", "PATCH", "user", key)


def get_gitlab_thread() -> Thread | None:
    if not get_token():
        return None
    project, number = (os.environ[f"CI_MERGE_REQUEST_{name}"] for name in ("PROJECT_ID", "IID"))
    notes_path = f"/projects/{project}/merge_requests/{number}/notes"
    key = os.environ["CI_JOB_NAME"]
    return Thread(os.environ["CI_API_V4_URL"], notes_path, notes_path, "PUT", "author", key)


def get_token() -> str:
    return os.environ.get("GATE_COMMENT_TOKEN", "").strip()


def post_comment(thread: Thread, report: str) -> None:
    """Post `report`. Each attempt lists the comments, since a failed write may have applied."""
    marker = f"<!-- thresholdtrace {hashlib.sha256(os.fsencode(thread.key)).hexdigest()[:12]} -->"
    body = f"{marker}\n{report}"
    if len(body) > _MAX_CHARACTERS:
        body = body[: body.rindex("\n", 0, _MAX_CHARACTERS - 50)] + "\n\nThe rest did not fit."
    for attempt in count(1):
        try:
            comments = list_own_comments(thread)
            matches = (comment for comment in comments if comment["body"].startswith(marker))
            if comment := next(matches, None):
                thread.send(thread.update_method, f"{thread.item_path}/{comment['id']}", body)
            else:
                thread.send("POST", thread.list_path, body)
            return
        except (OSError, HTTPException) as error:
            if attempt == _MAX_ATTEMPTS or (seconds := get_retry_delay(error, attempt)) is None:
                raise
            time.sleep(seconds)


def list_own_comments(thread: Thread) -> Iterator[Any]:
    """Yield this token's comments. Anyone could copy the marker, and then edit the report."""
    try:
        user_id = thread.send("GET", "/user")[0]["id"]
    except HTTPError as error:
        if error.code != 403 or is_rate_limit(error):
            raise
        user_id = None  # a workflow token has no user, and writes as a bot
    for page in range(1, _MAX_PAGES + 1):
        comments, has_next_page = thread.send("GET", f"{thread.list_path}?per_page=100&page={page}")
        for comment in comments:
            author = comment[thread.author_field] or {}
            if author.get("id") == user_id if user_id else author.get("type") == "Bot":
                yield comment
        if not has_next_page:
            return


def is_rate_limit(error: HTTPError) -> bool:
    is_exhausted = error.headers.get("X-RateLimit-Remaining") == "0"
    return error.code == 429 or is_exhausted or "Retry-After" in error.headers


def get_retry_delay(error: Exception, attempt: int) -> float | None:
    """Return the delay in seconds, or None if a retry would fail or wait too long."""
    if not isinstance(error, HTTPError):
        return attempt - 1
    if is_rate_limit(error):
        seconds = error.headers.get("Retry-After", "")
        return int(seconds) if seconds.isdigit() and int(seconds) <= _MAX_DELAY_SECONDS else None
    return attempt - 1 if error.code >= 500 or error.code == 404 else None  # 404: just deleted


def describe_error(error: Exception) -> str:
    """Describe `error` without its message, which could contain untrusted text or the token."""
    if not isinstance(error, HTTPError):
        return f"the API gave no valid response ({type(error).__name__})."
    if is_rate_limit(error):
        return "the API's rate limit was reached."
    if error.code in (401, 403, 404):
        return (
            f"the token may not write it (HTTP {error.code}). A fork's token never may; otherwise "
            "it needs pull-requests: write on GitHub, or the scope api on GitLab."
        )
    return f"the API returned HTTP {error.code}."


def main(platform: str, report_path: str) -> None:
    try:
        if thread := {"github": get_github_thread, "gitlab": get_gitlab_thread}[platform]():
            path = Path(report_path)
            post_comment(thread, path.read_text() if path.exists() else _FALLBACK_REPORT)
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        prefix = "::warning::" if platform == "github" else ""
        print(f"{prefix}The report was not posted as a comment: {describe_error(error)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
