"""What is hardest to make calls of, for the languages' own recorders and for stepping."""

import re
import sys
from pathlib import Path

import pytest

from tests.languages.sample import Sample, archives
from tests.recording.test_python import ask, changes
from tests.recording.test_walking import walker
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import HostBroker, eventually

TANGLES = Path(__file__).parent / "tangles"
# A broker that takes one step for too slow, as any does on a busy machine.
IMPATIENT_ONCE = """
from broker.cli.entry import main
from broker.recorder import watchdog

def once(self, thread, fire=watchdog.Watchdog._fire):
    watchdog._TIMEOUT_SECONDS = 600
    fire(self, thread)

watchdog._TIMEOUT_SECONDS, watchdog.Watchdog._fire = 0.1, once
main()
"""
ONE_LINE_LOOP = """
    long add(long n) {
        long sum = 0;
        for (long i = 0; i < n; i++) sum += 2;
        return sum;
    }
    int main(void) {
        return add(100000000) != 200000000;
    }
"""


def record(agent, program, source, *words, **arguments):
    agent.project.write(source, program)
    return agent.start(program=program, record=list(words or "*"), **arguments)


def step(agent, source):
    """A C program that its project builds for itself is stepped."""
    agent.project.write('build = ["cc -g main.c -o main"]', ".debug-broker.toml")
    return record(agent, "main.c", source)


def calls(reply, function):
    """Each as its depth, its first argument and its result."""
    found = re.findall(rf"(?m)^( *)\S*\b{function}#\d\(\$?n=(\d+)\) → (\d+)$", reply)
    return [((len(indent) - len(found[0][0])) // 2, int(n), int(result)) for indent, n, result in found]


@pytest.mark.parametrize("program", sorted(path.name for path in TANGLES.iterdir()))
def test_recursion_callbacks_changes_in_place_and_a_caught_error(agent, program):
    reply = record(agent, program, (TANGLES / program).read_text())
    assert headline(reply) == "exited with code 0" and reply.endswith("24 4 true")
    assert calls(reply, "factorial") == [(0, 4, 24), (1, 3, 6), (2, 2, 2), (3, 1, 1)], reply
    assert calls(reply, "twice") == [(0, 1, 2), (0, 2, 4), (0, 3, 6)], reply
    assert re.search(r"refuse#1\(\$?n=7\) raised .*no 7", reply), reply
    assert not re.search(r"(tangle|main\S*)#1\(\) raised", reply.replace("{closure#0}", " ")), reply
    lines = ask(agent, function="tangle#1")
    assert re.search(r"grow\(.*⇒ \$?doubled = \[2, 4, 6, 4\]", lines), lines
    assert re.search(r"⇒ \$?caught = true", lines) and re.search("(?i)print|log|puts|echo|cout", lines), lines

    reply = agent.settled(agent.call("restart_debugging", record=["twice"], wait_seconds=50))
    assert len(calls(reply, "twice")) == 3 and "tangle" not in reply.partition("output")[0], reply


def test_a_functions_own_function_and_a_package_that_works_as_it_loads(agent, project):
    source = """
        function Cart (items) {
          this.items = items;
        }
        function table () {
          return [1, 2];
        }
        Cart.prices = table();
        Cart.sum = function sum (a, b) {
          return a + b;
        };
        module.exports = Cart;
    """
    project.write(source, "vendor/cart/index.js")
    reply = record(agent, "main.js", "const Cart = require('./vendor/cart');\nCart.sum(1, 2);", "*", "cart")
    assert re.search(r"(?m)^ +Cart\.sum#1\(this=.*, a=1, b=2\) → 3$", reply) and "table" not in reply, reply
    assert "return a + b" in ask(agent, function="Cart.sum")


def test_a_package_that_calls_the_workspace_as_jest_loads_it(agent, project):
    project.write('{"devDependencies": {"jest": "30.2.0"}}', "package.json")
    project.write("exports.price = function price (n) {\n  return n;\n};", "config.js")
    package = """
        function table () {
          return [require('../../config').price(5)];
        }
        exports.prices = table();
        exports.sum = function sum (a, b) {
          return a + b;
        };
    """
    project.write(package, "vendor/cart/index.js")
    source = """
        test('adds', () => {
          const cart = require('./vendor/cart');
          cart.sum(1, 2);
        });
    """
    project.write(source, "cart.test.js")
    reply = agent.start(test="cart.test.js", record=["*", "cart"])
    assert re.search(r"price#1\(.*n=5\) → 5\n.*sum#1\(.*a=1, b=2\) → 3", reply), reply
    assert "table" not in reply, reply


def test_a_package_that_works_as_ruby_loads_it(agent, project):
    source = """
        def table
          [1, 2]
        end
        PRICES = table
        module Cart
          def self.sum(a, b)
            a + b
          end
        end
    """
    project.write(source, "vendor/cart/cart.rb")
    main = "require_relative 'vendor/cart/cart'\ntotal = Cart.sum(1, 2)\nputs total"
    reply = record(agent, "main.rb", main, "*", "cart")
    assert re.search(r"(?m)sum#1\(.*a=1, b=2\) → 3$", reply) and "table" not in reply, reply


def test_async_calls_that_overtake_each_other_keep_their_own_lines(agent):
    source = """
        async function fetch(name, turn) {
          const before = name.toUpperCase();
          await turn;
          const after = before + '!';
          return after;
        }
        async function main() {
          const { promise, resolve } = Promise.withResolvers();
          const slow = fetch('a', promise);
          const quick = await fetch('b', null);
          resolve();
          console.log(quick, await slow);
        }
        main();
    """
    reply = record(agent, "main.js", source)
    assert re.findall(r"fetch#(\d)\(name='(.)'.*→ '(..)'", reply) == [("1", "a", "A!"), ("2", "b", "B!")]
    assert changes(ask(agent, variable="after")) == ["after = 'B!'", "after = 'A!'"]


@pytest.mark.parametrize(
    ("program", "source"),
    [
        (
            "main.js",
            """
            function* amounts() {
              yield 1;
              yield 2;
            }
            function add() {
              try { throw new Error('no'); } catch (error) { console.log(error.message); }
              let sum = 0;
              for (const each of amounts()) {
                sum += each; // @add
              }
              return sum;
            }
            console.log(add());
            """,
        ),
        (
            "main.php",
            """
            <?php
            $sum = 0;
            foreach ([1, 2] as $each) {
                $sum += $each; // @add
            }
            echo $sum;
            """,
        ),
    ],
    ids=["generator", "foreach"],
)
def test_each_round_of_a_loop_of_one_statement(agent, project, program, source):
    record(agent, program, source)
    history = ask(agent, variable="sum")
    assert re.findall(rf"{project.place('add')} .*⇒ \$?sum = (\d)", history) == ["1", "3"], history


@pytest.mark.smoke
def test_a_cpp_function_that_returns_a_string_is_one_call_with_its_plain_name(agent):
    source = """
        #include <string>
        std::string name(int n) {
            std::string text = "n";
            return text + std::to_string(n);
        }
        int main() {
            return name(3).empty();
        }
    """
    assert re.findall(r"name\S*#.*", record(agent, "main.cpp", source)) == ['name#1(n=3) → "n3"']


def test_a_rust_result_that_gdb_would_misread_is_left_out(agent):
    source = """
        fn small() -> Option<i32> {
            Some(2)
        }
        fn large() -> Option<String> {
            Some("hi".to_string())
        }
        fn main() {
            let both = (small(), large());
            println!("{both:?}");
        }
    """
    reply = record(agent, "main.rs", source)
    assert "small#1()\n" in reply and 'large#1() → Some("hi")' in reply, reply


def test_an_installed_package_is_recorded_by_name(agent, project):
    project.write(
        "exports.pad = (text) => {\n  const padded = ` ${text}`;\n  return padded;\n};", "vendor/pad/index.js"
    )
    reply = record(
        agent, "main.js", "const { pad } = require('./vendor/pad');\nconsole.log(pad('x'));", "pad"
    )
    assert re.search(r"pad#1\(.*text='x'\) → ' x'", reply), reply


def test_a_long_loop_on_one_line_is_let_run(agent):
    assert "add#1(n=100000000) → 200000000" in step(agent, ONE_LINE_LOOP)
    assert "⇒ sum = 200000000\n[lines were cut from the recording here]" in ask(agent, function="add#1")


def test_one_slow_step_cuts_nothing(tmp_path, projects, project, python_image):
    source = """
        int main(void) {
            long sum = 0;
            for (long i = 0; i < 500; i++) sum += 2;
            sum += 1;
            return sum != 1001;
        }
    """
    broker = HostBroker(tmp_path, projects, "docker")
    broker.command = [sys.executable, "-c", IMPATIENT_ONCE]
    try:
        with connect(broker.start(), project) as agent:
            assert headline(step(agent, source)) == "exited with code 0"
            lines = ask(agent, function="main#1")
    finally:
        broker.stop()
    assert "sum = 1000" in lines and "sum = 1001" in lines and "cut" not in lines, lines


def test_only_the_first_sixty_locals_are_watched(agent):
    names = ", ".join(f"v{number:02} = 0" for number in range(1, 62))
    record(agent, "main.c", f"int main(void) {{\n  int {names};\n  v60 = 6;\n  v61 = 7;\n  return 0;\n}}")
    assert changes(ask(agent, function="main#1"))[1:] == ["v60 = 6"]


def test_past_its_budget_it_keeps_only_the_failure(own_broker, python_image, project):
    source = """
        #include <stdlib.h>
        void check(int sum) {
            int limit = 10;
            if (sum > limit) abort(); // @raise
        }
        int main(void) {
            int sum = 0;
            for (int round = 0; round < 1000; round++) {
                sum += round;
            }
            check(sum);
        }
    """
    broker = own_broker("docker", max_stepped_lines=20, adapter_archives=archives())
    with connect(broker, project) as agent:
        reply = step(agent, source)
        assert "SIGABRT" in headline(reply) and "20 lines (BROKER_MAX_STEPPED_LINES)" in reply
        assert re.search(rf"check#1\(sum=499500\) raised .*\[at {project.place('raise')}\]", reply), reply
        assert "limit = 10" in ask(agent, view="call")


def test_stepping_ends_at_its_time_and_the_program_goes_on(own_broker, project, python_image):
    source = """
        int main(void) {
            long sum = 0;
            for (int round = 0; round < 100000; round++) {
                sum += round;
            }
            return sum != 4999950000;
        }
    """
    with connect(own_broker("docker", max_stepping_seconds=0.5), project) as agent:
        reply = step(agent, source)
        assert headline(reply) == "exited with code 0" and "BROKER_MAX_STEPPING_SECONDS" in reply


@pytest.mark.parametrize("language", ["go", "javascript", "php", "ruby"])
def test_pause_makes_it_an_ordinary_run(agent, project, language):
    sample = Sample(language)
    sample.copy_to(project)
    agent.start(program=sample.program, args=["spin"], record=["spin"], wait_seconds=0)
    eventually(lambda: "spinning" in agent.call("read_output"), 600)
    assert re.search(r"paused at .* in \S*spin", agent.call("pause"))
    assert "ends where the program was paused" in ask(agent, function="spin#1")
    agent.call("set_breakpoints", breakpoints=[project.at("spin")])
    assert "(breakpoint b1" in agent.call("resume", wait_seconds=50)


@pytest.mark.parametrize(
    ("program", "source", "functions"),
    [
        (
            "main.c",
            """
            struct box { int n; } one;
            enum side { LEFT, RIGHT };
            struct box *fill(int n) {
                one.n = n;
                return &one;
            }
            enum side
            pick(int n)
            {
                return n ? RIGHT : LEFT;
            }
            int main(void) {
                return fill(7)->n + pick(7) - 8;
            }
            """,
            ("fill", "pick"),
        ),
        (
            "main.js",
            """
            class Router {
              match(n) {
                return n;
              }
              use(n) {
                return n;
              }
            }
            const tools = {
              select(n) {
                return n;
              },
            };
            new Router().match(7) + new Router().use(7) + tools.select(7);
            """,
            ("match", "use", "select"),
        ),
    ],
    ids=["c", "javascript"],
)
def test_a_function_is_found_whatever_its_head_begins_with(agent, program, source, functions):
    reply = record(agent, program, source, *functions)
    assert [name for name in functions if f"{name}#1(" in reply and "n=7" in reply] == list(functions), reply


def test_a_function_breakpoint_finds_typescript_from_a_javascript_program(agent, project):
    project.write('import { helper } from "./b.ts";\nconsole.log(helper(1));', "main.mjs")
    project.write(
        "export function helper<T extends number>(\n  x: T,\n): number {\n  return x + 1;\n}", "b.ts"
    )
    reply = agent.start(program="main.mjs", breakpoints=[{"function": "helper"}])
    assert headline(reply) == "paused at b.ts:4 in helper (breakpoint b1, hit 1)"
    assert "x = 1" in reply


def test_a_walk_with_no_data_flow_puts_a_changed_part_in_its_variable(agent):
    source = """
        struct pair { int a, b; };
        int main(void) {
            struct pair both = {1, 2};
            both.a = 8;
            return 0;
        }
    """
    look = walker(agent, session_of(record(agent, "main.c", source)))
    shown = [(value["name"], value["value"]) for value in look("moment", move="last")["values"]]
    assert shown == [("both", "pair(a=8, b=2)")]
