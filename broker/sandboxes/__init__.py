"""The sandbox backends, each of which starts a supervisor somewhere."""
