"""What the text of a source file says: its encoding, its includes and its classes."""
