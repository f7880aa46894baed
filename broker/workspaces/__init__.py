"""Where source comes from, how its paths are named, and how it reaches a sandbox."""
