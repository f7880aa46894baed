"""The broker's agent in a sandbox. It runs there on the standard library alone."""
