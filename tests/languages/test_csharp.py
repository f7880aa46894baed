"""C#'s builds, packages and launches, on the real SDK.

Each runs with a scripted adapter, which lets the program run undebugged, and again with a real netcoredbg if
the archive folder has one. Only then are stops asserted.
"""

import base64
import json
import re
from contextlib import closing

import docker
import pytest

from tests.explaining.replies import explain
from tests.languages.dotnet import csproj, package, with_scripted_adapter
from tests.languages.sample import Sample, archives
from tests.support.agent import connect, headline, session_of
from tests.support.archives import unpack
from tests.support.brokers import HostBroker, build_image
from tests.support.servers import private_authority, web_server


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return private_authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def feed(authority):
    def answer(request):
        if request.headers.get("Authorization") != f"Basic {base64.b64encode(b'ada:made-up').decode()}":
            return 401, {"WWW-Authenticate": 'Basic realm="feed"'}, b""
        if request.path.endswith(".nupkg"):
            return 200, {}, package("Made", request.path.split("/")[-2])
        resources = [{"@id": f"{server.url}/packages/", "@type": "PackageBaseAddress/3.0.0"}]
        pages = {
            "/index.json": {"version": "3.0.0", "resources": resources},
            "/packages/made/index.json": {"versions": ["1.0.0", "1.5.0", "2.0.0"]},
        }
        return (
            (200, {}, json.dumps(pages[request.path]).encode()) if request.path in pages else (404, {}, b"")
        )

    with web_server(answer, authority[1]) as server:
        yield server


@pytest.fixture(scope="module", params=["scripted", "real"])
def broker(request, tmp_path_factory, projects, python_image, feed, authority):
    is_real = request.param == "real"
    if is_real and not (archives() / "netcoredbg.tar.gz").exists():
        pytest.skip("no registry carries netcoredbg; put its release in BROKER_ADAPTER_ARCHIVES to run these")
    served = HostBroker(
        tmp_path_factory.mktemp("csharp"),
        projects,
        "docker",
        adapter_archives=archives()
        if is_real
        else with_scripted_adapter(tmp_path_factory.mktemp("archives")),
        mirrors=f"csharp=https://ada:made-up@{feed.address}/index.json",
        ca_file=authority[0],
    )
    served.is_real = is_real
    served.image = served.cli("images", "build", "csharp").stdout.split()[-1]
    try:
        yield served.start()
    finally:
        served.stop()


only_real = pytest.mark.parametrize("broker", ["real"], indirect=True)


def ended(agent, reply):
    while headline(reply).startswith(("starting", "running")):
        reply = agent.attempt("get_status", session=session_of(reply), wait_seconds=50)[0]
    return reply


@pytest.fixture
def past(agent, broker, project):
    """Checks the stop that a real adapter makes, and returns the report of the run's end."""

    def go(reply, marker, *shown):
        reply = ended(agent, reply)
        if broker.is_real:
            assert f"paused at {project.place(marker)} in " in headline(reply), reply
            assert all(text in reply for text in shown), reply
            reply = ended(agent, agent.call("resume", session=session_of(reply), wait_seconds=50))
        return reply

    return go


def installs(broker, reply):
    return sum(
        record["action"] == "install" and record["session"] == session_of(reply) for record in broker.audit()
    )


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


@pytest.mark.smoke
def test_a_lone_file_has_its_own_stdin_output_and_exit_code(agent, project):
    source = """
        Console.WriteLine($"{args[0]} {Words.Letters().Match(Console.ReadLine()!).Value}");
        return 3;

        partial class Words
        {
            [System.Text.RegularExpressions.GeneratedRegex("[a-z]+")]
            public static partial System.Text.RegularExpressions.Regex Letters();
        }
    """
    project.write(source, "my tools/écho.cs")
    reply = ended(agent, agent.start(program="my tools/écho.cs", args=["got"], stdin="1tea2\n"))
    assert headline(reply) == "exited with code 3" and "got tea" in reply
    project.write("this is (not code", "my tools/écho.cs")
    assert re.search(r"écho.cs\(1,\d+\): error CS", agent.fails_to_start(program="my tools/écho.cs"))


def test_a_project_with_a_reference_is_built_for_debugging_and_incrementally(agent, broker, project, past):
    project.write('{"sdk": {"version": "8.0.100"}}', "global.json")
    hostile = "<Optimize>true</Optimize><DebugType>none</DebugType><PathMap>/workspace=/_</PathMap>"
    project.write(csproj(properties=hostile), "Prices/Prices.csproj")
    project.write(
        """
        public static class Prices
        {
            public static int Double(int price) => price * 2; // @double
        }
        """,
        "Prices/Prices.cs",
    )
    project.write(csproj(r'<ProjectReference Include="..\Prices\Prices.csproj"/>'), "App/App.csproj")
    source = """
        var built = File.GetLastWriteTime(typeof(Prices).Assembly.Location).Ticks;
        var has = File.Exists(Path.ChangeExtension(typeof(Prices).Assembly.Location, "pdb"));
        Console.WriteLine($"{Prices.Double(4)}, symbols {has}, built {built}");
    """
    project.write(source, "App/Program.cs")
    reply = past(agent.start(None, "double", program="App/Program.cs"), "double", "price = 4")
    built = re.search(r"8, symbols True, built (\d+)", reply)[1]
    assert installs(broker, reply) == 0

    project.write(source.replace("(4)", "(5)"), "App/Program.cs")
    reply = past(agent.call("restart_debugging", wait_seconds=50), "double", "price = 5")
    assert f"10, symbols True, built {built}" in reply
    assert "Prices.dll is a library" in agent.fails_to_start(program="Prices/Prices.csproj")


def test_a_web_project_runs_from_launch_json_with_its_profile_and_takes_requests(agent, broker, project):
    project.write(csproj(sdk="Microsoft.NET.Sdk.Web"), "Api/Api.csproj")
    source = """
        var app = WebApplication.Create(args);
        app.MapGet("/tea/{cups}", async (int cups) =>
        {
            await Task.Yield();
            return $"{cups} {app.Environment.EnvironmentName} {app.Configuration["size"]}"; // @handler
        });
        app.Run();
    """
    project.write(source, "Api/Program.cs")
    profile = {
        "commandName": "Project",
        "applicationUrl": "https://localhost:7001;http://localhost:5123",
        "environmentVariables": {"ASPNETCORE_ENVIRONMENT": "Development"},
    }
    project.write(
        "\ufeff" + json.dumps({"profiles": {"https": profile}}), "Api/Properties/launchSettings.json"
    )
    configuration = {
        "name": "api", "type": "coreclr", "request": "launch", "preLaunchTask": "build",
        "program": "${workspaceFolder}/Api/bin/Debug/net8.0/Api.dll", "args": ["--size", "large"],
    }  # fmt: skip
    project.write(json.dumps({"configurations": [configuration]}), ".vscode/launch.json")
    arguments = {"workspace": project.name, "configuration": "api", "breakpoints": [project.at("handler")]}
    reply = agent.settled(agent.call("start_debugging", wait_seconds=50, **arguments))
    assert headline(reply).startswith("running: listening on port 5123"), reply
    reply = agent.call("send_input", path="/tea/2", wait_seconds=50)
    if broker.is_real:
        assert f"{project.place('handler')} in Program.Main.<lambda>" in reply and "cups = 2" in reply, reply
        reply = agent.call("resume", wait_seconds=50)
    assert re.search(r"GET /tea/2: 200\n(.*\n)*  2 Development large", reply), reply


def test_a_prebuilt_assembly_finds_its_sources_though_it_was_built_elsewhere(agent, broker, project, past):
    project.write('var cups = 2;\nConsole.WriteLine($"{cups} cups"); // @print', "src/Tea.cs")
    project.write("out/", ".gitignore")
    script = (
        'mkdir -p /tmp/there/src && echo "$0" > /tmp/there/src/Tea.cs && cd /tmp '
        "&& sh /opt/debug-adapter/compile-file /tmp/there/src/Tea.cs /tmp/out >&2 && tar c out/Tea.* | base64"
    )
    with closing(docker.from_env()) as engine:
        command = ["sh", "-c", script, (project.root / "src/Tea.cs").read_text()]
        packed = engine.containers.run(broker.image, command, remove=True, network_mode="none")
    unpack(base64.b64decode(packed), project.root)
    for entry in ({"program": "out/Tea.dll"}, {"command": ["dotnet", "out/Tea.dll"]}):
        assert "2 cups" in past(agent.start(None, "print", **entry), "print", "cups = 2")


@pytest.mark.slow
def test_packages_come_from_the_mirror_once_and_again_when_the_project_changes(agent, broker, project, feed):
    project.write(csproj('<PackageReference Include="Made" Version="1.*"/>'), "App.csproj")
    project.write('Console.WriteLine($"made {Made.Version}");', "Program.cs")
    assert "made 1.5.0" in ended(agent, agent.start(program="App.csproj"))
    asked = len(feed.seen)
    project.write('Console.WriteLine($"still {Made.Version}");', "Program.cs")
    reply = ended(agent, agent.call("restart_debugging", wait_seconds=50))
    assert "still 1.5.0" in reply and len(feed.seen) == asked and installs(broker, reply) == 1
    project.write(csproj('<PackageReference Include="Absent" Version="1.0.0"/>'), "App.csproj")
    assert "Unable to find package Absent" in agent.fails_to_start(program="App.csproj")


@pytest.mark.slow
def test_dotnet_run_with_packages_from_a_folder_debugs_the_program_and_not_the_sdk(agent, project, past):
    sources = '<packageSources><clear/><add key="here" value="feed"/></packageSources>'
    project.write(f"<configuration>{sources}</configuration>", "NuGet.Config")
    (project.root / "feed").mkdir()
    (project.root / "feed/Made.2.0.0.nupkg").write_bytes(package("Made", "2.0.0"))
    project.write(csproj('<PackageReference Include="Made" Version="2.0.0"/>'), "src/App/App.csproj")
    project.write(
        'Console.WriteLine($"{args[0]} {Made.Version}"); // @print\nreturn 3;', "src/App/Program.cs"
    )
    reply = agent.start(None, "print", command=["dotnet", "run", "--project", "src/App", "--", "made"])
    reply = past(reply, "print", 'args = ["made"]')
    assert headline(reply) == "exited with code 3" and "made 2.0.0" in reply


@pytest.mark.slow
def test_a_file_with_directives_is_built_by_the_sdk(agent, project, past):
    project.write('#:package Made@1.0.0\nConsole.WriteLine($"{args[0]} {Made.Version}"); // @print', "app.cs")
    reply = agent.start(None, "print", command=["dotnet", "run", "app.cs", "--", "made"])
    assert "made 1.0.0" in past(reply, "print")


def test_dotnet_test_runs_one_test_and_not_those_whose_names_begin_alike(agent, project, past):
    Sample("csharp").copy_to(project)
    reply = past(agent.start(None, "passing", test="tests/CartTests.cs::AddsUp"), "passing", "expected = 21")
    assert headline(reply) == "exited with code 0" and "Total tests: 1" in reply
    assert "No test matches" in headline(
        ended(
            agent,
            agent.attempt("start_debugging", workspace=project.name, test="tests::no_such", wait_seconds=50)[
                0
            ],
        )
    )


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


def test_the_projects_own_image_supplies_the_sdk(agent, broker, project, past):
    dockerfile = (
        f"FROM {broker.image}\nUSER root\nRUN rm -r /opt/debug-adapter /workspace\nENV FROM_IMAGE=yes"
    )
    image = build_image("debug-broker-test-dotnet", dockerfile)
    project.write('Console.WriteLine(Environment.GetEnvironmentVariable("FROM_IMAGE")); // @print', "own.cs")
    assert "\n  yes" in past(agent.start(None, "print", program="own.cs", image=image), "print")


@pytest.mark.slow
def test_a_project_gets_the_sdk_that_it_asks_for(agent, project):
    project.write('{"sdk": {"version": "9.0.100"}}', "global.json")
    project.write('System.Console.WriteLine($"on {System.Environment.Version.Major}");', "Program.cs")
    reply = agent.start(program="Program.cs")
    assert reply.endswith("on 9") and "this runs with .NET 9." in reply
