"""The Debug Adapter Protocol: a bounded codec and a small client."""
