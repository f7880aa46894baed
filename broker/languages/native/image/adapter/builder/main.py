"""Takes a `Request` as JSON, and writes a `Runnable` as JSON to the file that $BUILD_RESULT names."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from builder import c_family, cargo, instrumenting
from builder.tools import Failed, Request, ToolFailed

if __name__ == "__main__":
    request = Request.parse(sys.argv[1])
    try:
        runnable = instrumenting.build(request, cargo.build if request.language == "rust" else c_family.build)
    except ToolFailed as failure:
        sys.exit(failure.code)
    except (Failed, OSError) as failure:
        Path(os.environ["BUILD_REFUSAL"]).write_text(str(failure), errors="replace")
        sys.exit(1)
    Path(os.environ["BUILD_RESULT"]).write_text(json.dumps(asdict(runnable)))
