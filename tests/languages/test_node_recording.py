"""The recorder inside Node, under every runner and compiler."""

import re
from pathlib import Path

import pytest

from tests.languages.node import RUNNERS, Suite
from tests.recording.test_python import ask, changes
from tests.support.agent import Project, connect, headline, session_of
from tests.support.brokers import eventually

pytestmark = pytest.mark.slow

UNCHANGED = Path(__file__).parent / "node_unchanged.js"
RATES = """
    export let charged = 0;
    export default { name: 'standard' };

    export function fee({ weight }, rate = 2) {
      charged += 1; // @charged
      return weight * rate; // @fee
    }
"""
CART = """
    import plan, { charged, fee } from './rates.EXT';

    export const OPENING = fee({ weight: 5 });

    export class Cart {
      constructor(items) {
        this.items = items;
      }

      async total(pause) {
        let sum = 0; // @first
        for (const item of this.items) {
          await pause();
          sum = fee(item); // @add
        }
        const count = charged;
        return plan?.name && count ? sum : -1; // @return
      }
    }
"""
CART_TEST = """
    import assert from 'node:assert';
    import { Cart } from './cart.EXT';
    PRELUDE

    test('refuses', () => {
      assert.throws(() => JSON.parse('{'));
    });

    test('adds up', async () => {
      const cart = new Cart([{ weight: 1 }, { weight: 0 }]);
      const due = await cart.total(() => new Promise((done) => void setTimeout(done, 1)));
      assert.strictEqual(due, 41); // @check
    });
"""


@pytest.fixture(scope="module", params=RUNNERS)
def suite(request, broker, projects):
    with connect(broker, Project(projects / re.sub(r"\W", "-", f"recorded {request.param}"))) as agent:
        yield Suite(agent, RUNNERS[request.param])
        agent.stop_all()


def record(agent, source, program="main.js", **arguments):
    agent.project.write(source, program)
    return agent.start(program=program, record=["*"], **arguments)


def test_a_failure_is_followed_in_the_sources_names_and_lines(suite):
    for name, source in (("rates", RATES), ("cart", CART), ("main.test", CART_TEST)):
        suite.write(source, name)
    agent, place = suite.agent, suite.project.place
    reply = suite.start(record=["*"])
    assert headline(reply) == "exited with code 1" and f"[at {place('check')}]" in reply, reply
    assert re.search(r"(?m)^ *test adds up#1\(", reply), reply
    assert re.search(r"Cart\.total#1\(pause=.*\) → 0\n", reply), reply
    assert re.search(r"fee#\d\(weight=0, rate=2\) → 0", reply), reply
    assert ("weight=5" in reply) == (suite.runner.entry == "program"), reply
    origin = ask(agent, view="origin", variable="due")
    assert place("fee") in origin.splitlines()[0] and place("add") in origin, origin
    assert place("charged") in ask(agent, view="origin", variable="count").splitlines()[0]
    lines = ask(agent, function="Cart.total#1")
    assert changes(ask(agent, variable="sum"))[:2] == ["sum = 0", "sum = 2"], lines
    assert not re.search(
        r"\b_[a-z]|_\d\b|__|exports|import_", reply.partition("\noutput")[0] + origin + lines
    )
    assert f"{place('check')}:" in agent.call("read_output")
    agent.stop_all()


@pytest.mark.parametrize("program", ["main.js", "main.mjs", "main.ts"])
def test_results_messages_stacks_and_texts_are_those_of_a_plain_run(agent, program):
    agent.project.write(UNCHANGED.read_text(), program)
    outputs = []
    for arguments in ({"exceptions": "none"}, {"record": ["*"]}):
        reply = agent.start(program=program, **arguments)
        assert headline(reply) == "exited with code 0", reply
        output = agent.call("read_output", session=session_of(reply))
        # V8's column for a field depends on what stands before it.
        outputs.append(re.sub(r"(?m):\d+\)?$", "", output).splitlines()[2:])
        agent.stop_all()
    assert outputs[0] == outputs[1] and "done" in outputs[0][-1]
    assert "false == true" not in "".join(outputs[0])
    assert re.search(r"\d{3} lines in", reply) and "is not recorded:" not in reply, reply


@pytest.mark.parametrize("flags", [[], ["--no-addons"]], ids=["mapped", "written"])
def test_nodes_own_type_stripping_a_worker_and_a_kill(agent, project, flags):
    source = """
        import { Worker, isMainThread } from 'node:worker_threads';
        function half(n: number): number {
          return n / 2;
        }
        if (isMainThread) {
          new Worker(import.meta.filename).on('exit', () => {
            const last: number = half(8);
            process.kill(process.pid, 'SIGKILL');
          });
        } else half(2);
    """
    project.write(source, "main.mts")
    reply = agent.start(command=["node", *flags, "main.mts"], record=["*"])
    assert "half#2(n=2) → 1" in reply.replace("#1(n", "#2(n") and "worker" in reply, reply
    assert changes(ask(agent, variable="last")) == ["last = 4"] and "Warning" not in reply


@pytest.mark.parametrize("version", ["18", "20", "22"])
def test_other_versions_of_node(agent, project, version):
    project.write(version, ".nvmrc")
    project.write("exports.twice = (n) => n * 2;", "twice.cjs")
    project.write("export const half = (n: number) => n / 2;", "half.mts")
    source = """
        import { half } from './half.mts';
        import { twice } from './twice.cjs';
        const found: number = half(twice(4));
        console.log(new Error('here').stack); // @stack
    """
    reply = record(agent, source, "main.mts")
    assert "twice#1(n=4) → 8" in reply and "half#1(n=8) → 4" in reply, reply
    assert f"{project.place('stack')}:13" in reply, reply


def test_an_inline_snapshot_is_written_in_its_place(agent, project):
    project.write('{"devDependencies": {"jest": "30.2.0"}}', "package.json")
    source = """
        test('keeps', () => {
          jest.useFakeTimers();
          const sizes = { a: 1 };
          expect(sizes.a).toMatchInlineSnapshot();
          expect(sizes.a + 1).toMatchInlineSnapshot(`2`);
        });
    """
    project.write(source, "a.test.js")
    reply = agent.start(command=["jest", "--ci=false"], record=["*"])
    assert headline(reply) == "exited with code 0" and "1 snapshot written" in reply, reply


def test_tape_fails_without_throwing(agent, project):
    project.write('{"devDependencies": {"tape": "5.9.0"}}', "package.json")
    source = """
        const test = require('tape');
        test('adds', (t) => {
          t.equal(1 + 1, 3, 'the sum'); // @check
          t.end();
        });
    """
    project.write(source, "a.test.js")
    reply = agent.start(test="a.test.js", record=["*"])
    assert project.place("check") in reply.partition("\noutput")[0], reply


def test_a_test_is_named_by_its_title_which_is_masked_and_hides_no_function(agent, project):
    key = "ghp_" + "a1B2" * 9
    source = f"""
        const {{ beforeEach, test }} = require('node:test');
        class Cart {{ add(n) {{ return n + 1; }} }}
        beforeEach(() => {{ new Cart(); }});
        test('can add', () => {{ new Cart().add(1); }});
        test('calls f(x)', () => {{ new Cart().add(2); }});
        test('takes {key}', () => {{ new Cart(); }});
    """
    project.write(source, "titles.test.js")
    reply = agent.start(test="titles.test.js", record=["*"]).partition("\noutput")[0]
    assert "beforeEach#1(" in reply and "test takes " in reply and key not in reply, reply
    assert "n=2) → 3  [from test calls f(x)#1]" in ask(agent, function="add")
    assert ask(agent, function="can add").startswith("test can add#1()")
    assert "n=2) → 3" in ask(agent, function="test calls f(x)#1")


def test_what_cannot_be_instrumented_runs_with_a_note(agent):
    reply = record(agent, "function old(o) { with (o) return a; }\nconsole.log(old({ a: 5 }));")
    assert "old is not recorded, since it has a `with` statement" in reply and reply.endswith("5"), reply


@pytest.mark.parametrize("program", ["main.js", "main.ts"])
def test_after_a_pause_steps_variables_and_errors_are_ordinary(agent, project, program):
    source = """
        const state = { goesOn: true };
        function check(n) {
          const limit = n + 1; // @limit
          if (limit > 0) state.last = limit; // @branch
          return limit; // @return
        }
        function fail(reason) {
          throw new Error(reason); // @throw
        }
        function main() {
          console.log('spinning');
          while (state.goesOn) {
            state.seen = check(1); // @call
            state.seen += 1; // @after
          }
          fail('over');
        }
        main();
    """

    def move(action):
        return agent.settled(agent.call("resume", action=action, wait_seconds=50))

    record(agent, source, program, wait_seconds=0)
    eventually(lambda: "spinning" in agent.call("read_output"), 120)
    assert f"paused at {program}" in agent.call("pause")
    agent.call("set_breakpoints", breakpoints=[project.at("call")])
    assert f"paused at {project.place('call')}" in move("continue")
    for action, marker in [("step_into", "limit"), ("step_over", "branch"), ("step_over", "return")]:
        reply = move(action)
        assert f"paused at {project.place(marker)}" in reply and "$dbr" not in reply, reply
    variables = agent.call("get_variables")
    assert "limit = 2" in variables and "$dbr" not in variables, variables
    assert "recording/" not in agent.call("get_stack")
    assert f"paused at {project.place('after')}" in move("step_out") + move("step_over")
    agent.call("evaluate", expressions=["state.goesOn = false"])
    reply = move("continue")
    assert f"paused at {project.place('throw')}" in reply and "uncaught" in reply, reply
    assert headline(move("continue")) == "exited with code 1"
