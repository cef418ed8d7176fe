"""A seeded run of random faults. See `python -m tests.soak --help`."""
