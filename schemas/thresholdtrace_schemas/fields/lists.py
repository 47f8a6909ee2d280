"""Fields for short lists."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from thresholdtrace_schemas.fields.base import JsonSchema, StrictField, load_entries
from thresholdtrace_schemas.fields.scalars import Float, String
from thresholdtrace_schemas.size_limits import MAX_ITEMS


class List(StrictField):
    """A list, tuple, range, array or Series. Its length is validated before its items."""

    json_type = "array"

    def __init__(
        self,
        inner: StrictField,
        description: str = "",
        *,
        min_length: int = 0,
        max_length: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(description, **options)
        self.inner, self.min_length, self.max_length = inner, min_length, max_length
        self.expected = (
            f"a list of {min_length} to {max_length:,} items" if max_length else "a list"
        )

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(value, range) or (hasattr(value, "__array__") and np.ndim(value) == 1):
            value = list(np.asarray(value))
        if not isinstance(value, list | tuple) or not (
            self.min_length <= len(value) <= (self.max_length or math.inf)
        ):
            raise self.build_error(value)
        return list(load_entries(self.inner, enumerate(value)).values())

    def to_json_schema(self) -> JsonSchema:
        bounds = {"minItems": self.min_length, "maxItems": self.max_length}
        return super().to_json_schema() | {key: bound for key, bound in bounds.items() if bound}


class NumberList(List):
    metavar = "A,B,..."

    def __init__(self, description: str, inner: StrictField | None = None, **options: Any) -> None:
        super().__init__(inner or Float(), description, max_length=MAX_ITEMS, **options)
        self.expected = f"a list of {self.min_length} to {MAX_ITEMS:,} numbers"


class StringList(List):
    """A repeatable option. A single string loads as a one-item list."""

    def __init__(
        self, description: str, pattern: tuple[str, str] | None = None, **options: Any
    ) -> None:
        super().__init__(
            String(pattern=pattern), description, max_length=MAX_ITEMS, load_default=(), **options
        )

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(value, Mapping):
            value = [f"{key}={entry}" for key, entry in value.items()]
        return super()._deserialize([value] if isinstance(value, str) else value, *args, **kwargs)
