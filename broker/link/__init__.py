"""The wire between the broker and a sandbox's supervisor."""
