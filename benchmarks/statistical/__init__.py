"""Simulations of error rates and sample sizes."""
