"""A sandbox has no route out. Allowed connections are tunnelled over the link, and audited."""
