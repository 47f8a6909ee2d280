"""Compute typed results from validated records, without I/O, validation or message text."""
