"""The three sandboxes: trusted, confined and isolated. Each has launchers run its programs."""
