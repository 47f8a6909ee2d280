import os
import re
import subprocess
import sys

import pytest

from tests.support.cases import run_command_line
from tests.support.serving import COMMAND, ROOT
from thresholdtrace.web.settings import (
    PREFIX,
    VARIABLES,
    InvalidSetting,
    count_usable_cores,
    load_settings,
)


def test_defaults_to_loopback_and_documented_limits():
    settings = load_settings({})
    assert (settings.host, settings.port, settings.tokens) == ("127.0.0.1", 8000, ())
    assert (settings.max_body_bytes, settings.max_records) == (128 * 2**20, 2_000_000)


@pytest.mark.parametrize(
    ("name", "value", "expected_message"),
    [
        (
            "MAX_BODY_BYTES",
            "128MB",
            'MAX_BODY_BYTES: Expected a whole number, at least 1; got "128MB"',
        ),
        ("WORKERS", "0", "WORKERS: Expected"),
        ("TOKENS", "", "none of them empty"),
        ("TOKENS", "secret,", "none of them empty"),
        ("TOKENS", "secret secret", "without spaces"),
        ("TOKEN", "secret", "Did you mean THRESHOLDTRACE_TOKENS?"),
        ("API_TOKEN_PATH", "secret", "or THRESHOLDTRACE_TOKENS_FILE?"),
        ("TOKENS_FILE", "secret", "Cannot read the file: No such file"),
        ("TOKENS_FILE", "", "Cannot read the file"),
        ("CORS_ORIGINS", "pilot.example", "Expected origins"),
        ("CORS_ORIGINS", "https://pilot.example/settings", "with no path"),
    ],
)
def test_names_invalid_setting_without_revealing_token(name, value, expected_message):
    with pytest.raises(InvalidSetting) as exc_info:
        load_settings({f"THRESHOLDTRACE_{name}": value})
    assert expected_message in str(exc_info.value) and "secret" not in str(exc_info.value)


def test_ignores_kubernetes_and_client_variables():
    unrelated_variables = {
        "PORT": "tcp://127.0.0.1:80",
        "SERVICE_HOST": "127.0.0.1",
        "SERVICE_PORT": "80",
        "URL": "x",
    }
    variables = {PREFIX + name: value for name, value in unrelated_variables.items()}
    assert load_settings(variables) == load_settings({})._replace(ignored=tuple(sorted(variables)))


def test_accepts_token_that_looks_like_tcp_address():
    assert load_settings({f"{PREFIX}TOKENS": "tcp://a"}).tokens == (b"tcp://a",)


def test_reads_one_token_per_line_from_file(tmp_path):
    (tmp_path / "tokens").write_bytes(b"\xef\xbb\xbffirst\r\n\r\n#revoked\n  second ")
    settings = load_settings({f"{PREFIX}TOKENS_FILE": str(tmp_path / "tokens")})
    assert settings.tokens == (b"first", b"second")


@pytest.mark.parametrize(
    "content", ["", "\n", "# secret\n", "secret secret\n", "secret,secret", "sécret"]
)
def test_rejects_token_file_without_valid_tokens(tmp_path, content):
    (tmp_path / "tokens").write_bytes(content.encode())
    with pytest.raises(InvalidSetting, match="TOKENS_FILE: Expected tokens") as exc_info:
        load_settings({f"{PREFIX}TOKENS_FILE": str(tmp_path / "tokens")})
    assert "secret" not in str(exc_info.value)


def test_normalizes_cors_origins():
    value = "https://Pilot.example:443/, http://localhost:3000,http://[::1]:80"
    origins = load_settings({f"{PREFIX}CORS_ORIGINS": value}).cors_origins
    assert origins == ("https://pilot.example", "http://localhost:3000", "http://[::1]")


def test_lists_every_setting_in_help_and_manual():
    names = {name.upper() for name in VARIABLES.fields}
    assert set(re.findall(rf"{PREFIX}(\w+)", run_command_line("serve", "--help")[1])) == names
    manual = (ROOT / "docs/reference/service.md").read_text()
    assert set(re.findall(r"`([A-Z_]+)`", manual)) >= names


def test_suggests_wsl_when_posix_modules_are_missing():
    setup = "import sys; sys.modules.update(dict.fromkeys(['fcntl', 'grp', 'pwd', 'resource']))"
    program = f"{setup}; from thresholdtrace.cli.main import run_console_script as run; run()"
    command = [sys.executable, "-c", program, "serve"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 2 and "On Windows, run it in WSL" in process.stderr


def test_exits_when_temporary_directory_cannot_be_created(tmp_path):
    (tmp_path / "file").touch()
    variables = os.environ | {"TMPDIR": str(tmp_path / "file/directory")}
    process = subprocess.run([*COMMAND, "serve", "--port", "0"], env=variables, capture_output=True)
    assert process.returncode == 2 and b"TMPDIR" in process.stderr


def test_exits_when_port_is_in_use(service):
    exit_code, _, stderr = run_command_line("serve", "--port", service.port)
    assert exit_code == 2 and "Address already in use" in stderr and "--port" in stderr


@pytest.mark.parametrize(
    ("files", "expected_count"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "20000 100000"}, 1),
        ({"cpu.max": "1200000 100000"}, 12),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ({}, 8),
    ],
)
def test_derives_worker_count_from_cgroup_cpu_limit(tmp_path, monkeypatch, files, expected_count):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert count_usable_cores(tmp_path) == expected_count
