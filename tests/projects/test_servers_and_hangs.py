import re

import pytest

from tests.support.agent import connect, headline
from tests.support.brokers import eventually
from tests.support.servers import web_server

SERVER = """
    import time
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/crash":
                raise SystemExit
            self.send_response(200)
            self.send_header("X-Path", self.path)
            self.end_headers()
            self.wfile.write(b"".join(b"line %d\\n" % n for n in range(5000 if self.path == "/big" else 1)))
            if self.path == "/stream":
                time.sleep(600)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(201)  # @post
            self.end_headers()
            self.wfile.write(body.upper() + self.headers["X-Tag"].encode())

    ThreadingHTTPServer(("127.0.0.1", 0), Handler).serve_forever()
"""


def test_a_server_is_running_once_it_listens_and_a_request_returns_its_stop(agent, project):
    assert re.match(r"running: listening on port \d+;", headline(agent.start(SERVER, "post")))
    assert "response 1 to GET /caf%C3%A9?a=1: 200\n  x-path: /caf%C3%A9?a=1\n  line 0" in agent.call(
        "send_input", path="/café?a=1"
    )
    stop = agent.call("send_input", path="/orders", body="tea", headers=["X-Tag: !"])
    assert project.place("post") in headline(stop)
    assert "body = b'tea'" in stop
    assert "response 2 to POST /orders: not yet" in stop
    assert "response 1" not in stop
    assert "response 2 to POST /orders: 201\n  TEA!" in agent.call("resume")


def test_every_response_is_reported_however_many_come_at_once(agent):
    agent.start(SERVER, "post")
    for _ in range(5):
        agent.call("send_input", path="/orders", body="tea", headers=["X-Tag: !"])
    agent.call("remove_breakpoints", all=True)
    replies = agent.call("resume")
    while len(set(re.findall(r"response (\d) to POST /orders: 201", replies))) < 5:
        assert len(replies) < 100_000
        replies += agent.call("get_status", wait_seconds=0.2)


def test_long_endless_and_missing_responses(agent):
    agent.start(SERVER)
    cursor = re.search(
        r"more bytes: read_output response=1 cursor=(\d+)", agent.call("send_input", path="/big")
    )[1]
    assert f"bytes {cursor} to" in agent.call("read_output", response=1, cursor=cursor)
    assert "line 4999" in agent.call("read_output", response=1, tail=1)
    assert "200, still streaming" in agent.call("send_input", path="/stream")
    assert "ended before a whole HTTP response" in agent.call("send_input", path="/crash")
    assert "not a valid HTTP request" in agent.fails("send_input", path="/", headers=["X: a\r\nY: b"])


def test_a_whole_url_is_taken_whatever_its_port(agent):
    port = re.search(r"listening on port (\d+)", agent.start(SERVER))[1]
    assert "response 1 to GET /tea?a=1: 200" in agent.call(
        "send_input", path=f"http://localhost:{port}/tea?a=1"
    )
    assert f"listens on: {port}." in agent.fails("send_input", path="http://localhost:65000/tea")
    assert "not a valid URL" in agent.fails("send_input", path="http://localhost:70000/tea")


def test_only_the_programs_own_ports_can_be_asked(agent):
    agent.start(SERVER)
    with web_server(lambda _: (200, {}, b"")) as stranger:
        assert "Give a `port` that the program listens on" in agent.fails(
            "send_input", port=stranger.server_port
        )
        assert stranger.seen == []


@pytest.mark.container
def test_the_supervisors_port_is_refused(network_broker, project):
    with connect(network_broker, project) as agent:
        agent.start(SERVER)
        assert "Give a `port` that the program listens on" in agent.fails("send_input", port=7438)
        agent.stop_all()


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (["python", "-O", "-X", "utf8", "main.py", "a"], "['a'] False"),
        (["python3", "-m", "main", "a"], "['a'] True"),
        (["python", "-c", "import main", "a"], "['a'] True"),
        (["./main.py", "a"], "['a'] True"),
        ("python main.py 'a b'", "['a b'] True"),
    ],
)
def test_the_forms_of_a_command(agent, command, shown):
    agent.start("import sys\nprint(sys.argv[1:], __debug__)  # @show", "show", command=command)
    assert agent.call("resume").endswith(shown)


def test_a_command_that_cannot_be_debugged_says_why(agent, broker, project):
    project.write("")
    assert "command not found" in agent.fails_to_start(command=["absent"])
    reason = "debugs only Python scripts" if broker.backend == "process" else "it started no python program"
    assert reason in agent.fails_to_start(command=["ls"])


def test_a_thread_deadlock_shows_where_each_waits(agent, project):
    source = """
        import threading
        first, second, both = threading.Lock(), threading.Lock(), threading.Barrier(2)
        def move(held, wanted, amount):
            with held:
                both.wait()
                wanted.acquire()  # @stuck
        def idle():
            threading.Event().wait()  # @idle
        for _ in range(30):
            threading.Thread(target=idle).start()
        threading.Thread(target=move, args=[first, second, 5], name="mover").start()
        move(second, first, 7)
    """
    agent.start(source, wait_seconds=0)
    eventually(lambda: agent.attempt("get_stack")[0].count(f"#0 move {project.place('stuck')}") == 2)
    for view in (agent.call("get_stack"), agent.call("pause")):
        assert re.search(rf"MainThread.*\n  #0 move {project.place('stuck')}", view)
        assert re.search(
            rf"29 more like it.*\n  #1 wait .*threading.py:\d+\n  #2 idle {project.place('idle')}", view
        )
        mover = re.search(rf"thread (\d+) mover.*\n  #0 move {project.place('stuck')}", view)[1]
    assert agent.call("get_variables", thread=mover, names=["amount"]).endswith("amount = 5")


def test_an_asyncio_deadlock_shows_where_each_task_waits(agent, project):
    source = """
        import asyncio
        async def consume(queue):
            await queue.get()  # @consume
        async def transfer(lock, amount):
            async with lock:  # @transfer
                pass
        async def main():
            lock = asyncio.Lock()
            tasks = [asyncio.create_task(consume(asyncio.Queue())) for _ in range(1500)]
            async with lock:
                asyncio.get_running_loop().call_later(0.1, print, "stuck")
                await asyncio.create_task(transfer(lock, 5), name="payment")  # @main
        asyncio.run(main())
    """
    reply = agent.start(source, wait_seconds=0)
    while "stuck" not in reply:
        reply = agent.call("get_status", wait_seconds=0.3)
    reply = agent.call("pause")
    assert f"main {project.place('main')}" in reply
    assert re.search(rf"\d+ more like it.*\n  #0 get .*\n  #1 consume {project.place('consume')}", reply)
    task, frame = re.search(
        rf"thread (\d+) task payment.*\n.*\n  #(\d) transfer {project.place('transfer')}", reply
    ).groups()
    assert agent.value("amount", thread=task, frame=frame) == "5"
    assert "1503 threads in all" in agent.call("get_stack", all_threads=True)


@pytest.mark.slow
def test_a_program_stuck_in_native_code_still_shows_its_stack(agent):
    source = """
        import ctypes, itertools
        def grind():
            sum(itertools.chain(says_so, range(10 ** 13)))
        says_so = map(ctypes.PyDLL(None).write, [1], [b"stuck"], [5])  # from within the native call
        grind()
    """
    reply = agent.start(source, wait_seconds=0)
    while "stuck" not in reply:
        reply = agent.call("get_status", wait_seconds=0.3)
    for reply in (agent.call("pause"), agent.fails("get_stack")):
        assert "native code is holding the program" in reply
        assert "line 3 in grind" in reply
