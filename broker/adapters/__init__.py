"""One module per debug adapter: how it is reached, and where it bends the protocol."""
