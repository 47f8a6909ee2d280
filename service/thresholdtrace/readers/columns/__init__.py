"""Converts a raw table to record fields."""
