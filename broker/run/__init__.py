"""A run as a pure state machine. Nothing in this package does I/O or reads a clock."""
