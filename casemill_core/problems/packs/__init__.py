"""Problem packs: a folder whose problem.toml describes a format and names a solver."""
