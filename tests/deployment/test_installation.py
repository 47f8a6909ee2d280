"""Installs the project outside the checkout, and checks that the service runs from there."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path
from urllib.parse import urljoin

import pytest

from tests.support.serving import ROOT, run_server

# Nothing is fetched: the build uses this environment's hatchling.
OFFLINE_FLAGS = "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"


def run_command(*command, cwd=None):
    process = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def run_pip(*arguments):
    return run_command(sys.executable, "-m", "pip", *arguments)


def build_wheel(directory):
    run_pip("wheel", *OFFLINE_FLAGS, "--wheel-dir", directory, ROOT)
    (wheel,) = directory.glob("*.whl")
    return wheel


def create_git_url(directory):
    """Commit the working tree, which may differ from HEAD, to `directory`, and return its URL."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    run_command("git", "init", "--bare", directory)
    git = "git", f"--git-dir={directory}", f"--work-tree={ROOT}"
    run_command(*git, "add", ".", cwd=ROOT)
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    run_command(
        *git, *author, "commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot", cwd=ROOT
    )
    return f"git+{directory.as_uri()}"


@pytest.fixture(scope="module", params=[build_wheel, create_git_url])
def venv_directory(request, tmp_path_factory):
    """A new virtual environment with the project installed, using this one's dependencies."""
    source = request.param(tmp_path_factory.mktemp("source"))
    venv_directory = tmp_path_factory.mktemp("environment")
    venv.create(venv_directory, symlinks=True)
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": venv_directory}))
    # .pth files are not processed recursively, so the editable checkout stays off sys.path.
    dependency_paths = {sysconfig.get_path("purelib"), sysconfig.get_path("platlib")}
    (site_packages / "dependencies.pth").write_text("\n".join(dependency_paths))
    python = venv_directory / "bin/python"
    run_command(python, "-I", "-m", "pip", "install", *OFFLINE_FLAGS, "--ignore-installed", source)
    return venv_directory


@pytest.fixture(scope="module")
def installed_server(venv_directory):
    command = [venv_directory / "bin/thresholdtrace", "serve", "--port", "{port}", "--workers", 1]
    with run_server(command, {"PYTHONPATH": ""}, cwd=venv_directory) as server:
        yield server


@pytest.mark.parametrize("package", ["service/thresholdtrace", "schemas/thresholdtrace_schemas"])
def test_imports_installed_package_with_all_files(venv_directory, package):
    def list_files(directory):
        paths = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
        return {p for p in paths if "__pycache__" not in p.parts and not p.name.startswith(".")}

    name = Path(package).name
    output = run_command(
        venv_directory / "bin/python", "-I", "-c", f"import {name}; print({name}.__path__[0])"
    )
    installed_path = Path(output.strip())
    assert installed_path.is_relative_to(venv_directory)
    assert list_files(installed_path) == list_files(ROOT / package)


def test_traces_json_body_and_upload(installed_server):
    json_response = installed_server.post("/trace", (ROOT / "examples/trace.json").read_bytes())
    file = (ROOT / "examples/k1-k8.csv").read_bytes()
    for response in json_response, installed_server.upload("/trace", file, thresholds="0.8,0.9"):
        assert response.status == 200
        (transition,) = response.json()["transitions"]
        assert (transition["removed"]["ids"], transition["direction"]) == (["K3", "K4"], "rises")


def test_renders_html_report(installed_server):
    response = installed_server.post(
        "/trace?format=html", (ROOT / "examples/trace.json").read_bytes()
    )
    assert response.status == 200
    assert b"K3" in response.body


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_serves_page_and_its_assets(installed_server, path):
    page = installed_server.get(path)
    assert page.status == 200
    assets = re.findall(r'(?:src|href)="([^":]+\.(?:js|css))"', page.body.decode())
    assert assets
    for asset in assets:
        assert installed_server.get(urljoin(path, asset)).status == 200, asset


def test_serves_openapi_specification(installed_server):
    assert b"/trace:" in installed_server.get("/openapi.yaml").body


def test_pins_each_dependency_once_at_its_minimum_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    runtime_pins = re.findall(r"(?m)^([\w-]+)==(.*)", (ROOT / "requirements.txt").read_text())
    minimums = [
        re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()
        for requirement in project["project"]["dependencies"]
    ]
    assert set(minimums) <= set(runtime_pins)

    groups = project["dependency-groups"].values()
    group_pins = [pin.split("==") for group in groups for pin in group if isinstance(pin, str)]
    names = [name for name, _ in runtime_pins + group_pins]
    assert len(names) == len(set(names))


def test_requires_one_python_version_everywhere():
    version = (ROOT / ".python-version").read_text().strip()
    expected_lines = {
        "pyproject.toml": f'requires-python = ">={version}"',
        "Makefile": f"sys.version_info < ({version.replace('.', ', ')})",
        "Dockerfile": f"BASE=python:{version}-slim",
        "action.yml": f'python-version: "{version}"',
        "examples/pipelines/gitlab-ci.yml": f"image: python:{version} ",
    }
    for path, line in expected_lines.items():
        assert line in (ROOT / path).read_text(), path
