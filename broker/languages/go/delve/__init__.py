"""Delve, for Go. It starts the program as its own child, which inherits its stdin and output."""

from broker.adapters.base import COMMON_REQUESTS, Adapter
from broker.languages.go.delve.driver import DelveDriver

DELVE = Adapter(
    name="Delve",
    driver=DelveDriver,
    transport="connects",
    requests=COMMON_REQUESTS | {"launch", "setVariable", "disassemble"},
    reports_exit=True,
    records_itself=True,
    # Delve prints this for each child process that is not a Go program.
    noise=rb"Warning: no debug info found, some functionality will be missing[^\n]*",
)
