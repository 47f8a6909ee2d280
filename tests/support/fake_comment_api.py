"""A loopback fake of the GitHub and GitLab comment APIs, based on their documentation."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

BOT, USER, OTHER_USER = (
    {"id": 1, "type": "Bot"},
    {"id": 2, "type": "User"},
    {"id": 3, "type": "User"},
)
TOKENS = {"Bearer bot": BOT, "Bearer fork": BOT, "Bearer user": USER}

_LIST_PATTERN = r"/repos/org/app/issues/7/comments|/projects/1/merge_requests/7/notes"
_UPDATE_PATTERN = (
    r"(?:PATCH /repos/org/app/issues/comments|PUT /projects/1/merge_requests/7/notes)/(\d+)"
)
_FORBIDDEN = 403, {"message": "Resource not accessible by integration"}, {}


class FakeCommentApi:
    def __init__(self, url):
        self.comments, self.calls = [], []
        self.injected_responses = []
        """A queue of (method, status, headers). With a 5xx, the request still takes effect."""
        self.variables = {
            "GITHUB_API_URL": url,
            "GITHUB_REPOSITORY": "org/app",
            "CI_API_V4_URL": url,
            "CI_JOB_NAME": "gate",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_PROJECT_ID": "1",
        }

    def add_comment(self, author, body):
        self.comments.append(
            {"id": len(self.comments) + 1, "user": author, "author": author, "body": body}
        )

    def list_bodies(self):
        """Return the bodies of the tokens' comments, without the marker line."""
        return [
            comment["body"].partition("\n")[2]
            for comment in self.comments
            if comment["user"] != OTHER_USER
        ]

    def handle_request(self, method, target, token, body):
        self.calls.append((method, target, token))
        if self.injected_responses and self.injected_responses[0][0] == method:
            _, status, headers = self.injected_responses.pop(0)
            if status >= 500:
                self._dispatch_request(method, target, token, body)
            return status, {"message": "\n::error::Something went wrong"}, headers
        return self._dispatch_request(method, target, token, body)

    def _dispatch_request(self, method, target, token, body):
        path, query = urlsplit(target)[2:4]
        if token not in TOKENS:
            return 401, {"message": "Bad credentials"}, {}
        if path == "/user":
            return (200, USER, {}) if TOKENS[token] == USER else _FORBIDDEN
        if method == "GET" and re.fullmatch(_LIST_PATTERN, path):
            parameters = {key: int(values[0]) for key, values in parse_qs(query).items()}
            size, page = min(parameters.get("per_page", 30), 100), parameters.get("page", 1)
            link = {"Link": f'<{path}?page={page + 1}>; rel="next"'}
            remaining = self.comments[size * (page - 1) :]
            return 200, remaining[:size], link if remaining[size:] else {}
        if token == "Bearer fork":
            return _FORBIDDEN
        if len(body["body"]) > 65_536:
            return 422, {"message": "Validation Failed"}, {}
        if method == "POST" and re.fullmatch(_LIST_PATTERN, path):
            self.add_comment(TOKENS[token], body["body"])
            return 201, self.comments[-1], {}
        if match := re.fullmatch(_UPDATE_PATTERN, f"{method} {path}"):
            self.comments[int(match[1]) - 1] |= body
            return 200, self.comments[int(match[1]) - 1], {}
        return 404, {"message": "Not Found"}, {}


@contextmanager
def serve_comment_api():
    class Handler(BaseHTTPRequestHandler):
        def handle_method(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            token = self.headers["Authorization"]
            status, payload, headers = api.handle_request(self.command, self.path, token, body)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(payload).encode())

        do_GET = do_POST = do_PATCH = do_PUT = handle_method

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        api = FakeCommentApi(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield api
        finally:
            server.shutdown()
