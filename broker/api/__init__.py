"""MCP and REST. This only translates: `broker.tools` and `broker.service` do the work."""
