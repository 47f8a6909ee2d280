"""The operations. Every module here must define `OPERATION`, which is discovered on import."""

from importlib import import_module
from pkgutil import iter_modules

from thresholdtrace.execution.context import Operation
from thresholdtrace_schemas.results import Result

_MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]

OPERATIONS: dict[str, Operation[Result]] = {
    module.OPERATION.name: module.OPERATION
    for module in sorted(_MODULES, key=lambda module: module.OPERATION.rank)
}
