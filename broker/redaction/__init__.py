"""Keeps secrets out of replies, logs and the audit trail."""
