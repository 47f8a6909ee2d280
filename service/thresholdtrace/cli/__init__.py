"""The `thresholdtrace` command."""
