"""`python -m benchmarks [PART...]` prints the timings as Markdown tables."""

import compileall
import os
import sys
from importlib import import_module

from tests.support.serving import ROOT

MODULES_BY_PART = {
    "http": "http",
    "files": "files",
    "versions": "versions",
    "python": "library",
    "reports": "reports",
    "page": "workbench",
    "matrix": "scaling",
}

if unknown := set(sys.argv[1:]) - set(MODULES_BY_PART):
    sys.exit(f"Expected one of {', '.join(MODULES_BY_PART)}; got {', '.join(unknown)}.")
for directory in ("service", "schemas"):  # precompile, as pip does for the baselines' libraries
    compileall.compile_dir(ROOT / directory, quiet=1)
print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores. Medians, on synthetic records.")
for part in sys.argv[1:] or MODULES_BY_PART:
    import_module(f"benchmarks.performance.{MODULES_BY_PART[part]}").main()
