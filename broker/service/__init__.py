"""A running broker: how its parts are put together, and what an operator does with it."""
