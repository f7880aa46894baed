"""One behaviour in every language, with the real adapter in a hardened container."""

import itertools
import re
from functools import partial

import pytest

from tests.ide.editor import on_websocket
from tests.languages.sample import all_samples, archives
from tests.support.agent import Project, connect, headline, session_of
from tests.support.brokers import eventually

_numbers = itertools.count(1)


class Bench:
    """A language's sample in a session that its tests share, so that it is built once."""

    def __init__(self, agent, sample):
        self.agent, self.sample, self.project = agent, sample, agent.project
        self.at, self.place, self.spell = self.project.at, self.project.place, sample.spell
        self.session = session_of(agent.start(program=sample.program, args=["exit"]))

    def call(self, tool, **arguments):
        return self.agent.call(tool, session=self.session, **arguments)

    def attempt(self, tool, **arguments):
        return self.agent.attempt(tool, session=self.session, **arguments)[0]

    def run(self, mode, *breakpoints, **arguments):
        self.call("remove_breakpoints", all=True)
        if breakpoints:
            points = [self.at(point) if isinstance(point, str) else point for point in breakpoints]
            self.call("set_breakpoints", breakpoints=points)
        reply = self.attempt("restart_debugging", args=[mode], **{"wait_seconds": 50, **arguments})
        return reply if arguments else self.agent.settled(reply)

    def resume(self, action="continue", **arguments):
        return self.call("resume", action=action, wait_seconds=50, **arguments)

    def value(self, expression, **arguments):
        return self.agent.value(expression, session=self.session, **arguments)

    def variable(self, path, **arguments):
        return self.attempt("get_variables", names=[path], **arguments).partition("\n")[2]

    def is_at(self, reply, marker):
        assert f" paused at {self.place(marker)} in " in reply.splitlines()[0], reply
        return True

    def lacks(self, feature, reply):
        """Where the adapter cannot, the reply must say so."""
        if feature in self.sample.gaps:
            assert self.sample.gaps[feature] in reply
        return feature in self.sample.gaps


@pytest.fixture(scope="module", params=all_samples(), ids=lambda sample: sample.language)
def sample(request, broker):
    needed = request.param.facts.get("needs_archive")
    if needed and not (archives() / f"{needed}.tar.gz").exists():
        pytest.skip(f"no registry carries {needed}; put its release in BROKER_ADAPTER_ARCHIVES to run these")
    broker.cli("images", "build", request.param.language)
    return request.param


@pytest.fixture(scope="module")
def bench(broker, projects, sample):
    with connect(broker, sample.copy_to(Project(projects / f"{sample.language}{next(_numbers)}"))) as agent:
        yield Bench(agent, sample)
        agent.stop_all()


@pytest.fixture
def fresh(bench):
    """For a test that needs a session of its own."""
    yield bench.agent
    for session in bench.agent.rest("list_sessions").json()["sessions"]:
        if session["session"] != bench.session:
            bench.agent.call("stop_debugging", session=session["session"])


def has(reply, name, value):
    return re.search(rf"(?m)^ *\$?{name} = {value}(  \(was .*)?$", reply)


@pytest.mark.smoke
def test_line_breakpoint(bench):
    reply = bench.run("cart", "add")
    assert bench.is_at(reply, "add") and "(breakpoint b" in reply and "hit 1)" in reply
    assert re.search(r"(?i)total", headline(reply))
    # Stopped inside the loop's block, the function's other locals are there too.
    assert has(reply, "cost", 8) and has(reply, "subtotal", 0), reply
    assert "tea" in reply and bench.place("checkout") in reply
    again = bench.resume()
    assert "hit 2)" in again and has(again, "subtotal", 8)


def test_an_editor_joins(bench, broker):
    bench.run("cart", "first")
    add = bench.at("add")
    with on_websocket(broker) as editor:
        point = {"line": add["line"], "condition": bench.sample.expression("third_item")}
        editor.attach(session=bench.session, breakpoints={add["file"]: [point]}).stop()
        top = editor.move("continue")
        assert (top["source"]["path"], top["line"]) == (add["file"], add["line"])
        assert editor.thread in [thread["id"] for thread in editor.ask("threads")["threads"]]
        scope = editor.scope()
        found = editor.inside(scope)
        assert editor.evaluate(bench.sample.expression("arithmetic"))["result"] == "11"
        assert "bun" in str(editor.inside(found[bench.spell("$item")]))
        name = bench.spell("$subtotal")
        editor.ask("setVariable", variablesReference=scope["variablesReference"], name=name, value="100")
        assert editor.move("next")["line"] != add["line"]
        editor.ask("disconnect")
    assert "in an editor, stepped over" in (reply := bench.call("get_status")) and has(reply, "subtotal", 110)


def test_text_breakpoint(bench):
    reply = bench.run("cart", {"file": bench.at("return")["file"], "text": "@return"})
    assert bench.is_at(reply, "return") and has(reply, "subtotal", 21)


def test_function_breakpoint(bench):
    reply = bench.run("cart", {"function": bench.sample.expression("function")})
    assert re.search(r"(?i)paused at .* in \S*price.*\(breakpoint b\d+, hit 1", reply), reply
    assert "tea" in reply


def test_conditional_breakpoint(bench):
    reply = bench.run("cart", bench.at("add", condition=bench.sample.expression("third_item")))
    assert bench.is_at(reply, "add") and has(reply, "subtotal", 11)
    reply = bench.run("cart", bench.at("add", condition=bench.sample.expression("never")))
    assert "it was reached 3 times, but its condition was never true" in reply
    reply = bench.run("cart", bench.at("add", condition=bench.sample.expression("misspelt")))
    assert re.search(r"b\d+ \S+ error: .+", reply), reply


def test_conditional_breakpoint_in_a_long_loop(bench):
    reply = bench.run("hot", bench.at("hot", condition=bench.sample.expression("last_round")))
    if headline(reply).startswith("running"):
        reply = bench.call("get_status", wait_seconds=50)
    assert bench.is_at(reply, "hot") and has(reply, "round", 1999) and "hit 1)" in reply


def test_hit_count_breakpoint(bench):
    reply = bench.run("cart", bench.at("add", hit_count=2))
    assert "hit 2)" in reply and has(reply, "cost", 3)
    assert has(bench.resume(), "cost", 10)
    assert headline(bench.resume()) == "exited with code 0"


def test_log_breakpoint(bench):
    reply = bench.run("cart", bench.at("add", log=bench.spell("cost {$cost} of {$item->price}")))
    assert headline(reply) == "exited with code 0"
    assert "  cost 8 of 4\n  cost 3 of 3\n  cost 10 of 2\n  total 20" in reply


def test_breakpoint_on_a_comment_or_past_the_end(bench):
    reply = bench.run("cart", "comment")
    line = int(re.search(r"paused at \S+:(\d+)", reply)[1])
    assert line in (bench.at("loop")["line"], bench.at("call")["line"])
    assert re.search(rf"bound to line {line}, `.*@(loop|call)`", bench.call("list_breakpoints"))
    beyond = {"file": bench.at("add")["file"], "line": 9999}
    assert "no line 9999" in bench.attempt("set_breakpoints", breakpoints=[beyond])


def test_breakpoints_that_never_hit(bench):
    reply = bench.run("cart", "never", "unloaded")
    assert f"{bench.place('never')} never hit: its file was loaded, but the line never ran" in reply
    assert f"{bench.place('unloaded')} never hit: its file was never loaded" in reply


@pytest.mark.smoke
def test_steps(bench):
    bench.run("cart", "call")
    bench.call("remove_breakpoints", all=True)
    reply = bench.resume("step_into")
    assert re.search(r"(?i)paused at .* in \S*price", reply), reply
    reply = bench.resume("step_out")
    assert re.search(r"(?i)paused at .* in \S*total", reply), reply
    assert bench.is_at(bench.resume(until=bench.place("return")), "return")
    bench.run("cart", "call")
    reply = bench.resume("step_over")
    assert bench.is_at(reply, "add") and has(reply, "cost", 8) and not has(reply, "subtotal", 0)


def test_steps_over_a_logpoint(bench):
    bench.run("cart", "checkout", bench.at("price", log="priced"))
    reply = bench.resume("step_over")
    assert bench.is_at(reply, "print") and reply.count("priced") == 3


def test_pause(bench):
    bench.run("spin", wait_seconds=0)
    eventually(lambda: "spinning" in bench.call("read_output"))
    reply = bench.call("pause")
    assert re.search(r"(?i)paused at .* in \S*spin.*\(pause", reply), reply
    assert re.search(r"turns = -?\d+", reply)
    assert headline(bench.call("resume", wait_seconds=0)).startswith("running")


def test_stack(bench):
    bench.run("cart", "price")
    frames = re.findall(r"#(\d) .* (\S+)\n?", bench.call("get_stack"))
    places = [place for _, place in frames]
    assert places[:2] == [bench.place("price"), bench.place("call")] and bench.place("checkout") in places


def test_stack_of_a_blocked_program(bench):
    bench.run("sleep", wait_seconds=0)
    eventually(lambda: "sleeping" in bench.call("read_output"))
    eventually(lambda: bench.place("nap") in bench.attempt("get_stack", all_threads=True), 20)
    assert headline(bench.call("get_status", wait_seconds=0)).startswith("running")


def test_nested_values(bench):
    reply = bench.run("values", "values")
    assert has(reply, "text", "[\"']héllo[\"']"), reply
    assert has(reply, "numbers", r".*[\[{]1, 2, 3[\]}]"), reply
    assert has(reply, "stock", r".*tea\W+2\b.*"), reply
    whole = bench.variable(bench.spell("$order"))
    assert "Paris" in whole and "bun" in whole, whole
    assert re.search("= .Paris.$", bench.variable(bench.spell("$order->customer->address->city")))
    assert bench.variable(bench.spell("$order->items[2]->quantity")).endswith("= 5")
    assert "stores no nothing" in bench.variable(bench.spell("$order->nothing"))
    assert "getter ran" not in bench.call("read_output")


@pytest.mark.smoke
def test_evaluate(bench):
    bench.run("cart", "add")
    assert bench.value(bench.sample.expression("arithmetic")) == "9"
    assert "failed: " in bench.attempt("evaluate", expressions=[bench.sample.expression("misspelt")])
    called = bench.attempt("evaluate", expressions=[bench.sample.expression("call")])
    assert bench.lacks("call", called) or called.endswith("= 8"), called
    assert has(bench.resume(), "cost", 3)


def test_evaluate_in_an_outer_frame(bench):
    bench.run("cart", "return")
    assert bench.value(bench.sample.expression("outer"), frame=1) == "42"
    assert has(bench.call("get_variables", frame=1), "discount", 1)


def test_set_variable(bench):
    bench.run("cart", "return")
    assert has(bench.call("set_variable", name=bench.spell("$subtotal"), value="101"), "subtotal", 101)
    assert "total 100" in bench.resume()


@pytest.mark.smoke
def test_uncaught_error(bench):
    reply = bench.run("crash")
    assert bench.is_at(reply, "raise") and has(reply, "attempts", 3), reply
    said = reply.partition("\n")[2].partition(f"{bench.at('raise')['line'] - 1}  ")[0]
    assert bench.sample.facts["error_type"] in said and "out of tea" in said, reply
    for _ in range(3):
        if "paused" in headline(reply):
            reply = bench.resume()
    assert re.fullmatch(r"exited (with code [1-9]\d*|on signal \w+)", headline(reply)), reply


def test_exit_code_and_output(bench):
    reply = bench.run("exit")
    assert headline(reply) == "exited with code 3"
    assert reply.splitlines()[1:] == ["output", "  to stdout", "  to stderr"]


def test_stdin(bench, fresh):
    assert "waiting for input" in headline(bench.run("echo"))
    assert "got tea" in bench.call("send_input", stdin="tea\n", wait_seconds=50)
    reply = fresh.start(program=bench.sample.program, args=["echo"], stdin="jam\n")
    assert headline(reply) == "exited with code 0" and "got jam" in reply


def test_large_values(bench):
    reply = bench.run("big", "big")
    assert bench.is_at(reply, "big")
    assert has(reply, "million", r".*0, 1, 2.*….*1000000.*") and has(reply, "huge", ".xxx.*….*"), reply
    assert "cycle = " in reply
    page = bench.variable(bench.spell("$million"), start=999_990, count=5)
    assert "[999994] = 999994" in page and "[5 more: " in page, page
    assert "next" in bench.variable(bench.spell("$cycle"), depth=4)


def test_many_locals(bench):
    reply = bench.run("many", "many")
    assert re.search(r"more of 50\d: get_variables start=", reply), reply
    assert has(bench.variable(bench.spell("$v500")), "v500", 500)
    assert re.search(r"v\d+ = \d+", bench.call("get_variables", start=450))


def test_deep_stack(bench):
    reply = bench.run("deep", "bottom")
    assert bench.is_at(reply, "bottom")
    assert re.search(r"more of 100\d\d: get_stack", reply), reply
    assert re.search(r"(?i)#9990-\d+ \S*descend", bench.call("get_stack", start=9990))


def test_secrets(bench):
    replies = bench.run("secrets", "secrets") + bench.variable(bench.spell("$settings"), depth=2)
    assert "made-up" not in replies and "redacted" in replies, replies
    assert "db.internal" in replies and has(replies, "token_count", 3)


def test_one_test(bench, fresh):
    if "tests" in bench.sample.gaps:
        assert bench.lacks("tests", fresh.fails_to_start(test=bench.sample.test("passing")))
        return
    reply = fresh.start(None, "passing", "failing", test=bench.sample.test("passing"))
    assert bench.is_at(reply, "passing") and has(reply, "expected", 21)
    reply = fresh.call("resume", session=session_of(reply), wait_seconds=50)
    assert headline(reply) == "exited with code 0"

    reply = fresh.start(test=bench.sample.facts["test_file"])
    assert bench.is_at(reply, "failing") and has(reply, "actual", 20), reply
    reply = fresh.call("resume", session=session_of(reply), wait_seconds=50)
    assert re.fullmatch(r"exited (with code [1-9]\d*|on signal \w+)", headline(reply)), reply

    assert "no_such" in fresh.fails_to_start(test=f"{bench.sample.facts['test_file']}::no_such")


def test_stop_on_entry(bench, fresh):
    reply = fresh.start(program=bench.sample.program, args=["exit"], stop_on_entry=True)
    assert re.search(r"paused at [^/]\S*:\d+ in .*\(entry", reply) and "\n  to stdout" not in reply, reply
    assert headline(fresh.call("resume", session=session_of(reply), wait_seconds=50)) == "exited with code 3"


def test_recording(bench, fresh):
    def ask(**question):
        return fresh.call("query_recording", session=session, **question).splitlines()[1:]

    def changes(rows, name):
        return [int(found) for found in re.findall(rf"⇒ \$?{name} = (\d+)", "\n".join(rows))]

    reply = fresh.start(None, "add", program=bench.sample.program, args=["cart"], record=["*"])
    session = session_of(reply)
    assert headline(reply) == "exited with code 0" and "total 20" in reply, reply
    assert re.search(r"(?i)total#1\(.*\) → 21\n", reply), reply

    call = ask(view="call", function=re.search(r"(?i)(\S*total)#1", reply)[1])
    lines = [int(found[1]) for line in call if (found := re.match(r" *(\d+) ", line))]
    body = [bench.at(marker)["line"] for marker in ("first", *["call", "add"] * 3, "return")]
    assert [line for line in lines if line in body] == body and bench.at("never")["line"] not in lines, call
    assert changes(call, "cost") == [8, 3, 10] and changes(call, "subtotal") == [0, 8, 11, 21], call
    assert len([line for line in call if re.match(r"(?i)  \S*price#\d\(.*(tea|jam|bun)", line)]) == 3, call

    history = ask(view="history", variable="subtotal")
    assert changes(history, "subtotal") == [0, 8, 11, 21], history
    assert [item.split()[1] for item in history] == [
        bench.place(marker) for marker in ("first", *["add"] * 3)
    ]

    reply = fresh.settled(fresh.call("restart_debugging", session=session, args=["crash"], wait_seconds=50))
    assert re.search(rf"(?i)explode#1\(\) raised .*out of tea.*\[at {bench.place('raise')}\]", reply), reply
    assert changes(ask(view="call"), "attempts") == [3]


def test_restart_after_an_edit(bench):
    file = bench.project.root / bench.at("first")["file"]
    original = file.read_text()
    by_text = {"file": bench.at("return")["file"], "text": "@return"}
    assert has(bench.run("cart", by_text), "subtotal", 21)
    try:
        file.write_text(re.sub(r"(?m)^(.*?)\b0\b(.*@first)$", r"\n\g<1>100\2", original))
        reply = bench.agent.settled(bench.call("restart_debugging", wait_seconds=50))
        assert f":{bench.at('return')['line'] + 1} in" in reply and has(reply, "subtotal", 121), reply

        file.write_text(re.sub(r"(?m)^.*@first$", "this is (not code", original))
        reply = bench.run("cart")
        assert bench.sample.facts["syntax_error"] in reply and file.name in reply, reply
        assert re.match("failed|exited with code [1-9]", headline(reply)), reply
    finally:
        file.write_text(original)
    assert "total 20" in bench.run("cart")


def test_files_as_people_save_them(bench, broker, projects):
    """With CRLF and tabs, in a folder with a space and accents; and with a BOM or in Latin-1 if it may be."""
    sample, folder = bench.sample, "café 茶"
    project = sample.copy_to(Project(projects / f"{sample.language}{next(_numbers)}"), folder)
    file, line = project.root / project.at("add")["file"], project.line("add")
    lines = file.read_text().split("\n")
    lines[line - 1] = text = re.sub(r" +(?=(#|//) @add)", "\t", lines[line - 1]) + " crème"
    with connect(broker, project) as agent:
        for encoding in sample.facts["encodings"]:
            file.write_text("\n".join(lines), encoding, newline="\r\n")
            point = {"file": project.at("add")["file"], "text": "@add crème"}
            reply = agent.start(program=f"{folder}/{sample.program}", args=["cart"], breakpoints=[point])
            agent.call("stop_debugging", session=session_of(reply))
            assert f"paused at {project.place('add')} in " in reply and has(reply, "cost", 8), reply
            assert f"{line}  {text}\n" in reply


def test_missing_file(bench, fresh):
    missing = "absent." + bench.at("first")["file"].rpartition(".")[2]
    assert f"There is no file {missing}" in fresh.fails_to_start(program=missing)


def test_an_observer_reads_a_shared_session(bench, broker):
    name = f"observer-of-{bench.sample.language}"
    token = broker.cli("token", "create", name, "--role", "observer").stdout.strip()
    bench.run("cart", "add")
    broker.cli("share", bench.session, name)
    with connect(broker, token=token) as observer:
        assert has(observer.call("get_status"), "cost", 8)
        assert bench.place("checkout") in observer.call("get_stack", all_threads=True)
        assert "tea" in observer.call("get_variables", names=[bench.spell("$items")], depth=2)
        assert "developer role" in observer.fails("evaluate", expressions=["1"])
        bench.run("sleep", wait_seconds=0)
        broker.cli("share", bench.session, name)
        eventually(lambda: "sleeping" in bench.call("read_output"))
        stack = partial(observer.attempt, "get_stack", session=bench.session, all_threads=True)
        assert eventually(lambda: bench.place("nap") in stack()[0], 20)


def test_a_paused_program_outlives_the_broker(bench, broker):
    logs = bench.at("call", log=bench.spell("after {$subtotal}"))
    before = bench.run("cart", "add", logs, bench.at("return", condition=bench.spell("$subtotal > 0")))
    broker.kill()
    broker.start()
    after = bench.call("get_status")
    assert headline(after) == headline(before) and has(after, "cost", 8) and "  after 0" in after
    assert bench.value(bench.sample.expression("arithmetic")).endswith("9")
    again = bench.resume()
    assert "hit 2)" in again and has(again, "subtotal", 8) and "  after 8" in again
    assert "(step)" in headline(bench.resume("step_over"))
    ids = [line.split()[0] for line in bench.call("list_breakpoints").splitlines()[1:]]
    bench.call("remove_breakpoints", ids=ids[:1])
    assert bench.is_at(bench.resume(), "return")
    assert headline(bench.resume()) == "exited with code 0"
    assert re.search("after 0\nafter 8\nafter 11\n(.*\n)*total 20", bench.call("read_output"))
