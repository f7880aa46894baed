"""`make bench`: this broker, mcp-debugger and the bare adapters, on the same programs."""
