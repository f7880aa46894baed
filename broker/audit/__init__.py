"""The write-ahead, hash-chained audit log."""
