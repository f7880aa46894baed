"""The tools, one file for each family. Every call takes the caller's identity."""
