"""Node's values are shown as they are, and showing them runs none of the program."""

import pytest

from tests.languages.node import shows
from tests.support.agent import headline

pytestmark = pytest.mark.slow


def stop_in(agent, body, before=""):
    agent.project.write(
        f"{before}\nfunction work() {{\n{body}\n  return 0; // @here\n}}\nwork();\n", "main.js"
    )
    return agent.start(None, "here", program="main.js")


def test_values_are_shown_as_they_are(agent):
    values = {
        "new Date('2020-01-02T03:04:05.100Z')": "2020-01-02T03:04:05.100Z",
        "new (class Day extends Date {})(900)": "Day(1970-01-01T00:00:00.900Z)",
        "new Date(NaN)": "Invalid Date",
        "Object.assign(new Array(3), { 1: 'a' })": "[<empty>, 'a', <empty>]",
        "[undefined, null, -0, 10n ** 20n]": "[undefined, null, -0, 100000000000000000000n]",
        "({ 0: 'a', b: new Date(1) })": "{\"0\": 'a', b: 1970-01-01T00:00:00.001Z}",
        "new Map([['tea', 2], [{ id: 1 }, 3]])": "{'tea': 2, entry 1: {key: {id: 1}, value: 3}}",
        "new Set(['a'])": "['a']",
        "new Uint8Array([1, 2]).buffer": "[1, 2]",
        "Promise.resolve(4)": "Promise(PromiseState='fulfilled', PromiseResult=4)",
        "Object.assign(new TypeError('no'), { code: 7 })": "TypeError: no",
        "/a+/gi": "/a+/gi",
        "Object(5)": "Number(5)",
        "Object.create(null)": "{}",
        "'it\\'s\\n\\ud800'": "'it\\'s\\n\\ud800'",
    }
    reply = stop_in(agent, "\n".join(f"  const v{n} = {code};" for n, code in enumerate(values)))
    assert shows(reply, *(f"v{n} = {text}" for n, text in enumerate(values.values())))
    assert {code: agent.value(code) for code in values} == values
    assert shows(
        agent.call("get_variables", names=["v3.length", "v10.code"]), "v3.length = 3", "v10.code = 7"
    )


def test_a_stop_runs_no_getter_and_no_trap(agent):
    classes = """
        const calls = [];
        class Loud {
          #hidden = 5;
          get size() { calls.push('size'); }
          toString() { calls.push('toString'); }
          get [Symbol.toStringTag]() { calls.push('tag'); }
          static get name() { calls.push('class'); }
        }
        class Failure extends Error {
          get message() { calls.push('message'); }
          get name() { calls.push('name'); }
        }
        class Day extends Date {
          toISOString() { calls.push('iso'); }
          getTime() { calls.push('time'); }
        }
        Error.prepareStackTrace = () => calls.push('stack');
        process.on('exit', () => console.log('calls', JSON.stringify(calls)));
    """
    body = """
        const loud = new Loud(), failure = new Failure(), day = new Day(0);
        const nested = { list: [failure], map: new Map([[failure, new Error('plain')]]) };
        const own = { get next() { calls.push('next'); } };
        const traps = new Proxy({}, { get: (_, trap) => void calls.push(trap) });
        const proxy = new Proxy({ a: 1 }, traps), heir = Object.create(proxy);
        const numbers = new Set([1, 2]).values();
        process.on('exit', () => console.log('left', [...numbers].join()));
        calls.length = 0;
    """
    reply = stop_in(agent, body, classes)
    assert (
        shows(reply, "failure = Failure: <getter>", "proxy = Proxy(Target={a: 1})") and "#hidden=5" in reply
    )
    agent.call("get_variables", depth=4)
    assert shows(agent.call("resume", wait_seconds=50), "calls []", "left 1,2")


def test_objects_that_node_fills_in_lazily_can_be_shown(agent):
    assert "whole = " in stop_in(agent, "  const whole = globalThis, util = require('util');")
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 0"


def test_variables_are_read_again_after_an_expression_changed_them(agent):
    stop_in(agent, "  let cups = 1;")
    assert agent.value("cups = 5") == "5"
    assert shows(agent.call("get_variables"), "cups = 5")


def test_an_endless_expression_is_interrupted(agent):
    stop_in(agent, "  const cups = 1;")
    reply, _ = agent.attempt("evaluate", expressions=["(() => { for (;;); })()"], timeout_seconds=1)
    assert "It was interrupted and no longer runs" in reply
    assert agent.value("cups") == "1"
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 0"


def test_a_huge_string_is_cut_in_the_program(agent):
    stop_in(agent, "  const text = 'x'.repeat(2e8);")
    assert "xxx…' (200000000 chars)" in agent.call("get_variables", names=["text"])
