"""Performance benchmarks of thresholdtrace and of baseline implementations."""
