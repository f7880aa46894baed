"""Runs the state machine of `broker.run`: feeds it events, and performs its effects."""
