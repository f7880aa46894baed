"""Sessions on a program that the broker did not start, or on a core file."""
