"""Test sets: which files are tests, and what Kattis packages say about judging them."""
