"""A sandbox's only way in. Runs inside it, on the standard library alone."""
