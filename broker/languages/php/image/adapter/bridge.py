"""Usage: bridge.py DEBUG_SOCKET WORKSPACE COMMAND..."""

import os
import sys

# The runtime is isolated, and leaves even this folder off its path.
HERE = os.path.dirname(__file__)
sys.path.insert(0, HERE)

from broker.languages.php.dbgp.server import launch  # noqa: E402

launch(sys.argv[1], sys.argv[2], f"{HERE}/Inspector.php", tuple(sys.argv[3:]))
