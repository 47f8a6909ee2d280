"""Writes docs/page.png and docs/report.png: python -m scripts.take_screenshots"""

import numpy as np
import polars as pl

import thresholdtrace
from tests.support import chromium
from tests.support.serving import ROOT, serve

PAGE_IMAGE, REPORT_IMAGE = ROOT / "docs" / "page.png", ROOT / "docs" / "report.png"

# (record count, alpha and beta of the score distribution, error rate at a score of 1)
_TOPICS = {
    "billing": (2_400, 5, 2.4, 0.01),
    "delivery": (2_000, 6, 2.2, 0.01),
    "legal": (1_100, 9, 0.9, 0.27),
}


def main():
    if chromium.PATH is None:
        raise SystemExit("Install Chromium, and put it on PATH.")
    with chromium.launch() as browser, serve(workers=1) as server:
        _capture_workbench(_open_page(browser, 1040, scale=1), server.url)
        _capture_report(_open_page(browser, 880, scale=1.5))
    for image in (PAGE_IMAGE, REPORT_IMAGE):
        print(f"{image.relative_to(ROOT)}: {image.stat().st_size:,} bytes")


def _open_page(browser, width, scale):
    return browser.new_page(viewport={"width": width, "height": 1400}, device_scale_factor=scale)


def _capture_workbench(page, url):
    content = _generate_records().write_csv().encode()
    page.goto(url)
    page.set_input_files(
        "#reading-records", {"name": "synthetic.csv", "mimeType": "text/csv", "buffer": content}
    )
    page.fill("#before", "0.7")
    page.fill("#after", "0.86")
    page.locator("#after").blur()
    page.wait_for_selector("#reason :text('0.86')")
    page.locator("#explorer").screenshot(path=PAGE_IMAGE)


def _capture_report(page):
    result = thresholdtrace.trace(ROOT / "examples" / "k1-k8.csv", thresholds=[0.8, 0.9])
    page.set_content(thresholdtrace.report(result, "html"))
    bottom, width = page.locator(".plot").bounding_box()["y"], page.viewport_size["width"]
    page.screenshot(path=REPORT_IMAGE, clip={"x": 0, "y": 0, "width": width, "height": bottom})


def _generate_records():
    """Return records whose overconfident topic makes tightening raise the total error rate."""
    rng, frames = np.random.default_rng(0), []
    for topic, (size, alpha, beta, min_error_rate) in _TOPICS.items():
        score = rng.beta(alpha, beta, size)
        correct = rng.random(size) > min_error_rate + 1.1 * (1 - score) ** 2
        frames.append(pl.DataFrame({"score": score.round(3), "correct": correct, "group": topic}))
    return pl.concat(frames)


if __name__ == "__main__":
    main()
