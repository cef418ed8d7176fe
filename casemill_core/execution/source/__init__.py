"""What a program's source files are, and what they say. It runs nothing, so the client uses it."""
