"""Strict marshmallow fields.

marshmallow's fields accept "1_0" as a number, 1.9 as an integer and "yes" as true. These do no
type coercion, report the expected value in their errors, and generate their JSON Schema.
"""

from thresholdtrace_schemas.fields.base import JsonSchema, Nested, StrictField, StrictSchema
from thresholdtrace_schemas.fields.lists import List, NumberList, StringList
from thresholdtrace_schemas.fields.scalars import Boolean, Choice, Float, Integer, Raw, String
from thresholdtrace_schemas.fields.thresholds import ThresholdField, ThresholdList

__all__ = [
    "Boolean",
    "Choice",
    "Float",
    "Integer",
    "JsonSchema",
    "List",
    "Nested",
    "NumberList",
    "Raw",
    "StrictField",
    "StrictSchema",
    "String",
    "StringList",
    "ThresholdField",
    "ThresholdList",
]
