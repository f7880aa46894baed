"""The DAP endpoint, for editors. Requests become tool calls, and are never passed to a debug adapter."""
