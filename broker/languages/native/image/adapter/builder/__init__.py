"""Runs in the sandbox before each run: builds what an entry point needs, and says how to start it."""
