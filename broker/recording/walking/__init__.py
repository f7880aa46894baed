"""Walking a recording, a statement at a time in either direction. It runs in a worker."""
