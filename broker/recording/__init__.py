"""Recorded runs, and questions about them."""
