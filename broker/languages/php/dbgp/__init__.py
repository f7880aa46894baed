"""A bridge from Xdebug's protocol, DBGp, to DAP. It runs in the sandbox, on the standard library alone."""
