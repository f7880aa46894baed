"""A real debugger for coding agents: sandboxed, authenticated and audited."""
