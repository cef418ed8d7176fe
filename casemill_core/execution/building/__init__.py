"""Turns source files into an Executable."""
