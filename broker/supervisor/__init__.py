"""A sandbox's only door. Runs inside it, on the standard library alone."""
