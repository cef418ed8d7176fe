"""A program as a solver: a process for each case or for many, and the plan for an unknown file."""
