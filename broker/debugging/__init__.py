"""A session is one sandbox with many runs; a run is a tree of targets, each behind a gate."""
