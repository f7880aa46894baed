"""The tools of Microsoft's DebugMCP, by their own names."""

import json
import sqlite3

import pytest

from tests.dialects.conftest import CART, every_transport, signatures
from tests.support.agent import connect, headline
from tests.support.brokers import eventually

DIALECT = "debugmcp"


def mark(agent, marker, file="main.py", **more):
    project = agent.project
    return agent.call("add_breakpoint", fileFullPath=project.full(file), line=project.line(marker), **more)


def start(agent, file="main.py", **more):
    project = agent.project
    return agent.call(
        "start_debugging", fileFullPath=project.full(file), workingDirectory=str(project.root), **more
    )


def test_the_names_are_that_servers(agent):
    assert signatures(agent) == {
        **dict.fromkeys(["stop_debugging", "restart_debugging", "step_over", "step_into", "step_out"], ""),
        **dict.fromkeys(
            ["continue_execution", "pause_execution", "clear_all_breakpoints", "list_breakpoints"], ""
        ),
        "start_debugging": "configurationName fileFullPath* testName workingDirectory*",
        "add_breakpoint": "condition fileFullPath* line*",
        "add_logpoint": "condition fileFullPath* line* logMessage*",
        "remove_breakpoint": "fileFullPath* line*",
        "list_variable_names": "scope",
        "get_variables_values": "scope variableNames*",
        "evaluate_expression": "expression*",
    }


@every_transport
def test_the_usual_workflow(agent, project):
    assert "saved bp-1 main.py:18, `subtotal += scaled(item.price)" in mark(
        agent, "add", condition="item.price == 3"
    )
    done = {"fileFullPath": project.full(), "line": project.line("done")}
    agent.call("add_logpoint", **done, logMessage="ends with {subtotal}")
    assert headline(start(agent)) == f"paused at {project.place('add')} in total (breakpoint bp-1, hit 1)"
    assert "subtotal: int" in agent.call("list_variable_names", scope="local")
    assert agent.call("get_variables_values", variableNames=["subtotal", "RATE"]).endswith(
        "subtotal = 8\nRATE = 2"
    )
    assert agent.call("evaluate_expression", expression="item.name").endswith("item.name = 'sencha'")
    assert project.place("scale") in headline(agent.call("step_into"))
    assert project.place("add") in headline(agent.call("step_out"))
    assert " in total (step)" in headline(agent.call("step_over"))
    ended = agent.call("continue_execution")
    assert headline(ended) == "exited with code 0" and "ends with 14" in ended
    assert "hit 1)" in headline(agent.call("restart_debugging"))
    assert "if item.price == 3, hits 1" in agent.call("list_breakpoints")
    assert agent.call("remove_breakpoint", **done).startswith("removed bp-2")
    assert "ends with" not in agent.call("continue_execution")
    assert "closed" in agent.call("stop_debugging")
    assert agent.call("clear_all_breakpoints").startswith("removed bp-1")
    assert agent.call("list_breakpoints") == "no breakpoints"
    assert agent.call("stop_debugging") == "There was no debug session to stop."
    assert "There is no debug session. Call start_debugging." in agent.fails("step_over")


TESTS = """
    from main import Item, total

    def test_one():
        assert total([Item("a", 1)]) == 2

    class TestMany:
        def test_two(self):
            assert total([Item("b", 5), Item("c", 6)]) == 22
"""


@pytest.mark.parametrize(
    ("name", "subtotal"), [("test_two", 22), ("TestMany.test_two", 22), ("test_one", 2), ("", 2), (None, 2)]
)
def test_a_test_by_name_or_a_whole_file_of_them(agent, project, name, subtotal):
    project.write(TESTS, "test_cart.py")
    mark(agent, "done")
    assert project.place("done") in headline(start(agent, "test_cart.py", testName=name))
    assert agent.call("evaluate_expression", expression="subtotal").endswith(f"= {subtotal}")


def test_a_script_that_is_only_named_like_a_test_runs_as_one(agent, project):
    project.write(
        "def test_it(): print('ran')\nif __name__ == '__main__': print('as a script')", "test_try.py"
    )
    assert "as a script" in start(agent, "test_try.py")


def test_a_configuration_by_name(agent, project):
    configuration = {
        "name": "Loud",
        "type": "debugpy",
        "request": "launch",
        "program": "${file}",
        "args": ["loud"],
    }
    project.write(
        json.dumps({"configurations": [{**configuration, "name": "First", "args": []}, configuration]}),
        ".vscode/launch.json",
    )
    assert "total 14 loud" in start(agent, configurationName="Loud")
    assert "loud" not in start(agent, configurationName="Default Configuration")
    refused = agent.fails(
        "start_debugging", fileFullPath=project.full(), workingDirectory="", configurationName="X"
    )
    assert "It has: 'First', 'Loud'" in refused


def test_no_value_is_shown_unless_it_is_named(agent, project):
    mark(agent, "add")
    replies = [
        start(agent),
        agent.call("list_variable_names"),
        agent.call("get_variables_values", variableNames=["items", "item", "nothing"]),
        agent.call("evaluate_expression", expression="items[0]"),
    ]
    assert not any("oolong" in reply for reply in replies)
    assert "  items[1]: Item" in replies[2] and "  item.name: str" in replies[2]
    assert "not found: nothing" in replies[2]
    assert "items[0].price: int" in replies[3]
    assert agent.call("get_variables_values", variableNames=["items[0].name"]).endswith("= 'oolong'")
    assert "list_variable_names lists them" in agent.fails(
        "get_variables_values", variableNames=["RATE"], scope="local"
    )
    for names in ([], [" "], ["*"], ["item*"], ["all"], [f"n{n}" for n in range(51)]):
        assert "1 to 50 names, and no wildcard" in agent.fails("get_variables_values", variableNames=names)
    assert "Did you mean `variableNames`?" in agent.fails("get_variables_values", variable_names=["item"])


def test_children_are_capped_at_100_in_all(agent, project):
    project.write(
        "a, b, c, d = ([7000 + n for n in range(80)] for _ in range(4))\ntext = 'plain'\npass  # @here"
    )
    mark(agent, "here")
    start(agent)
    reply = agent.call("get_variables_values", variableNames=["a", "b", "c", "d", "text"])
    assert reply.count("]: int") == 100
    assert "700" not in reply and "d: list (80)" in reply and "text = 'plain'" in reply


def test_a_value_that_is_its_own_preview_is_shown(agent):
    mark(agent, "main")
    start(agent)
    assert agent.call("get_variables_values", variableNames=["fee"]).endswith("fee = Decimal('1.50')")


def test_a_breakpoint_added_while_paused_takes_effect(agent, project):
    mark(agent, "main")
    start(agent)
    assert "hits 0" in mark(agent, "done")
    assert project.place("done") in headline(agent.call("continue_execution"))


def test_a_bad_place_is_refused_and_a_lost_one_does_not_stop_the_launch(agent, project):
    assert "has lines 1 to 23" in agent.fails("add_breakpoint", fileFullPath=project.full(), line=99)
    assert "Did you mean main.py?" in agent.fails(
        "add_breakpoint", fileFullPath=project.full("mian.py"), line=1
    )
    assert "Cannot tell which workspace" in agent.fails(
        "add_breakpoint", fileFullPath="/else/where.py", line=1
    )
    project.write("pass  # @gone", "gone.py")
    mark(agent, "gone", "gone.py")
    (project.root / "gone.py").unlink()
    assert "bp-1 gone.py:1 error: There is no file" in start(agent)
    assert agent.call("remove_breakpoint", fileFullPath=project.full("gone.py"), line=1).startswith("removed")


@pytest.mark.parametrize("root", ["C:\\Users\\ada\\{}", "/Users/ada/code/{}"])
def test_paths_from_another_machine(agent, project, root):
    root = root.format(project.name)
    project.write("scratch/\n", ".gitignore")
    project.write("n = 1\npass  # @here", "scratch/try.py")
    file = root + ("\\scratch\\try.py" if "\\" in root else "/scratch/try.py")
    agent.call("add_breakpoint", fileFullPath=file, line=2)
    assert "paused at scratch/try.py:2" in agent.call(
        "start_debugging", fileFullPath=file, workingDirectory=root
    )


def test_a_new_start_replaces_the_last_and_spares_other_agents(agent, broker, project, token):
    with connect(broker, project, token) as native:
        other = native.start(None, "add").split()[0]
        first, second = start(agent).split()[0], start(agent).split()[0]
        assert [line.split()[0] for line in native.call("list_sessions").splitlines()] == [other, second]
        assert f"{second} took its place" in native.fails("get_status", session=first)
        agent.call("stop_debugging")
        agent.call("stop_debugging")
        assert headline(native.call("get_status")).startswith("paused")


def test_continue_waits_and_never_passes_an_unseen_stop(own_broker, project, tmp_path):
    broker = own_broker(wait_seconds=0)
    project.write(
        f"import os, time\nwhile not os.path.exists('{tmp_path}/go'): time.sleep(0.01)\npass  # @here"
    )
    with connect(broker, project, path="/mcp/debugmcp") as agent:
        mark(agent, "here")
        assert headline(start(agent)).startswith("starting")
        eventually(lambda: "running; continue_execution waits" in agent.call("continue_execution"))
        assert "Call pause_execution, or continue_execution" in agent.fails("list_variable_names")
        (tmp_path / "go").touch()
        eventually(lambda: " paused " in broker.cli("call", "list_sessions").stdout)
        reply = agent.call("continue_execution")
        assert project.place("here") in headline(reply) and "it was not resumed" in reply


def test_a_hung_program_is_paused(own_broker, project):
    project.write("n = 0\nwhile True: n += 1")
    with connect(own_broker(wait_seconds=1), project, path="/mcp/debugmcp") as agent:
        start(agent)
        eventually(
            lambda: (
                "main.py:2" in headline(agent.call("pause_execution")) or not agent.call("continue_execution")
            )
        )
        assert "n: int" in agent.call("list_variable_names")


def test_saved_breakpoints_survive_a_restart_and_are_the_users_own(own_broker, project):
    broker = own_broker()
    project.write(CART)
    with connect(broker, project, path="/mcp/debugmcp") as agent:
        mark(agent, "add", condition="item.name != 'made-up-phrase' and subtotal > 0")
    broker.kill()
    assert "made-up-phrase" not in "".join(sqlite3.connect(broker.data / "broker.db").iterdump())
    broker.start()
    with connect(
        broker, project, broker.cli("token", "create", "bo").stdout.strip(), path="/mcp/debugmcp"
    ) as bo:
        assert bo.call("list_breakpoints") == "no breakpoints"
    with connect(broker, project, path="/mcp/debugmcp") as agent:
        assert project.place("add") in headline(start(agent))
        assert agent.call("evaluate_expression", expression="subtotal").endswith("= 8")
    assert (
        eventually(lambda: [record for record in broker.audit() if record["expression"] == "subtotal"])[0][
            "user"
        ]
        == "admin"
    )
