"""MCP and REST. Translation only: the work happens in `broker.service`."""
