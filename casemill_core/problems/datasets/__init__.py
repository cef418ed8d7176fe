"""Data sets: a file of problems, and a file of samples that try to solve them."""
