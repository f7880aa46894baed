"""C#'s stops, values and failures, and the `dotnet` dialect."""

import json
import re

import pytest

from tests.explaining.replies import explain
from tests.languages.dotnet import ended
from tests.languages.sample import Sample
from tests.support.agent import connect, headline

only_real = pytest.mark.parametrize("broker", ["real"], indirect=True)


QUIRKS = """
    class Cart
    {
        public static int GetterRuns;
        public List<int> Prices = [4, 3, 2];
        public string Owner { get; } = "Ada";
        public int Size => ++GetterRuns;
    }

    static class Program
    {
        static void Main()
        {
            var total = Total(new Cart()).Result; // @call
            throw new InvalidOperationException("out of tea"); // @throw
        }

        static async Task<int> Total(Cart cart)
        {
            var total = 0;
            foreach (var price in cart.Prices)
            {
                var receipt = new string('x', total == 0 ? 20_000_000 : 0);
                total += price; // @add
            }
            await Task.Yield();
            return total;
        }
    }
"""


def test_the_dotnet_dialects_workflow(broker, project):
    project.write(QUIRKS, "Quirks.cs")
    target = {"workspace_path": str(project.root), "target_path": "Quirks.cs"}
    with connect(broker, path="/mcp/dotnet") as agent:
        points = [{"file_path": "Quirks.cs", "line": project.line("add")}]
        agent.call("debug_set_breakpoints", **target, breakpoints=points)
        reply = agent.call("debug_launch", **target, netcoredbg_path="C:/tools/netcoredbg.exe")
        while not headline(reply).startswith("paused"):
            reply = agent.call("debug_continue")
        assert f"{project.place('add')} in Program.Total (breakpoint bp-" in reply
        # A real adapter also lists the runtime's frames between them, which have no source.
        own = re.findall(r"#\d+ (\S+) (Quirks.cs:\d+)", agent.call("debug_stack_trace"))
        assert own == [("Program.Total", project.place("add")), ("Program.Main", project.place("call"))]
        (scope,) = json.loads(agent.call("debug_variables", fast=True, format="json"))["scopes"]
        (cart,) = (variable for variable in scope["variables"] if variable["name"] == "cart")
        opened = agent.call("debug_variable_children", variables_reference=cart["variablesReference"])
        shown = {variable["name"]: variable["value"] for variable in json.loads(opened)["variables"]}
        assert shown == {"Prices": "[4, 3, 2]", "Owner": '"Ada"'}
        assert "total = 4" in agent.call("debug_continue")
        agent.call("debug_clear_breakpoints", **target)
        assert "price = 3" in agent.call("debug_stop_context", fast=True)
        assert "closed" in agent.call("debug_stop")


def test_the_adapters_quirks_never_reach_the_caller(agent, project):
    project.write(QUIRKS, "Quirks.cs")
    reply = agent.start(None, "add", program="Quirks.cs")
    assert headline(reply) == f"paused at {project.place('add')} in Program.Total (breakpoint b1, hit 1)"
    assert 'cart = Cart(Prices=[4, 3, 2], Owner="Ada")' in reply and project.place("call") in reply
    assert re.search(r'receipt = "x+…', reply)
    assert agent.value("Cart.GetterRuns") == "0"
    for expression in ("cart.Prices.Where(each => each > 2)", "new Cart()"):
        assert "It has no lambdas, `new`" in agent.fails("evaluate", expressions=[expression])

    agent.call("remove_breakpoints", all=True)
    points = [project.at("add", hit_count=3), project.at("add", log="adding {price}")]
    agent.call("set_breakpoints", breakpoints=points)
    reply = ended(agent, agent.call("restart_debugging", wait_seconds=50))
    assert "hit 3)" in headline(reply) and "total = 7" in reply
    assert "  adding 4\n  adding 3\n  adding 2" in reply

    reply = agent.call("resume", wait_seconds=50)
    assert headline(reply) == f"paused at {project.place('throw')} in Program.Main (uncaught exception)"
    assert "System.InvalidOperationException: out of tea" in reply and "total = 9" in reply
    assert headline(ended(agent, agent.call("resume", wait_seconds=50))) == "exited on signal SIGABRT"


@only_real
def test_a_failure_is_explained_by_its_assertion_and_not_by_what_reflection_wraps_it_in(agent, project):
    Sample("csharp").copy_to(project)
    reply = explain(agent, test="tests/CartTests.cs::AddsUpWrongly")
    assert f" failed at {project.place('failing')}\n" in reply, reply
    assert "Expected 21 but was 20" in reply and "TargetInvocation" not in reply, reply


@only_real
def test_an_async_test_stops_once_at_its_assertion_and_another_where_it_throws(agent, project):
    Sample("csharp").copy_to(project)
    source = """
        using Facts;

        public class Later
        {
            [Fact]
            public async Task Asserts() => await Check(20);

            static async Task Check(int actual)
            {
                await Task.Yield();
                Assert.Equal(21, actual); // @assert
            }

            [Fact]
            public void Throws()
            {
                var stock = new Dictionary<string, int>();
                Assert.Equal(1, stock["tea"]); // @lookup
            }
        }
    """
    project.write(source, "tests/Later.cs")
    reply = ended(agent, agent.start(test="tests/Later.cs"))
    assert headline(reply) == f"paused at {project.place('assert')} in Later.Check (test failed)"
    assert "Expected 21 but was 20" in reply and "actual = 20" in reply
    reply = agent.call("resume", wait_seconds=50)
    assert project.place("lookup") in headline(reply) and "KeyNotFoundException" in reply
    assert "stock = " in reply
    reply = ended(agent, agent.call("resume", wait_seconds=50))
    assert headline(reply) == "exited with code 1" and "Total tests: 2" in reply


@only_real
def test_values_are_readable_and_expressions_that_netcoredbg_lacks_work(agent, project):
    source = """
        var queue = new Queue<int>([0, 0, 1, 2]);
        queue.Dequeue(); queue.Dequeue(); queue.Enqueue(3);
        var stack = new Stack<char>("ab");
        var set = new HashSet<int> { 1, 2, 3 };
        var stock = new Dictionary<Kind, int> { [Kind.Jam] = 1, [Kind.Tea] = 2 };
        set.Remove(2); stock.Remove(Kind.Jam);
        var mixed = new object?[] { 1, null, new DateTime(2030, 1, 2), TimeSpan.FromMinutes(90), (1, "a") };
        var id = Guid.Parse("f81d4fae-7dec-11d0-a765-00a0c91e6bf6");
        var pair = new { Name = "tea", Kind = Kind.Tea };
        var cup = new Cup();
        var kind = Kind.Tea;
        var empty = new List<int>();
        Console.WriteLine($"{cup.Size} {stock[Kind.Tea]}"); // @print

        enum Kind { Jam, Tea }
        class Vessel { protected int id = 7; public virtual string Label { get; } = "vessel"; }
        class Cup : Vessel
        {
            public Cup? Spare;
            public int Size { get; set; } = 1;
            public override string Label => throw new Exception("the getter ran");
        }
    """
    project.write(source, "values.cs")
    reply = agent.start(None, "print", program="values.cs")
    for shown in (
        "queue = [1, 2, 3]",
        "stack = ['b', 'a']",
        "set = [1, 3]",
        "stock = {Tea: 2}",
        'mixed = [1, null, 2030-01-02T00:00:00, 1:30:00, ValueTuple<int, string>(Item1=1, Item2="a")]',
        "id = f81d4fae-7dec-11d0-a765-00a0c91e6bf6",
        'pair = anonymous(Name="tea", Kind=Tea)',
        "cup = Cup(Spare=null, Size=1, id=7)",
        "empty = []",
    ):
        assert f"  {shown}\n" in reply + "\n", reply
    results = {
        "cup.Spare == null": "true",
        "cup.Spare != null && cup.Spare.Size > 0": "false",
        "!(cup is null) && pair.Kind == Kind.Tea": "true",
        'pair.Name == "null" || pair.Kind != Kind.Tea': "false",
        "pair.Name.Length + mixed.Length": "8",
        "cup.Size += 4": "5",
        "stock[kind] = 9": "9",
    }
    assert {result: agent.value(result) for result in results} == results
    assert "cannot pass the enum Kind.Tea" in agent.fails("evaluate", expressions=["stock[Kind.Tea]"])
    assert "ArgumentOutOfRangeException: " in agent.fails("evaluate", expressions=["empty[0]"])
    assert "  5 9" in agent.call("resume", wait_seconds=50)


@only_real
def test_an_uncaught_error_from_a_library_has_its_locals_and_an_awaited_one_its_place(agent, project):
    source = """
        if (args.Length == 0)
            Parse("tea");
        await Later(); // @await

        static void Parse(string text) => int.Parse(text); // @parse
        static async Task Later()
        {
            await Task.Yield();
            throw new InvalidOperationException("out of tea"); // @throw
        }
    """
    project.write(source, "errors.cs")
    reply = agent.start(program="errors.cs", args=["later"])
    assert headline(reply) == f"paused at {project.place('throw')} in Program.Main.Later (uncaught exception)"
    assert "out of tea" in reply and project.place("await") in reply

    project.write(source.replace("await Later()", "Later().Wait()"), "errors.cs")
    reply = agent.settled(agent.call("restart_debugging", args=[], wait_seconds=50))
    assert project.place("parse") in headline(reply) and "FormatException" in reply
    assert 'text = "tea"' in reply and "args = []" in agent.call("get_variables", frame=1)


@only_real
def test_a_child_process_is_debugged_and_raised_exceptions_can_stop(agent, project):
    source = """
        using System.Diagnostics;

        if (args.Length == 0)
            Process.Start("dotnet", [typeof(Program).Assembly.Location, "child"]).WaitForExit();
        else
            try { int.Parse(args[0]); } // @parse
            catch (FormatException) { Console.WriteLine("caught"); }
    """
    project.write(source, "family.cs")
    reply = agent.start(program="family.cs", exceptions="raised")
    assert project.place("parse") in headline(reply) and re.search(r"process \d+ \(family.dll\)", reply), (
        reply
    )
    assert "System.FormatException" in reply
    reply = agent.call("resume", wait_seconds=50)
    assert headline(reply) == "exited with code 0" and "caught" in reply
