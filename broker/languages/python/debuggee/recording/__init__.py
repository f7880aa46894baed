"""Records calls, lines and changes from inside the program. It is loaded only for a recorded run."""
