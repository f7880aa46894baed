"""Lets several brokers share one database, and take over each other's sessions."""
