"""What every recorder inside a program must answer. Each folder of flows/ has the same program."""

import re
import tomllib
from pathlib import Path

import pytest

from tests.recording.test_python import ask, changes
from tests.recording.test_walking import walker
from tests.support.agent import Project, connect, headline, session_of

FLOWS = Path(__file__).parent / "flows"


class Flow:
    def __init__(self, agent, facts):
        self.agent, self.facts, self.place = agent, facts, agent.project.place
        self.priced = self.record("price")

    def record(self, *args, words=("*",)):
        reply = self.agent.start(program=self.facts["program"], args=list(args), record=list(words))
        assert headline(reply) == "exited with code 0", reply
        self.agent.stop_all()
        return reply

    def ask(self, reply=None, **question):
        return ask(self.agent, session=session_of(reply or self.priced), **question)

    def origin(self, variable):
        return self.ask(view="origin", variable=variable, function="price")

    def markers(self, reply, *wanted):
        """Which of these markers' lines the reply's rows are at, in order and without repeats."""
        by_place = {self.place(marker): marker for marker in wanted}
        places = re.findall(r"(?m)^\S.*?#\d+ (\S+:\d+) `", reply)
        return list(dict.fromkeys(by_place[place] for place in places if place in by_place))


@pytest.fixture(scope="module", params=sorted(path.name for path in FLOWS.iterdir()))
def flow(request, broker, projects):
    project, folder = Project(projects / f"flow-{request.param}"), FLOWS / request.param
    for file in (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc"):
        project.write(file.read_text(), str(file.relative_to(folder)))
    with connect(broker, project) as agent:
        yield Flow(agent, tomllib.loads((project.root / "flow.toml").read_text()))


@pytest.mark.smoke
def test_a_zero_is_followed_through_a_result_a_literal_an_alias_a_field_and_a_list(flow):
    reply = flow.origin("boxed")
    others = ("unrelated", "other", "first", "blank")
    chain = ["divide", "count", "fill", "queued", "boxed"]
    assert flow.markers(reply, *chain, *others) == chain, reply
    assert re.search(r"from \$?units = 7, \$?size = 12", reply.splitlines()[1]), reply


def test_nothing_and_truth_have_origins_too(flow):
    assert flow.place("lookup") in flow.origin("rate").splitlines()[0]
    assert flow.facts["null"] in flow.origin("rate")
    made, used, *_ = flow.origin("rush").splitlines()
    assert flow.place("compare") in made and re.search(r"from \$?days = 3", used)


def test_equal_values_with_different_origins_are_told_apart(flow):
    chain, _, others = flow.ask(value="0", function="price").partition("[equal values")
    assert flow.markers(chain, "divide", "unrelated") == ["divide"], chain
    assert "divide" not in flow.markers(others, "divide") and flow.markers(
        others, "other", "first", "unrelated"
    )


def test_a_constant_comes_with_the_branch_that_chose_it(flow):
    made, why, *_ = flow.origin("size").splitlines()
    assert flow.place("medium") in made and re.search(r"kilos > 2.*with \$?kilos = 31", why), why


def test_history_says_who_wrote_a_field_under_another_name(flow):
    reply = flow.ask(variable="order.count", function="price")
    assert flow.markers(reply, "blank", "fill") == ["blank", "fill"], reply
    assert re.findall(r"(?i)fill#(\d)", reply) == ["1"], reply


def test_history_says_who_wrote_the_middle_of_a_long_list(flow):
    for variable in ("cells[2500]", "cells"):
        assert flow.markers(flow.ask(variable=variable), "spoil") == ["spoil"]
    assert flow.place("spoil") in flow.origin("cell").splitlines()[0]
    assert re.search(r"⇒ \$?cells\[2500\] = -777", flow.ask(function="price#1"))


def test_history_says_who_wrote_a_global_and_a_closures_variable(flow):
    written = [row for row in flow.ask(variable="calls").splitlines() if flow.place("global") in row]
    assert [change[-1] for change in changes("\n".join(written))] == ["1", "2"]
    made, used, *_ = flow.origin("added").splitlines()
    assert flow.place("closure") in made and re.search(r"total\S* = 2, \$?step = 3", used), used


def test_a_failed_assertion_leads_to_the_line_that_made_the_value_and_loading_is_left_out(flow):
    reply = flow.agent.start(test=flow.facts["test"], record=["*"])
    assert headline(reply) == "exited with code 1" and f"at {flow.place('assert')}" in reply, reply
    assert re.findall(r"kilos=(\d+)", flow.ask(reply, view="calls", function="band")) == ["31"]
    assert re.search(r"(?i)units#1\(.*→ 7", reply), reply
    origin = flow.ask(reply, view="origin")
    assert flow.markers(origin, "assert", "divide", "fill", "unrelated") == ["assert", "divide", "fill"], (
        origin
    )
    flow.agent.stop_all()


def test_diff_knows_what_came_from_the_clock(flow):
    first, same, longer = (flow.record("stamp", duration) for duration in ("3", "3", "4"))
    noise = flow.ask(same, other=session_of(first))
    assert noise.startswith("[no difference") and "it comes from the clock" in noise, noise
    signal = flow.ask(longer, other=session_of(first))
    assert signal.startswith("[the first value that differs]") and "began" not in signal, signal


def test_a_long_run_is_kept_whole_and_a_call_is_picked_by_its_arguments(flow):
    reply = flow.record("spin", "20000", words=["spin", "square(n=777)"])
    assert " in 20001 calls" in reply and "cut" not in reply, reply
    assert re.search(r"(?mi)^\S*square#778\(\$?n=777\) → 603729$", reply) and "n=776" not in reply, reply
    assert re.search(r"(?i)square#19999\(\$?n=998\)", flow.ask(reply, function="square(n=998)", start=19))
    last = flow.ask(reply, variable="total").splitlines()[-1]
    assert flow.place("spin") in last and last.endswith("total = 6656670000"), last


def test_the_run_is_walked_to_its_end_with_its_source_and_variables(flow):
    look = walker(flow.agent, session_of(flow.priced))
    moments = [look("moment", step=step) for step in range(look("outline")["steps"])]
    last = [
        moment for moment in moments if "boxed" in [value["name"].strip("$") for value in moment["values"]]
    ][-1]
    frame = last["frames"][0]
    shown = [line["code"] for line in look("recorded_source", file=frame["file"])["lines"]]
    assert shown == (flow.agent.project.root / frame["file"]).read_text().splitlines()
    origin = look("origin", at=last["at"], variable="$boxed" if frame["file"].endswith(".php") else "boxed")
    first = origin["rows"][0]
    assert (
        f"{first['file']}:{first['line']}"
        == re.search(r"(?m)^\S.*?#\d+ (\S+:\d+) `", flow.origin("boxed"))[1]
    )
