"""Readers of problems: packs, test sets, packages and data sets."""
