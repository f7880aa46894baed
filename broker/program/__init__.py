"""The debugged program as the broker reaches it: its processes, adapter connections, output and ports."""
