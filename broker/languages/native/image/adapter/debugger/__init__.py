"""Runs inside gdb, and answers the DAP requests where gdb's own answers would not do."""
