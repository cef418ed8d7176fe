"""Formats: how a file is cut into cases, written back, and joined as output."""
