"""What the tests and the benchmarks share: real servers, a browser, and records to try."""
