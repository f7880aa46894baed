"""Sandboxes as hardened Docker containers."""
