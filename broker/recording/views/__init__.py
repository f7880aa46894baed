"""The answers to questions about a recording. Only workers import this."""
