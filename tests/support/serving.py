"""Real servers on loopback, for benchmarks and tests."""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "thresholdtrace"]
JSON = {"Content-Type": "application/json"}
BOUNDARY = "b0undary-of-the-parts"
MULTIPART = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}


class NamedFile(NamedTuple):
    """A part of an upload that has a file's name."""

    name: str
    content: bytes


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass
class Server:
    port: int
    process: subprocess.Popen
    log: Path
    temporary: Path
    """The server's TMPDIR."""

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self, timeout=120):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=timeout)

    def request(self, method, path, body=None, headers=None):
        connection = self.connect()
        try:
            return send_raw_request(connection, method, path, body, headers)
        finally:
            connection.close()

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, request, headers=None):
        body = request if isinstance(request, bytes) else json.dumps(request).encode()
        return self.request("POST", path, body, JSON | (headers or {}))

    def upload(self, path, file, **fields):
        return self.request("POST", path, encode_multipart(file, **fields), MULTIPART)

    def log_lines(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def list_processes(self):
        """The ids of the server's processes, each after its parent. Linux only."""
        found = [self.process.pid]
        for parent in found:
            found += list_child_processes(parent)
        return found

    def list_workers(self):
        return list_child_processes(self.process.pid)

    def list_sandboxes(self):
        return [
            sandbox for worker in self.list_workers() for sandbox in list_child_processes(worker)
        ]


def list_child_processes(process_id):
    try:
        tasks = list(Path(f"/proc/{process_id}/task").glob("*/children"))
    except OSError:
        return []
    return [int(child) for task in tasks for child in _read(task).split()]


def wait_until(condition, seconds=60):
    """Its first true value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)
    return found


def send_raw_request(connection, method, path, body=None, headers=None):
    connection.request(method, path, body, headers or {})
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


def encode_multipart(file, **fields):
    """A body with `file` as its records. A list repeats its field."""
    parts = [_build_part("records", one, "records") for one in _to_list(file)] + [
        _build_part(name, value) for name, given in fields.items() for value in _to_list(given)
    ]
    head = f"--{BOUNDARY}\r\nContent-Disposition: form-data; %b\r\n\r\n".encode()
    return b"".join(head % n.encode() + v + b"\r\n" for n, v in parts) + f"--{BOUNDARY}--".encode()


def _to_list(given):
    return given if isinstance(given, list) else [given]


def _build_part(field, value, file_name=None):
    if isinstance(value, NamedFile):
        file_name, value = value
    head = f'name="{field}"' + (f'; filename="{file_name}"' if file_name else "")
    return head, value if isinstance(value, bytes) else str(value).encode()


def read_memory_mib(process_id, measure="VmRSS"):
    """0 for a process that has gone. VmHWM is the peak."""
    lines = _read(Path(f"/proc/{process_id}/status")).splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(measure)) / 1024


def _read(path):
    try:
        return path.read_text()
    except OSError:
        return ""


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def serve(**settings):
    """thresholdtrace, with these THRESHOLDTRACE_* settings."""
    variables = {f"THRESHOLDTRACE_{name.upper()}": str(value) for name, value in settings.items()}
    return run_server([*COMMAND, "serve", "--port", "{port}"], variables)


@contextmanager
def run_server(command, variables=None, port=None, cwd=ROOT):
    """Any command that listens on `{port}`, from its first answer at /healthz."""
    port = port or find_free_port()
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("THRESHOLDTRACE_")}
    with tempfile.TemporaryDirectory() as directory:
        log, temporary = Path(directory, "log"), Path(directory, "tmp")
        temporary.mkdir()
        with log.open("wb") as output:
            process = subprocess.Popen(
                [str(word).replace("{port}", str(port)) for word in command],
                env=inherited | {"TMPDIR": str(temporary)} | (variables or {}),
                cwd=cwd,
                stdout=output,
                stderr=output,
            )
        server = Server(port, process, log, temporary)
        try:
            _wait_until_up(server)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def run_proxy(ports, prefix=""):
    """nginx on deploy/nginx.conf, with nothing changed but its three ports and the path prefix."""
    front, conf = find_free_port(), (ROOT / "deploy/nginx.conf").read_text()
    pairs = zip((8001, 8002, 8080), (*ports, front), strict=True)
    changes = {f"127.0.0.1:{shipped}": f"127.0.0.1:{port}" for shipped, port in pairs}
    changes |= {"location / ": f"location {prefix}/ ", "= /metrics ": f"= {prefix}/metrics "}
    for old, new in changes.items():
        assert conf.count(old) == 1, old
        conf = conf.replace(old, new)
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)  # started by root, nginx works as nobody
        Path(directory, "nginx.conf").write_text(conf)
        with run_server(["nginx", "-p", directory, "-c", "nginx.conf"], port=front) as server:
            yield server


def _wait_until_up(server):
    deadline = time.monotonic() + 60
    while server.process.poll() is None and time.monotonic() < deadline:
        try:
            server.get("/healthz")
            return
        except OSError:
            time.sleep(0.05)
    raise RuntimeError(f"The server did not start:\n{server.log.read_text()}")
