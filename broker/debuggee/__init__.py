"""Runs inside a debugged Python program, on top of the engine that debugpy vendors (pydevd).

pydevd traces, stops and steps. This package answers the requests where pydevd's own answers fall short
for an agent: its `variables` runs getters and cannot page, an evaluate cannot be cancelled, a thread
that is blocked in C cannot be inspected, and a line holds only one breakpoint.

It is loaded as `_debug_broker`, so that it cannot shadow a project's own `broker`. It imports only
itself (relatively), pydevd and the standard library, and runs on Python 3.9 and later.

PYTEST_DONT_REWRITE
"""
