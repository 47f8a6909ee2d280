"""Generates the signatures and docstrings that `help` and notebooks show, from the schemas."""

import inspect
from collections.abc import Callable
from typing import Any, get_args

from thresholdtrace.execution.context import Operation

_DOCSTRING_TEMPLATE = """{}

Records are a list of dicts, or are read as a file: one or more paths, a DataFrame, an Arrow table
or a dict of columns. A threshold, a policy or a claim may be a path too.

Args:
{}

Raises:
    InvalidInput: The request is invalid. Its `errors` say why.
"""


def expand_signature[F: Callable[..., Any]](operation: Operation[Any]) -> Callable[[F], F]:
    """Return a decorator that expands `**options` and documents each field of `operation`."""

    def update_function(function: F) -> F:
        signature = inspect.signature(function)
        *parameters, options = signature.parameters.values()
        (options_type,) = get_args(options.annotation)
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
            for name, hint in options_type.__annotations__.items()
        ]
        names = [parameter.name for parameter in parameters]
        lines = [f"    {name}: {operation.fields[name].description}" for name in names]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__doc__ = _DOCSTRING_TEMPLATE.format(inspect.getdoc(function), "\n".join(lines))
        return function

    return update_function
