"""Makes a recording of a run: from the tapes that a Python program writes, or else by stepping."""
