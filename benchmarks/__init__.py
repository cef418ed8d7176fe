"""casemill beside the programs that it replaces. See `python -m benchmarks --help`."""
