"""The machine's own Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PATH = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)

# Left to itself, Chromium calls home at every start.
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def launch():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=PATH, args=_FLAGS) as browser,
    ):
        yield browser
