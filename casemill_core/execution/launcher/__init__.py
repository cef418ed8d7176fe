"""The small process that starts, measures and ends programs. main.py is where it begins."""
