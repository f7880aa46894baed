"""The use cases. Each takes the caller's identity."""
