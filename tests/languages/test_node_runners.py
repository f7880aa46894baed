"""A stop tells the truth under every runner and compiler, and the tests end as they would without it."""

import re
import time

import pytest

from tests.languages.node import RUNNERS, Suite, shows
from tests.support.agent import Project, connect, headline

pytestmark = pytest.mark.slow

RATES = """
    export const LIMIT = 10;
    export default { name: 'standard' };

    export function fee(n) {
      return n * 2; // @fee
    }
"""
CART = """
    import plan, { LIMIT as MOST, fee } from './rates.EXT';
    import * as rates from './rates.EXT';

    export const OPENING = Number('0'); // @load


    export function total(items) {
      let sum = OPENING; // @first

      for (const item of items) {
        sum += item > MOST ? fee(item) : item; // @add
      }

      return plan.name && rates.LIMIT ? sum : 0; // @return
    }
"""
CART_TEST = """
    import assert from 'node:assert';
    import { total } from './cart.EXT';
    PRELUDE

    test('adds up', async () => {
      const items = [1, 20]; // @items

      await new Promise((done) => setTimeout(done, 10)); // @await
      const due = total(items); // @call
      assert.equal(due, 41); // @check
    });
"""


@pytest.fixture(scope="module", params=RUNNERS)
def suite(request, broker, projects):
    with connect(broker, Project(projects / re.sub(r"\W", "-", request.param))) as agent:
        yield Suite(agent, RUNNERS[request.param])
        agent.stop_all()


@pytest.fixture
def cart(suite):
    suite.write(RATES, "rates")
    suite.write(CART, "cart")
    suite.write(CART_TEST)
    return suite


def test_each_breakpoint_stops_on_its_line_as_often_as_that_runs(cart):
    reply = cart.start("load", "await", "first", "add", "return", "check")
    for marker in ("load", "await", "first", "add", "add", "return", "check"):
        assert cart.is_at(reply, marker)
        if marker == "first":
            assert "sum = 0" not in reply and cart.project.place("call") in reply, reply
        reply = cart.resume()
    assert headline(reply) == "exited with code 0" and "never hit" not in reply, reply


def test_a_modules_first_line_stops(suite):
    suite.write("globalThis.cups = Number('2'); // @first\nglobalThis.cups += 1;\n", "cups")
    suite.write("import './cups.EXT';\nPRELUDE\ntest('nothing', () => {});\n")
    assert suite.is_at(suite.start("first"), "first")
    assert suite.agent.value("globalThis.cups") == "undefined"


def test_a_statement_stops_on_its_first_line_and_a_return_stays_out_of_what_it_returns(suite):
    suite.write(RATES, "rates")
    source = """
        import { fee } from './rates.EXT';
        PRELUDE
        const priced = (rate) => (n) => // @curried
          n * rate;

        function isDear(n) {
          if ( // @if
            fee(n) > 99
          ) return true;
          return ( // @return
            fee(n) > 9
          );
        }

        test('dear', () => {
          isDear(1);
          const price = priced(2); // @call
          price.toString(); // @after
        });
    """
    suite.write(source)
    assert suite.is_at(suite.start("if", "return", "call"), "if")
    assert suite.is_at(suite.resume(), "return") and suite.is_at(suite.resume(), "call")
    reply = suite.resume("step_into")
    while " in priced " in headline(reply):
        assert suite.is_at(reply, "curried")
        reply = suite.resume("step_over")
    assert suite.is_at(reply, "after")


def test_steps_go_by_the_sources_lines(cart):
    assert cart.is_at(cart.start("items"), "items")
    for action, marker in [("step_over", "await"), ("step_over", "call"), ("step_into", "first")]:
        reply = cart.resume(action)
        assert cart.is_at(reply, marker) and "(step" in reply
    reply = cart.resume("step_out")
    assert cart.is_at(reply, "check") and shows(reply, "due = 41")


@pytest.mark.parametrize("action", ["step_out", "step_over"])
def test_a_step_off_an_async_call_ends_in_its_awaiter(suite, action):
    suite.write("""
        PRELUDE
        function brew() {
          return Promise.resolve(2).then((cups) => {
            return cups + 1; // @brew
          });
        }
        test('brews', async () => {
          const cups = await Promise.all([brew(), Promise.resolve().then(() => 0)]);
          Math.abs(cups[0]); // @after
        });
    """)
    reply = suite.start("brew")
    while "cups = 2" in reply or "Return value = 3" in reply:
        reply = suite.resume(action)
    assert suite.is_at(reply, "after") and shows(reply, "cups = [3, 0]")


def test_imported_names_evaluate(cart):
    at = cart.project.at
    reply = cart.start(at("add", condition="item > MOST"), at("first", log="{plan.name} up to {MOST}"))
    assert cart.is_at(reply, "add") and shows(reply, "item = 20", "standard up to 10")
    assert re.findall(r"(?m)^  (\w+) = ", reply) == ["item", "items", "sum"], reply
    expressions = {"fee(3)": "6", "rates.LIMIT + OPENING": "10", "({ MOST })": "{MOST: 10}"}
    expressions["[5].map((MOST) => MOST)"] = "[5]"
    assert {expression: cart.agent.value(expression) for expression in expressions} == expressions
    listed = cart.agent.call("get_variables", scope="global")
    assert shows(listed, "MOST = 10", "OPENING = 0", "plan = {name: 'standard'}")
    assert not re.search(r"(?m)^\s*(_|\w+_1|import_)", listed), listed


def test_a_condition_that_the_adapter_takes_over_knows_imported_names(cart):
    cart.write(CART_TEST.replace("[1, 20]", "[...Array(30).fill(0), 1, 20]"))
    reply = cart.start(cart.project.at("add", condition="item > MOST"))
    assert cart.is_at(reply, "add") and shows(reply, "item = 20")


def test_shadowed_variables_are_all_shown_by_their_own_names(suite):
    suite.write("""
        PRELUDE
        test('shadows', () => {
          const v = Number('1');
          {
            const v = Number('2');
            {
              const v = Number('3');
              Math.abs(v); // @here
            }
            Math.abs(v);
          }
          Math.abs(v);
        });
    """)
    assert shows(suite.start("here"), "v = 3", "(v) = 2", "((v)) = 1")
    assert suite.agent.value("v") == "3"


def test_line_separators_in_strings_and_comments_shift_nothing(suite):
    suite.write("""
        PRELUDE
        const text = 'a\u2028b'; /* \u2029 */
        function twice(a) {
          const x = a + text.length; /* \u2028 */
          const y = x * 2; // @here
          return y;
        }
        test('twice', () => {
          twice(1); // @call
        });
    """)
    reply = suite.start("here")
    assert suite.is_at(reply, "here") and shows(reply, "x = 4") and "y = 8" not in reply
    assert re.search(rf"#1 .*{suite.project.place('call')}\b", reply), reply


def test_only_failures_stop_and_before_any_cleaning_up(suite):
    suite.write("""
        import assert from 'node:assert';
        PRELUDE
        function post(rows) {
          try {
            throw new RangeError('overdrawn'); // @throw
          } catch (error) {
            rows.pop();
            throw error;
          } finally {
            rows.length = 0;
          }
        }
        async function later(rows) {
          await null;
          post(rows);
        }
        test('expects its errors', async () => {
          assert.throws(() => post([1]));
          try { post([2]); } catch (error) { assert.deepEqual(Reflect.ownKeys(error), ['stack', 'message']); }
          await assert.rejects(later([3]));
          await assert.rejects(async () => { await later([4]); });
          await later([5]).catch(() => {});
          const pending = later([6]);
          try { await pending; } catch {}
          await Promise.allSettled([later([7]), Promise.reject(new Error('expected'))]);
          await new Promise((_, reject) => setTimeout(() => reject(new Error('expected')))).catch(() => {});
        });
        test('throws', () => { post([8, 9]); });
        test('rejects', async () => { await later([10, 11]); });
        test('is wrong', () => {
          let open = true;
          try {
            assert.equal(open, false); // @assert
          } finally {
            open = false;
          }
        });
    """)
    reply = suite.start()
    assert suite.is_at(reply, "throw") and shows(reply, "rows = [8, 9]", "RangeError: overdrawn")
    assert suite.is_at(reply := suite.resume(), "throw") and shows(reply, "rows = [10, 11]")
    assert suite.is_at(reply := suite.resume(), "assert") and shows(reply, "open = true")
    assert re.match("exited with code [12345]", headline(suite.resume()))


def test_a_pause_does_not_use_up_a_tests_time(suite):
    body = """async () => {
      const began = [Date.now(), performance.now()];
      const late = new Promise((done) => setTimeout(done, 2000, 'late').unref());
      const work = 6 * 7; // @here
      assert.equal(await Promise.race([late, new Promise((done) => setTimeout(done, 5, work))]), 42);
      assert.ok(Date.now() - began[0] < 2000 && performance.now() - began[1] < 2000);
    }"""
    test = suite.runner.limited.format(body=body, limit=2000)
    suite.write(f"import assert from 'node:assert';\nPRELUDE\n{test}\n")
    assert suite.is_at(suite.start("here"), "here")
    time.sleep(2.5)
    assert headline(reply := suite.resume()) == "exited with code 0", reply
