"""Exact counts: selections, transitions and curves."""
