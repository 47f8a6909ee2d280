"""Process-wide tuning for the command and the service. The library never applies it."""

import gc
import os

_SINGLE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""The matrices are tiny, and starting the threads takes longer than a small trace."""

SANDBOX_ENVIRONMENT = _SINGLE_BLAS_THREAD | {
    "RUST_BACKTRACE": "0",  # with backtraces, polars hangs when memory runs out
    "POLARS_MAX_THREADS": "2",  # each thread's stack counts against the memory limit
    "_RJEM_MALLOC_CONF": "retain:false",  # so would freed memory that jemalloc retains for polars
}


def limit_blas_threads() -> None:
    os.environ.update(_SINGLE_BLAS_THREAD | dict(os.environ))


def enable_memory_reuse() -> None:
    """Raise glibc's dynamic mmap threshold by allocating and freeing one large block.

    Otherwise glibc returns large blocks to the system and faults them in again page by page, which
    takes up to a quarter of the time spent on a few megabytes of records.
    """
    bytes(30 * 2**20)


def tune_for_single_request() -> None:
    """Reuse memory and disable garbage collection, which would scan millions of cells in vain."""
    enable_memory_reuse()
    gc.disable()
