"""Records an instrumented program: its calls and lines from recorder.c, and values from breakpoints."""
