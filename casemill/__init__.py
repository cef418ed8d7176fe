"""casemill: per-case answers and timings for multi-case contest files."""

__version__ = "0.1.0"
