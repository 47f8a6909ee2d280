"""Shows which records a threshold change removes and why the error rate moves, and gates it."""

from importlib import import_module
from typing import TYPE_CHECKING

from thresholdtrace_schemas import __version__ as __version__

if TYPE_CHECKING:
    from thresholdtrace.api import *  # noqa: F403 - api.__all__ is the one list of public names
else:
    # Import lazily: the command must set NumPy's thread count before NumPy is imported.
    def __getattr__(name):
        if name == "__all__" or name in __dir__():
            return getattr(import_module("thresholdtrace.api"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return ["__version__", *import_module("thresholdtrace.api").__all__]
