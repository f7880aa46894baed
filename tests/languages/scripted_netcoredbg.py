"""Stands in for netcoredbg, which no package registry carries. It debugs nothing.

Given a breakpoint in Quirks.cs, it plays the stops of that one program as netcoredbg 3.1 words them. Then,
or at once for any other program, it ends, and the startup hook lets the real program run.
The tests in `csharp/` run on a real netcoredbg too, whenever they have one.
"""

import json
import re
import sys
from pathlib import Path

PENDING = "The breakpoint is pending and will be resolved when debugging starts."
LIST = "System.Collections.Generic.List<int>"
PRICES = [4, 3, 2]


def variable(name, value, type="int", reference=0, children=0):
    described = {"name": name, "value": str(value), "type": type, "variablesReference": reference}
    return described | ({"namedVariables": children} if reference else {})


class Refused(Exception):
    pass


class Adapter:
    def __init__(self):
        self.seq = self.getter_runs = self.total = 0
        self.round = -1
        self.pid = self.source = self.symbols = None
        self.has_stumbled = False

    def send(self, **message):
        self.seq += 1
        body = json.dumps({**message, "seq": str(self.seq)}).encode()
        with open(1, "wb", closefd=False) as output:
            output.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def event(self, name, **body):
        self.send(type="event", event=name, body=body)

    def serve(self):
        while header := sys.stdin.buffer.readline():
            sys.stdin.buffer.readline()
            request = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
            command = request["command"]
            reply = {"type": "response", "request_seq": request["seq"], "command": command}
            try:
                body = getattr(self, f"on_{command}", lambda **_: {})(**request.get("arguments", {}))
                self.send(**reply, success=True, body=body or {})
            except Refused as error:
                self.send(**reply, success=False, message=str(error))
            if command == "initialize":
                self.event("initialized")
            elif command in ("configurationDone", "continue"):
                self.run()
            elif command == "disconnect":
                return

    def line_of(self, marker):
        lines = Path(self.source).read_text().splitlines()
        return next(number for number, text in enumerate(lines, 1) if text.endswith(f"@{marker}"))

    def run(self):
        self.total += PRICES[self.round] if 0 <= self.round < len(PRICES) else 0
        self.round += 1
        self.has_stumbled = False
        stop = {"threadId": self.pid, "allThreadsStopped": True}
        if self.symbols and self.round < len(PRICES):
            self.event("stopped", reason="breakpoint", **stop)
        elif self.symbols and self.round == len(PRICES):
            text = "An unhandled exception of type 'System.InvalidOperationException' occurred in Quirks.dll"
            self.event("stopped", reason="exception", text=text, **stop)
        else:
            self.event("exited", exitCode=0)
            self.event("terminated")

    def on_initialize(self, **_):
        capabilities = {"supportsConfigurationDoneRequest": True, "supportsConditionalBreakpoints": True}
        self.event("capabilities", capabilities=capabilities)
        return capabilities

    def on_attach(self, processId):
        self.pid = processId

    def on_setBreakpoints(self, source, breakpoints):
        """Log messages and hit conditions are not looked at."""
        if source["path"].endswith("/Quirks.cs") and breakpoints:
            self.source = source["path"]
        pending = {"verified": False, "message": PENDING}
        return {
            "breakpoints": [{"id": n, "line": b["line"], **pending} for n, b in enumerate(breakpoints, 1)]
        }

    def on_configurationDone(self):
        """Only now is the process looked at. Its symbols must be there, and stay open."""
        if self.source:
            assembly = Path(f"/proc/{self.pid}/cmdline").read_text().split("\0")[1]
            self.symbols = Path(assembly).with_suffix(".pdb").open("rb")
            bound = {"id": 1, "line": self.line_of("add"), "verified": True, "source": {"path": self.source}}
            self.event("breakpoint", reason="changed", breakpoint=bound)

    def on_continue(self, threadId):
        self.event("continued", threadId=threadId, allThreadsContinued=True)

    def on_threads(self):
        return {"threads": [{"id": self.pid, "name": "<No name>"}]}

    def on_stackTrace(self, startFrame, levels, **_):
        if not self.has_stumbled:
            self.has_stumbled = True
            raise Refused("Failed command 'stackTrace' : 0x80004005")
        places = [("Program.Main()", "throw")]
        if self.round < len(PRICES):
            places = [("Program.<Total>d__1.MoveNext()", "add"), ("Program.Main()", "call")]
        source = {"path": self.source}
        frames = [
            {"id": number, "name": name, "line": self.line_of(marker), "column": 9, "source": source}
            for number, (name, marker) in enumerate(places)
        ]
        return {"stackFrames": frames[startFrame : startFrame + levels], "totalFrames": len(frames)}

    def on_scopes(self, **_):
        return {"scopes": [{"name": "Locals", "variablesReference": 1}]}

    def locals(self):
        if self.round == len(PRICES):
            thrown = "System.InvalidOperationException"
            return [variable("$exception", f"{{{thrown}}}", thrown, 9, 26), variable("total", self.total)]
        return [
            variable("cart", "{Cart}", "Cart", 2, 4),
            variable("total", self.total),
            variable("price", PRICES[self.round]),
            variable("receipt", f'"{"x" * 20_000_000 if self.round == 0 else ""}"', "string"),
        ]

    def on_variables(self, variablesReference, start=0, count=None):
        children = self.locals() if variablesReference == 1 else {
            2: [
                variable("Prices", f"{{{LIST}}}", LIST, 3, 13),
                variable("Owner", '"Ada"', "string"),
                variable("Size", 3),
                variable("Static members", "", "", 8, 1),
            ],
            3: [variable("_items", "{int[4]}", "int[]", 4, 4), variable("_size", 3), variable("_version", 3)],
            4: [variable(f"[{index}]", price) for index, price in enumerate([*PRICES, 0])],
        }[variablesReference]  # fmt: skip
        page = children[start:][:count]
        self.getter_runs += any(item["name"] == "Size" for item in page)
        return {"variables": page}

    def on_evaluate(self, expression, **_):
        if re.search(r"=>|\bnew\b", expression):
            kind = "ObjectCreationExpression" if "new" in expression else "Parameter"
            raise Refused(f"NetCoreDbg.Evaluation+SyntaxKindNotImplementedException: {kind} not implemented!")
        known = {
            'DebugBroker.Members.Of("Cart")': variable("", '"Prices Owner Size()"', "string"),
            "Cart.GetterRuns": variable("", self.getter_runs),
            **({local["name"]: local for local in self.locals()} if expression.isidentifier() else {}),
        }
        if expression not in known:
            raise Refused(f"error: The name '{expression}' does not exist in the current context")
        return {**known[expression], "result": known[expression]["value"]}

    def on_exceptionInfo(self, **_):
        return {"breakMode": "unhandled", "details": {"message": "out of tea"}}


Adapter().serve()
