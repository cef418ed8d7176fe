"""Test sets: which files are tests, and how they are read."""
