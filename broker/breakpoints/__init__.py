"""A session's breakpoints, and where each adapter has placed them."""
