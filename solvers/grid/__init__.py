"""What the built-in problems share: each case is a grid of walls with a few marked cells."""
