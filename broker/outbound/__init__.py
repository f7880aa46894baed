"""A sandbox has no route out. What it may reach is tunnelled over the link, by policy and on the record."""
