"""The named gates in `thresholdtrace.yaml`, and their evaluation against a git base revision."""

DEFAULT_CONFIG = "thresholdtrace.yaml"
