"""Turns a recorder's files into a stored recording. Only workers import this."""
