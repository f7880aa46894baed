"""A script that starts in a Node which was standing by sees what it would in a new one."""

import json
import re
import time

import pytest

from tests.support.agent import headline
from tests.support.brokers import eventually

pytestmark = pytest.mark.slow

PROGRAM = """
    const fs = process.getBuiltinModule('fs');
    const env = Object.entries(process.env).filter(([name]) => !name.startsWith('DEBUG_BROKER')).sort();
    const seen = [process.argv, process.execArgv, process.cwd(), env, new Error().stack];
    seen.push(fs.readFileSync(0, 'utf8'));
    console.log('seen', process.getBuiltinModule('crypto').hash('md5', JSON.stringify(seen)), seen.at(-1));
    const stoodBy = fs.readFileSync('/proc/self/cmdline', 'utf8').includes('standby');
    const origin = Date.now() - performance.now() - performance.timeOrigin;
    const began = Number(fs.readFileSync('/proc/self/stat', 'utf8').split(' ')[21]) / 100;
    const uncounted = parseFloat(fs.readFileSync('/proc/uptime', 'utf8')) - began - process.uptime();
    setTimeout(() => {
      console.log('facts', JSON.stringify({ stoodBy, origin, uncounted }));
      process.exitCode = 3; // @late
    }, 10);
"""


def run_again(agent, broker, **arguments):
    eventually(lambda: broker.filled_pool()["next_runs"])
    time.sleep(1.5)
    return agent.call("restart_debugging", **arguments)


@pytest.mark.parametrize(
    "file", [pytest.param("main.js", marks=pytest.mark.smoke), "main.mjs", "src/main.ts"]
)
def test_it_has_the_same_arguments_variables_stack_input_and_clocks(agent, broker, file):
    agent.project.write(PROGRAM, file)
    launch = {"program": file, "args": ["two words", "--flag"], "stdin": "typed", "env": {"ONLY_HERE": file}}
    replies = [agent.start(None, "late", **launch), run_again(agent, broker)]
    assert all(agent.project.place("late") in headline(reply) for reply in replies)
    first, second = (re.search(r"seen \w+ typed", reply)[0] for reply in replies)
    cold, warm = (json.loads(re.search(r"facts (.*)", reply)[1]) for reply in replies)
    assert first == second
    assert (cold["stoodBy"], warm["stoodBy"]) == (False, True)
    assert warm["uncounted"] > 1 and abs(warm["origin"]) < 1000
    assert headline(agent.call("resume")).startswith("exited with code 3")


def test_options_for_node_itself_get_a_new_one(agent, broker):
    agent.project.write(PROGRAM, "main.js")
    agent.start(program="main.js", stdin="", env={"NODE_OPTIONS": "--stack-trace-limit=3"})
    assert '"stoodBy":false' in run_again(agent, broker)
