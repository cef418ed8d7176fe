"""`check` and `stress`: which case of a user's program is wrong or slow."""
