"""Takes a `Request` as JSON, and writes a `Runnable` as JSON to the file that $BUILD_RESULT names."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from builder import instrumenting
from builder.tools import Failed, Request, ToolFailed

if __name__ == "__main__":
    request = Request.parse(sys.argv[1])
    # Importing the other language's builder too would add to every restart.
    if request.language == "rust":
        from builder.cargo import build
    else:
        from builder.c_family import build
    try:
        runnable = instrumenting.build(request, build)
    except ToolFailed as failure:
        sys.exit(failure.code)
    except (Failed, OSError) as failure:
        Path(os.environ["BUILD_REFUSAL"]).write_text(str(failure), errors="replace")
        sys.exit(1)
    Path(os.environ["BUILD_RESULT"]).write_text(json.dumps(asdict(runnable)))
