"""How fast runs are recorded, and in how much memory. Run by `make bench-recording`."""
