"""Data folders as releases wrote them, each with the answers that its release gave about it.

To add one: `python -m tests.store.released CHECKOUT NAME`, with that release checked out. The key and the
tokens in them were made for these tests, and open nothing else.
"""

from tests.support.agent import connect

# Nothing expires, however old the folder has become.
KEEP_FOR_EVER = dict.fromkeys(
    ("upload_idle_seconds", "recording_seconds", "session_idle_seconds", "session_lifetime_seconds"), 1e10
) | {"pool_size": 0}
FILES = {
    "main.py": "from shop import fee\n\ntotal = 0\n"
    "for n in range(3):\n    total += fee(n)\nprint('é', total)\n",
    "shop.py": "def fee(n):\n    return n * 2\n",
}


def answers(broker, token, recorded):
    """All that the stored data says, asked through the interface that users have."""
    with connect(broker, token=token) as agent, connect(broker, token=token, path="/mcp/debugmcp") as other:
        questions = ({}, {"function": "fee#2"}, {"variable": "total"}, {"value": "4"})
        return {
            "tokens": broker.cli("token", "list", "--json").stdout,
            "saved breakpoints": other.call("list_breakpoints"),
            "recording": [agent.call("query_recording", session=recorded, **asked) for asked in questions],
        }
