"""Sessions. Each is one user's sandbox, its breakpoints and its runs."""
