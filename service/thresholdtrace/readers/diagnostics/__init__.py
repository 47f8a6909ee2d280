"""Heuristics. Each may reject a file or add a notice, and none alters data."""
