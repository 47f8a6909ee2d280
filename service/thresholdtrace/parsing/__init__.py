"""Parses JSON bodies, flags, form fields and YAML into plain values for the schemas to validate."""
