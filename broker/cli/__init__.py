"""The `debug-broker` command."""
