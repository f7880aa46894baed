"""One record per debug adapter: how to greet it and where it bends the protocol."""
