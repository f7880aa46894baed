"""Places to run a supervisor, and the reconciler that clears them away."""
