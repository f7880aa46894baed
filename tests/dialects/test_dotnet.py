"""The tools of DotnetDebugMcp, on Python. tests/languages/csharp plays them on C#."""

import json

import pytest

from tests.dialects.conftest import CART, every_transport, signatures
from tests.support.agent import connect, headline

DIALECT = "dotnet"


@pytest.fixture
def target(project):
    return {"workspace_path": str(project.root), "target_path": "main.py"}


def launch(agent, target, marker, **more):
    points = [{"file_path": "main.py", "line": agent.project.line(marker)}]
    agent.call("debug_set_breakpoints", **target, breakpoints=points)
    return agent.call("debug_launch", **target, **more)


def frame(agent, **arguments):
    document = json.loads(agent.call("debug_variables", format="json", **arguments))
    return {variable["name"]: variable for variable in document["scopes"][0]["variables"]}


def test_the_names_are_that_servers(agent):
    expansion = "fast format frame_index json_indented max_children_per_node max_depth time_budget_ms"
    bare = ["ping", "continue", "step_over", "step_into", "step_out", "stop", "stack_trace"]
    assert signatures(agent) == {
        **{f"debug_{name}": "" for name in bare},
        "man": "tool",
        "debug_set_breakpoints": "breakpoints* target_path* workspace_path*",
        "debug_list_breakpoints": "target_path workspace_path*",
        "debug_clear_breakpoints": "target_path workspace_path*",
        "debug_attach": "container pod process_id* target_path workspace_path*",
        "debug_launch": "netcoredbg_path program_args target_path* workspace_path*",
        "debug_variables": expansion,
        "debug_stop_context": expansion,
        "debug_variable_children": (
            "indexed_variables json_indented max_children named_variables variables_reference*"
        ),
    }


@every_transport
def test_the_usual_workflow(agent, project, target):
    assert agent.call("debug_ping").startswith("OK ")
    assert "debug_stop_context:" in agent.call("man")
    assert "target_path (string, required)" in agent.call("man", tool="debug_launch")
    started = launch(agent, target, "add", program_args=["a b"], netcoredbg_path="/ignored")
    assert headline(started) == f"paused at {project.place('add')} in total (breakpoint bp-1, hit 1)"
    assert "hits 1" in agent.call("debug_list_breakpoints", workspace_path=target["workspace_path"])
    assert f"#1 <module> {project.place('main')}" in agent.call("debug_stack_trace")
    assert "    items[1].name = 'sencha'" in agent.call("debug_variables")
    assert "fee = Decimal('1.50')" in agent.call("debug_variables", frame_index=1, fast=True)
    context = agent.call("debug_stop_context")
    assert all(text in context for text in ("breakpoint bp-1", "#1 <module>", "item.price = 4"))
    assert project.place("scale") in headline(agent.call("debug_step_into"))
    assert project.place("add") in headline(agent.call("debug_step_out"))
    assert "subtotal = 8" in agent.call("debug_step_over")
    assert "hit 2)" in headline(agent.call("debug_continue"))
    agent.call("debug_clear_breakpoints", **target)
    assert "total 14 a b" in agent.call("debug_continue")
    assert "Set a breakpoint and call debug_launch" in agent.fails("debug_variables")
    assert "closed" in agent.call("debug_stop")
    assert "Call debug_launch" in agent.fails("debug_stack_trace")


def test_variables_as_json_open_by_reference(agent, target):
    launch(agent, target, "add")
    assert frame(agent)["items"]["children"][1]["children"][0] == {
        "name": "name", "value": "'sencha'", "type": "str", "variablesReference": 0,
    }  # fmt: skip
    assert len(frame(agent, max_depth=1, max_children_per_node=1)["items"]["children"]) == 1
    items = frame(agent, fast=True)["items"]
    assert "children" not in items

    def children(parent, **more):
        text = agent.call("debug_variable_children", variables_reference=parent["variablesReference"], **more)
        return json.loads(text)["variables"]

    (first,) = children(items, max_children=1, indexed_variables=2)
    assert [(child["name"], child["value"]) for child in children(first)] == [
        ("name", "'oolong'"),
        ("price", "4"),
    ]
    assert "\n" not in agent.call("debug_variables", format="json", json_indented=False)
    context = agent.call("debug_stop_context", format="json")
    assert json.loads(context.partition("\nvariables\n")[2])["frameIndex"] == 0
    agent.call("debug_step_over")
    frame(agent)
    assert "not from this stop" in agent.fails(
        "debug_variable_children", variables_reference=items["variablesReference"]
    )


def test_a_large_frame_is_still_json_and_keeps_its_secrets(agent, project, target):
    project.write("""
        def f():
            settings = {"password": "made-up-hunter2", "quoted": 'a "b"'}
            rows = [{"n": n, "text": "x" * 900} for n in range(500)]
            pass  # @here
        f()
    """)
    launch(agent, target, "here")
    text = agent.call("debug_variables", format="json", max_depth=32, max_children_per_node=999)
    assert json.loads(text)["partial"] is True
    settings = frame(agent)["settings"]
    opened = agent.call("debug_variable_children", variables_reference=settings["variablesReference"])
    assert [variable["value"] for variable in json.loads(opened)["variables"]][1] == "'a \"b\"'"
    assert "hunter2" not in text + opened


def test_each_target_has_its_own_list_which_a_new_one_replaces(agent, project, target):
    project.write("import main\nmain.total([main.Item('x', 1)])", "other.py")
    launch(agent, target, "add")
    other = {**target, "target_path": project.full("other.py")}
    ran = agent.call("debug_launch", **other)
    assert headline(ran) == "exited with code 0" and f"but some are for {project.full()}" in ran
    assert project.place("scale") in headline(launch(agent, other, "scale"))
    points = [{"file_path": project.full(), "line": project.line("done")}]
    agent.call("debug_set_breakpoints", **other, breakpoints=points)
    assert project.place("done") in headline(agent.call("debug_continue"))
    assert "no line 99" in agent.fails(
        "debug_set_breakpoints", **other, breakpoints=[{**points[0], "line": 99}]
    )
    assert len(agent.call("debug_list_breakpoints", workspace_path=str(project.root)).splitlines()) == 2
    agent.call("debug_clear_breakpoints", workspace_path=str(project.root))
    assert agent.call("debug_list_breakpoints", **target) == "no breakpoints"


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_a_target_under_an_ignored_folder(agent, project, target):
    project.write("bin/\n", ".gitignore")
    project.write("print('built')", "bin/Debug/app.py")
    assert "built" in agent.call("debug_launch", **{**target, "target_path": "bin/Debug/app.py"})


def test_inspecting_waits_for_a_start_and_a_stop(own_broker, project, target):
    project.write(CART.replace("fee =", "import time; time.sleep(1); fee ="))
    with connect(own_broker(wait_seconds=0), project, path="/mcp/dotnet") as agent:
        assert headline(launch(agent, target, "add")).startswith("starting")
        replies = [agent.call("debug_stop_context") for _ in range(10)]
        assert "subtotal = 0" in replies[-1]
