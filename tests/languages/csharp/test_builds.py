"""C#'s builds, packages, launches and SDKs."""

import base64
import json
import re
from contextlib import closing

import docker
import pytest

from tests.languages.dotnet import csproj, ended, package
from tests.languages.sample import Sample
from tests.support.agent import headline, session_of
from tests.support.archives import unpack
from tests.support.brokers import build_image


def installs(broker, reply):
    return sum(
        record["action"] == "install" and record["session"] == session_of(reply) for record in broker.audit()
    )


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
