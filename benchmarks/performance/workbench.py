"""Measures slider latency in Chromium: python -m benchmarks.performance.workbench"""

import time
from statistics import median, quantiles

from benchmarks.performance.timing import print_header, print_row
from tests.support import chromium, synthetic
from tests.support.serving import serve

RECORD_COUNT, MOVE_COUNT = 200_000, 200
GROUP_COUNTS = (0, 5, 50, 200, 1_000)

# Measures from the slider's input event until layout of the response for that threshold.
_TIMING_SCRIPT = """async ([selector, moves]) => {
  const [slider, explorer] = [selector, "#explorer"].map((css) => document.querySelector(css));
  const times = [];
  for (let move = 0; move < moves; move++) {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const started = performance.now();
    slider.value = (10 + (Math.round(100 * slider.value) + 27) % 80) / 100;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    await new Promise((resolve) => new MutationObserver((_, observer) => {
      if (!explorer.matches(".moving")) resolve(observer.disconnect());
    }).observe(explorer, { attributes: true }));
    if (explorer.matches(".refused")) throw new Error(explorer.innerText);
    explorer.getBoundingClientRect();
    times.push(performance.now() - started);
  }
  return times;
}"""


def main():
    if chromium.PATH is None:
        raise SystemExit("Install Chromium, and put it on PATH.")
    title = f"Slider latency on {RECORD_COUNT:,} synthetic records, with a table if grouped"
    print_header(title, "groups | first render, ms | median, ms | 95th percentile, ms | kB sent")
    with serve(workers=1) as server, chromium.launch() as browser:
        for group_count in GROUP_COUNTS:
            with browser.new_page() as page:
                page.goto(server.url)
                print_row(group_count, *_measure_latency(page, group_count))


def _measure_latency(page, group_count):
    content = synthetic.generate_frame(RECORD_COUNT, groups=group_count).write_csv().encode()
    page.set_input_files(
        "#reading-records", {"name": "synthetic.csv", "mimeType": "text/csv", "buffer": content}
    )
    started = time.perf_counter()
    page.wait_for_selector("#total b")
    first_render_ms = 1000 * (time.perf_counter() - started)
    slider = "#groups [type=range]" if group_count else "#after-slider"
    with page.expect_request("**/move") as request:
        page.evaluate(_TIMING_SCRIPT, [slider, 1])
    times = page.evaluate(_TIMING_SCRIPT, [slider, MOVE_COUNT])
    request_kb = len(request.value.post_data_buffer) / 1000
    return first_render_ms, float(median(times)), float(quantiles(times, n=20)[-1]), request_kb


if __name__ == "__main__":
    main()
