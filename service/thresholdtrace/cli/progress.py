"""A progress indicator for long reads."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_DELAY_SECONDS = 0.7


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the elapsed time on standard error if that is a terminal, and erase it on exit."""
    finished, start_time = threading.Event(), time.monotonic()

    def show_elapsed_time() -> None:
        if finished.wait(_DELAY_SECONDS) or not (sys.stderr and sys.stderr.isatty()):
            return
        while not finished.is_set():
            sys.stderr.write(f"\rReading records... {time.monotonic() - start_time:.1f} s")
            finished.wait(0.1)
        sys.stderr.write("\r\x1b[K")

    thread = threading.Thread(target=show_elapsed_time, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
