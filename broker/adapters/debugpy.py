"""debugpy's engine, inside the program itself, with the additions of `broker.debuggee`."""

from broker.adapters.base import Adapter

DEBUGPY = Adapter(
    name="debugpy",
    start_request="launch",
    start_arguments={"justMyCode": False, "showReturnValue": True, "steppingResumesAllThreads": False},
    exception_filters={"none": (), "uncaught": ("uncaught",), "raised": ("uncaught", "raised")},
    stack_dump_signal="SIGURG",
    requests=frozenset(
        {
            "initialize", "launch", "configurationDone",
            "setBreakpoints", "setFunctionBreakpoints", "setExceptionBreakpoints", "tally",
            "continue", "next", "stepIn", "stepOut", "pause",
            "threads", "stackTrace", "scopes", "variables", "evaluate", "setExpression", "cancel",
        }
    ),
)  # fmt: skip
