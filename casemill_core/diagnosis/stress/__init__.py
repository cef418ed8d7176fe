"""Searching for a small input on which a program is wrong."""
