"""Whether an output is right, and which of its lines belong to which case."""
