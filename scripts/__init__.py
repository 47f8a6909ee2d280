"""Generators of the examples and screenshots."""
