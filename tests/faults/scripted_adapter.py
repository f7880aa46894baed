"""Takes the debugger's place, as a project's `sitecustomize`. It debugs nothing, with the fault in $FAULT.

But for `mute`, it behaves until it is asked for an expression or to continue, which it never answers.
"""

import json
import os
import socket
import sys
import time

STOP = {"reason": "pause", "threadId": 1, "stack": None, "tally": {"breakpoints": [], "loaded": None}}
FRAME = {"id": 1, "name": "<module>", "line": 1, "source": {"path": os.path.abspath("main.py")}}
ANSWERS = {
    "threads": {"threads": [{"id": 1, "name": "main"}]},
    "stackTrace": {"stackFrames": [FRAME], "totalFrames": 1},
    "variables": {"variables": [], "total": 0},
    "tally": STOP["tally"],
}


def framed(**message):
    body = json.dumps({"seq": 1, **message}).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def event(kind, **body):
    return framed(type="event", event=kind, body=body)


ONCE = {
    "garbage": bytes(range(256)) * 40,
    "not_json": b"Content-Length: 3\r\n\r\n\xff{]",
    "mistyped": framed(type="event", event="stopped", body={"tally": 7}),
    "huge": b"Content-Length: 999999999999\r\n\r\n",
    "silence": b"",
}
ENDLESS = {
    "endless_stops": event("stopped", **STOP),
    "endless_events": event("output", output="x" * 1000) + event("thread", reason="started", threadId=2),
    "endless_requests": framed(type="request", command="startDebugging", arguments={"configuration": {}}),
}


def behave(peer):
    heard = peer.makefile("rb")
    while header := heard.readline():
        heard.readline()
        request = json.loads(heard.read(int(header.split()[1])))
        if (command := request["command"]) in ("evaluate", "continue"):
            return
        answer = {"request_seq": request["seq"], "command": command, "body": ANSWERS.get(command, {})}
        peer.sendall(framed(type="response", success=True, **answer))
        if command == "initialize":
            peer.sendall(event("process", systemProcessId=os.getpid(), name="main.py") + event("initialized"))
        elif command == "configurationDone":
            peer.sendall(event("stopped", **STOP))


def main(fault):
    (options,) = [json.loads(word) for word in sys.orig_argv if word.startswith("{")]
    peer = socket.socket(socket.AF_UNIX)
    peer.connect(options["socket"])
    if fault != "mute":
        behave(peer)
    while fault in ENDLESS:
        peer.sendall(ENDLESS[fault] * 100)
    if fault.isdecimal():  # a sound message of so many bytes
        body = json.dumps({"seq": 1, "type": "event", "event": "nothing"}).ljust(int(fault)).encode()
        peer.sendall(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    peer.sendall(ONCE.get(fault, b""))
    time.sleep(3600)


if __name__ == "sitecustomize":
    main(os.environ["FAULT"])
