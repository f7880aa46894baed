"""netcoredbg. Each .NET process starts one of its own, which connects to the broker and attaches."""

from broker.adapters.base import COMMON_REQUESTS, Adapter
from broker.languages.csharp.netcoredbg.driver import NetcoredbgDriver

NETCOREDBG = Adapter(
    name="netcoredbg",
    driver=NetcoredbgDriver,
    transport="connects",
    requests=COMMON_REQUESTS | {"launch", "attach", "exceptionInfo", "setExpression"},
    start_request="attach",
)
