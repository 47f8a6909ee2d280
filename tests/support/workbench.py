"""A page object for the workbench. It finds controls by their accessible names."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tests.support.serving import wait_until

# Chromium logs these for every 4xx response and failed request, even if the page handles it.
_EXPECTED_ERROR_PATTERN = re.compile(
    r"Failed to load resource: (.* status of 4\d\d|net::ERR_FAILED)"
)

expect.set_options(timeout=30_000)


@contextmanager
def open_page(browser, **options):
    """Yield a new page. Fail the test on a console error or a request to a second origin."""
    errors, requests = [], []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert [error for error in errors if not _EXPECTED_ERROR_PATTERN.match(error)] == []
    assert len({url.split("/")[2] for url in requests if url.startswith("http")}) <= 1


class Workbench:
    def __init__(self, page, url):
        self.page, self.response = page, page.goto(url)
        self.headline = page.locator("#reason h3")
        self.explanation = page.locator("#reason p")
        self.status = page.get_by_role("tabpanel").get_by_role("status")
        self.report = page.get_by_role("tabpanel").frame_locator("iframe")

    def get_field(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True).last

    def get_button(self, name):
        return self.page.get_by_role("button", name=name)

    def load_example(self):
        self.get_button("example").click()
        expect(self.headline).to_contain_text("0.8 → 0.9")

    def choose_file(self, content, label="Results", name="results.csv"):
        """Choose `content`: a Path, or the text or bytes of a file called `name`."""
        if not isinstance(content, Path):
            data = content.encode() if isinstance(content, str) else content
            content = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        self.get_field(label).set_input_files(content)

    def fill_fields(self, values_by_label):
        for label, text in values_by_label.items():
            self._wait_until_idle()
            self.get_field(label).fill(str(text))
            self.get_field(label).blur()
        self._wait_until_idle()

    def set_thresholds(self, before, after):
        self.page.fill("#before", str(before))
        self.page.fill("#after", str(after))

    def open_tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def run_operation(self):
        self.page.get_by_role("tabpanel").locator("form .primary").click()

    def download_file(self, title):
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name=re.compile(f"^{title} ")).click()
        return download.value

    def download_result(self):
        return json.loads(self.download_file("JSON").path().read_bytes())

    def expect_error(self, label, pattern):
        expect(self.get_field(label)).to_have_accessible_description(re.compile(pattern))
        expect(self.get_field(label)).to_have_attribute("aria-invalid", "true")

    def intercept_requests(self, route):
        """Return a list that collects requests to `route`, paused until the test continues them."""
        pending_requests = []
        self.page.route(f"**/workbench/{route}", lambda request: pending_requests.append(request))
        return pending_requests

    def wait_until(self, condition):
        """Poll `condition`, calling Playwright each time because it delivers events only then."""
        wait_until(lambda: self.page.evaluate("true") and condition())

    def _wait_until_idle(self):
        """Wait for the dataset summary, which rebuilds the error messages and the group rows."""
        expect(self.page.locator("#explorer")).not_to_have_attribute("aria-busy", "true")
