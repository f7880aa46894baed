"""The debugger that runs inside a Python program, and speaks DAP to the broker.

It is loaded as `_debug_broker`, so that it cannot shadow a project's own `broker`. It imports only
itself (relatively) and the standard library, and runs on Python 3.9 and later.

PYTEST_DONT_REWRITE
"""
