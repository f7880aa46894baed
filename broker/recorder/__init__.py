"""Records a run: from the event files that a Python program writes, or else by stepping."""
