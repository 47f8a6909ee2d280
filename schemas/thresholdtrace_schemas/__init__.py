"""The marshmallow schemas of thresholdtrace's requests, and the types of its results."""

__version__ = "0.2.0"
