"""Where a Node program stops, and that being debugged changes nothing else."""

import json
import re
import time

import pytest

from tests.languages.node import shows
from tests.support.agent import headline

pytestmark = pytest.mark.slow

LEAVING = {
    "for of": "for (const x of [1, 2, 3]) {\nif (x === n) return false;\nif (x === 99) return null;\n}",
    "finally": "try {\nif (n === 2) return false;\nif (n === 9) return null;\n} finally {\nn++;\n}",
}


def is_at(reply, project, marker):
    assert headline(reply).startswith(f"paused at {project.place(marker)} "), reply
    return True


def resume(agent, action="continue"):
    return agent.call("resume", action=action, wait_seconds=50)


def write_package(project, **tools):
    project.write(json.dumps({"devDependencies": tools}), "package.json")


@pytest.mark.parametrize("action", ["step_out", "step_over", "step_into"])
@pytest.mark.parametrize("body", LEAVING.values(), ids=LEAVING)
def test_a_step_follows_a_return_that_has_to_clean_up(agent, project, body, action):
    outer = "const outer = (n) => {\nconst r = inner(n);\nreturn r; // @after\n};\nouter(2);\nouter(7);\n"
    project.write(
        f"const inner = (n) => {{\nMath.abs(n); // @first\n{body}\nreturn true;\n}};\n{outer}", "main.js"
    )
    reply = agent.start(program="main.js", breakpoints=[project.at("first", condition="n === 2")])
    while " in inner " in headline(reply):
        assert "n = 7" not in reply
        reply = resume(agent, action)
    assert is_at(reply, project, "after") and shows(reply, "n = 2", "r = false")


@pytest.mark.parametrize("action", ["step_over", "step_into", "step_out"])
@pytest.mark.parametrize("result", ["null", "true", "0"])
def test_a_step_after_removing_a_functions_last_breakpoint_keeps_its_result(agent, project, action, result):
    source = f"function f(n) {{\nif (n) {{\nreturn {result}; // @here\n}}\n}}\nconsole.log('got', f(1));\n"
    project.write(source, "main.js")
    agent.start(None, "here", program="main.js")
    agent.call("remove_breakpoints", all=True)
    resume(agent, action)
    assert resume(agent).endswith(f"got {result}")


def test_a_step_after_removing_a_functions_last_breakpoint_misses_no_line(agent, project):
    source = "function f() {\nlet a = null; // @here\nlet b = 0; // @next\nreturn [a, b];\n}\nf();\n"
    project.write(source, "main.js")
    agent.start(None, "here", program="main.js")
    agent.call("remove_breakpoints", all=True)
    assert is_at(resume(agent, "step_over"), project, "next")


def test_a_condition_that_hides_an_error_says_so(agent, project):
    source = "const rows = Array(30).fill({});\nfor (let n = 0; ; n++) {\nrows[n].seen = n; // @here\n}\n"
    project.write(source, "main.js")
    reply = agent.start(program="main.js", breakpoints=[project.at("here", condition="n === 99")])
    assert headline(reply) == "exited with code 1" and "this very statement throws does not pause" in reply


def test_a_step_goes_on_past_errors_that_are_caught_and_counts_no_hit_twice(agent, project):
    source = """
        function attempt() {
          try { JSON.parse('{'); } catch { return 1; }
        }
        let sum = Number('1'); sum += attempt(); // @first
        await new Promise((done) => setTimeout(() => done(attempt()))); // @second
        console.log(sum); // @third
    """
    project.write(source, "main.mjs")
    agent.start(None, "first", program="main.mjs")
    for marker in ("first", "second", "third"):
        reply = resume(agent, "step_over")
        assert is_at(reply, project, marker) and headline(reply).endswith("(step)")


def test_a_step_over_the_end_of_a_call_does_not_enter_the_next(agent, project):
    source = """
        const bus = new (require('events'))();
        bus.on('tea', function first() {
          Math.abs(1); // @first
        });
        bus.on('tea', function second() {
          Math.abs(2);
        });
        bus.emit('tea');
        Math.abs(3); // @after
    """
    project.write(source, "main.js")
    agent.start(None, "first", program="main.js")
    assert " in EventEmitter.first " in headline(resume(agent, "step_over"))
    assert is_at(resume(agent, "step_over"), project, "after")


@pytest.mark.parametrize("separator", ["\u2028", "\u2029", "\r"], ids=ascii)
def test_an_unusual_line_end_shifts_nothing(agent, project, separator):
    source = "/* a~b */\nfunction f(a) {\n  let x = a + 1;\n  let y = x * 2; // @here\n}\nf(1); // @call\n"
    project.write(source.replace("~", separator), "main.js")
    reply = agent.start(program="main.js", breakpoints=[{"file": "main.js", "text": "let y"}])
    assert is_at(reply, project, "here") and shows(reply, "x = 2") and project.place("call") in reply
    assert re.search(r"(?m)^> +\d+ +let y", reply) and "y = 4" not in reply, reply


@pytest.mark.parametrize("jest", ["29.7.0", "30.2.0"])
def test_jest_stops_on_the_very_line_at_every_launch(agent, project, jest):
    write_package(project, jest=jest)
    source = """
        const RATE = Number('10'); // @first

        exports.due = function due(sum) {

          const tax = sum / RATE; // @tax

          const total = sum + tax;
          return total;
        };
    """
    project.write(source, "price.js")
    source = """
        jest.setTimeout(1000);

        test('due', async () => {
          await new Promise((done) => setTimeout(done, 10)); // @await
          expect(require('./price').due(30)).toBe(33);
          expect(() => JSON.parse('{')).toThrow();
          await expect(async () => { await null; throw new Error('no'); }).rejects.toThrow('no');
        });
    """
    project.write(source, "price.test.js")
    reply = agent.start(None, "await", "first", "tax", test="price.test.js")
    for launch in range(4):
        reply = agent.settled(agent.call("restart_debugging", wait_seconds=50)) if launch else reply
        for marker in ("await", "first", "tax"):
            assert is_at(reply, project, marker) and "tax = 3" not in reply
            reply = resume(agent)
        assert headline(reply) == "exited with code 0", reply


def test_a_step_out_of_vitests_loader_ends_in_the_module_that_still_has_lines(agent, project):
    write_package(project, vitest="3.2.4")
    project.write("export const LIMIT = 10;", "rates.js")
    project.write("export * from './rates.js'; // @last", "index.js")
    source = """
        import { test } from 'vitest';
        import { LIMIT } from './index.js';
        test('limit', () => LIMIT); // @after
    """
    project.write(source, "main.test.js")
    agent.start(None, "last", test="main.test.js")
    assert "resolveUrl" in headline(resume(agent, "step_into"))
    assert is_at(resume(agent, "step_out"), project, "after")


def test_compiled_code_with_no_map_is_not_taken_for_its_source(agent, project):
    source = """
        require.extensions['.txt'] = (module, file) =>
          module._compile('let added;\\nadded = 1;\\n' + require('fs').readFileSync(file, 'utf8'), file);
        require('./brew.txt');
    """
    project.write(source, "main.js")
    project.write("const cups = 2; // @here\nthrow new Error('no tea');\n", "brew.txt")
    reply = agent.start(None, "here", program="main.js")
    assert headline(reply).startswith("paused at <compiled brew.txt>:4 "), reply
    assert "error: this file runs as compiled code with no source map" in reply


@pytest.mark.parametrize(("runner", "version"), [("tape", "5.9.0"), ("tap", "16.3.10"), ("tap", "21.1.0")])
def test_a_failed_assertion_that_throws_nothing_stops(agent, project, runner, version):
    write_package(project, **{runner: version})
    source = f"""
        require('{runner}').test('cart', (t) => {{
          const actual = 20;
          t.equal(actual, 20);
          t.throws(() => JSON.parse('{{'));
          t.equal(actual, 22, 'later', {{ todo: true }});
          t.equal(actual, 21, 'adds up'); // @failing
          t.end();
        }});
    """
    project.write(source, "cart.test.js")
    reply = agent.start(test="cart.test.js")
    assert is_at(reply, project, "failing") and "(test failed" in reply
    assert shows(reply, "actual = 20", "Assertion failed: adds up")
    assert re.search(r"(?m)^(wanted|expected): 21$", reply), reply
    assert headline(resume(agent)) == "exited with code 1"


def test_an_error_is_called_uncaught_only_if_it_is(agent, project):
    source = """
        async function brew() {
          throw new Error('no tea'); // @throw
        }
        async function* pour() {
          throw new Error('no cup');
        }
        try { for await (const cup of pour()); } catch {}
        try { await import('./absent.mjs'); } catch {}
        const early = Promise.reject(new Error('no milk'));
        early.catch(() => {});
        await new Promise((done) => setTimeout(() => {
          const order = { tea: brew() };
          order.tea.catch(done);
        }));
        JSON.parse('{'); // @parse
    """
    project.write(source, "main.mjs")
    reply = agent.start(program="main.mjs")
    assert is_at(reply, project, "throw") and headline(reply).endswith("(rejection with no handler yet)")
    reply = resume(agent)
    assert is_at(reply, project, "parse") and headline(reply).endswith("(uncaught exception)")


def test_a_getter_that_v8_runs_at_a_throw_is_owned_up_to(agent, project):
    source = "class Late extends Error { get message() {} }\ntry { throw new Late(); } catch {}\n"
    project.write(source, "main.mjs")
    assert "V8 ran the getter Late.message" in agent.start(program="main.mjs")


def test_an_error_from_nodes_own_code_stops_at_the_call(agent, project):
    source = """
        require('node:test')('reads', () => {
          let isOpen = true;
          try {
            require('fs').readFileSync('absent'); // @read
          } finally {
            isOpen = false;
          }
        });
    """
    project.write(source, "read.test.js")
    reply = agent.start(test="read.test.js")
    assert is_at(reply, project, "read") and "ENOENT" in reply and shows(reply, "isOpen = true")


def test_a_program_that_closes_its_descriptors_still_stops(agent, project):
    source = """
        const fs = require('fs');
        for (const fd of fs.readdirSync('/proc/self/fd')) {
          try {
            if (fd > 2 && fs.fstatSync(+fd).isSocket()) fs.closeSync(+fd);
          } catch {}
        }
        const answer = 6 * 7;
        console.log(answer); // @here
    """
    project.write(source, "main.js")
    reply = agent.start(None, "here", program="main.js")
    assert is_at(reply, project, "here") and shows(reply, "answer = 42")
    assert headline(resume(agent)) == "exited with code 0"


def test_a_program_that_closes_its_inspector_is_said_to(agent, project):
    source = "require('inspector').close();\nsetTimeout(() => {\n  console.log('ran'); // @here\n}, 1500);\n"
    project.write(source, "main.js")
    reply = agent.start(None, "here", program="main.js")
    assert headline(reply) == "exited with code 0" and "closed its debugger's connection" in reply, reply
    assert "never ran" not in reply


def test_a_paused_child_does_not_use_up_its_parents_patience(agent, project):
    source = """
        const { spawnSync } = require('child_process');
        const { status, stdout, stderr } = spawnSync('node', ['child.js'], { timeout: 5000 });
        console.log(JSON.stringify([status, `${stdout}`, `${stderr}`]));
    """
    project.write(source, "main.js")
    project.write("console.log(Promise.resolve(1)); // @here\n", "child.js")
    assert is_at(agent.start(None, "here", program="main.js"), project, "here")
    time.sleep(5.5)
    assert shows(agent.settled(resume(agent)), r'[0,"Promise { 1 }\n",""]')
