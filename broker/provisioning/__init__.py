"""Gets a sandbox ready for a run: its plan, image, dependencies, files and build."""
