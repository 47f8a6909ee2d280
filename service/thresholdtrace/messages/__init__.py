"""Formats results as sentences, for explanations and reports. Nothing here counts records."""
