"""Problem packages in Kattis's format, legacy and current."""
