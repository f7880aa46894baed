"""Results as compact text, within the reply limit."""
