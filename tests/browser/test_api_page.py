"""/docs in real Chromium, behind real nginx with a path prefix."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support import chromium
from tests.support.cases import EXAMPLE_FILE, EXAMPLE_RECORDS
from tests.support.serving import run_proxy, serve
from thresholdtrace.operations import OPERATIONS

pytestmark = pytest.mark.skipif(
    not (chromium.PATH and shutil.which("nginx")), reason="needs Chromium and nginx"
)


@pytest.fixture(scope="module")
def base_url(service):
    with run_proxy([service.port] * 2, "/tools/trace") as proxy_server:
        yield f"{proxy_server.url}/tools/trace"


@pytest.fixture(scope="module")
def browser():
    with chromium.launch() as instance:
        yield instance


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        yield page


def open_operation(page, base_url, operation):
    page.goto(f"{base_url}/docs")
    block = page.locator(".opblock", has=page.locator(f'[data-path="/{operation}"]'))
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    return block


def execute_request(page, block):
    with page.expect_response(lambda response: response.request.method == "POST") as response_info:
        block.get_by_role("button", name="Execute").click()
    assert response_info.value.status == 200, response_info.value.text()
    return response_info.value


def locate_part(block, name):
    return block.locator(f'tr[data-property-name="{name}"]')


def choose_file(block, name, file, append=False):
    if append:
        locate_part(block, name).get_by_role("button", name=re.compile("^Add")).click()
    locate_part(block, name).locator("input[type=file]").last.set_input_files(file)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_executes_example_as_json_and_as_upload(page, base_url, operation):
    block = open_operation(page, base_url, operation)
    assert execute_request(page, block).url.startswith(f"{base_url}/{operation}?")
    expect(block.locator(".live-responses-table")).to_contain_text("fingerprint")

    block.get_by_label("Request content type").select_option("multipart/form-data")
    choose_file(block, "records", EXAMPLE_FILE)
    if operation == "compare":
        choose_file(block, "baseline_records", EXAMPLE_FILE, append=True)
    assert execute_request(page, block).json()["source"]["files"] == ["k1-k8.csv"]


def test_sends_repeated_parts_separately(page, base_url):
    block = open_operation(page, base_url, "curve")
    block.get_by_label("Request content type").select_option("multipart/form-data")
    for name in ("a.csv", "b.csv"):
        file = {"name": name, "mimeType": "text/csv", "buffer": EXAMPLE_FILE.read_bytes()}
        choose_file(block, "records", file, append=name != "a.csv")
    for column in ("_file", "id"):
        locate_part(block, "id").get_by_role("button", name=re.compile("^Add")).click()
        expect(locate_part(block, "id").locator("input").last).to_have_value("")
        locate_part(block, "id").locator("input").last.fill(column)
        locate_part(block, "id").locator("input").last.press("Enter")  # input is debounced
    source = execute_request(page, block).json()["source"]
    assert (source["files"], source["rows"]) == (["a.csv", "b.csv"], 16)


def test_allows_cross_origin_call_only_from_configured_origin(page, service):
    script = """async ([url, records]) => {
        const headers = {"Content-Type": "application/json", Authorization: "Bearer secret"};
        const options = {method: "POST", headers, body: JSON.stringify({records})};
        const response = await fetch(url, options).catch(() => null);
        return response && [response.status, response.headers.has("X-Request-ID")];
    }"""
    with serve(workers=1, tokens="secret", cors_origins=service.url) as api_server:
        for origin, expected in (("127.0.0.1", [200, True]), ("localhost", None)):
            page.goto(f"http://{origin}:{service.port}/healthz")
            assert page.evaluate(script, [f"{api_server.url}/curve", EXAMPLE_RECORDS]) == expected
