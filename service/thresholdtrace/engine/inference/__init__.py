"""Tests and confidence bounds for true rates. See docs/methods/bounds.md for proofs and results.

SciPy is imported lazily: it takes 0.3 s to load, and the default bounds never use it.
"""
