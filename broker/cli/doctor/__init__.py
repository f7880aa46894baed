"""`debug-broker doctor`: each check says what it found, or what to do."""
