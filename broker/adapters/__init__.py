"""What all debug adapters have in common. Each language folder has the driver for its own."""
