"""Reads a paused program's stacks and values."""
