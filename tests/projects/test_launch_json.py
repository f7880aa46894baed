import json

import pytest

from tests.support.agent import headline, session_of

LAUNCH = """{
    // As an editor leaves it. /* "not a string */
    "version": "0.2.0",
    "inputs": [{"id": "size", "default": "9"}],
    "configurations": [
        {"name": "Attach", "type": "debugpy", "request": "attach"},
        {"name": "Web", "type": "chrome", "request": "launch", "program": "main.py"},
        {"name": "Open file", "type": "debugpy", "request": "launch", "program": "${file}",
         "args": "${fileBasenameNoExtension} 'two words' ${command:pickArgs}", "cwd": "${fileDirname}"},
        {"name": "Main", "type": "python", "request": "launch", "program": "${workspaceFolder}/main.py",
         "args": ["http://x//y", "${input:size}", "${env:UNSET}", "${env:SOURCE}",], /* trailing, */
         "env": {"WHERE": "${workspaceFolder}/data"}, "envFile": "${workspaceFolder}/.env",
         "preLaunchTask": "build", "justMyCode": false},
        {"name": "Module", "type": "debugpy", "request": "launch", "module": "main", "stopOnEntry": true,
         "linux": {"args": ["on linux"]}},
    ],
}"""
SHOW = """
    import os, sys
    where = os.environ.get("WHERE") == os.getcwd() + "/data"
    print(sys.argv[1:], os.environ.get("SOURCE"), where, os.path.basename(os.getcwd()))
"""


@pytest.fixture(autouse=True)
def files(project):
    project.write(SHOW)
    project.write(SHOW, "tools/other.py")
    project.write(".vscode/", ".gitignore")
    (project.root / ".env").write_bytes(b'\xef\xbb\xbfexport SOURCE="the file" # note\r\n')
    (project.root / ".vscode").mkdir()
    (project.root / ".vscode/launch.json").write_text(LAUNCH, encoding="utf-8-sig", newline="\r\n")


def run(agent, **arguments):
    return agent.call("start_debugging", workspace=agent.project.name, **arguments)


@pytest.mark.parametrize("how", [{"configuration": "Main"}, {"program": "main.py"}], ids=["named", "fitting"])
def test_a_configuration_with_its_variables_and_env_file(agent, how):
    reply = run(agent, **how)
    assert "note: using .vscode/launch.json, 'Main'; ignored: justMyCode, preLaunchTask" in reply
    assert reply.endswith("['http://x//y', '9', '', 'the file'] the file True workspace")


def test_the_call_wins_and_its_arguments_are_literal(agent):
    reply = run(agent, configuration="Main", args=["${HOME}"], env=["SOURCE=call"])
    assert reply.endswith("['${HOME}'] call True workspace")
    assert "launch.json" not in run(agent, program="main.py", args=["x"])


def test_the_open_file(agent):
    for how in ({}, {"configuration": "Open file"}):
        assert run(agent, program="tools/other.py", **how).endswith("['other', 'two words'] None False tools")


def test_a_module_that_stops_on_entry(agent):
    assert headline(run(agent, configuration="Module")) == "paused at main.py:1 in <module> (entry)"
    assert "['on linux']" in agent.call("resume")


def test_an_ignored_env_file_is_not_copied_unasked(agent, project):
    project.write(".env", ".gitignore")
    assert "envFile .env is missing; if git ignores it" in run(agent, configuration="Main")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("Mian", "It has: 'Attach', 'Web', 'Open file', 'Main', 'Module'."),
        ("Attach", "does not launch"),
        ("Web", "type 'chrome'"),
        ("Open file", "Pass the file as `program` too"),
    ],
)
def test_one_that_cannot_run_says_why(agent, name, advice):
    assert advice in agent.fails_to_start(configuration=name)


def test_a_malformed_file_gets_its_line_and_column_and_spares_a_plain_program(agent, project):
    project.write('{ /* a\n comment */\n  "configurations" []}', ".vscode/launch.json")
    assert "launch.json, line 3, column 20" in agent.fails_to_start(configuration="Main")
    assert "note: passed over .vscode/launch.json, line 3" in run(agent, program="main.py")


on_one_backend = pytest.mark.parametrize("broker", ["process"], indirect=True)
LINE = r"""--in data\raw\a.csv 'two words' "C:\my files\b.csv" \"q\" a\ b"""
WORDS = ["--in", "data\\raw\\a.csv", "two words", "C:\\my files\\b.csv", '"q"', "a b"]


def configure(project, **fields):
    only = {"name": "Main", "type": "debugpy", "request": "launch", "program": "main.py", **fields}
    project.write(json.dumps({"configurations": [only]}), ".vscode/launch.json")


@on_one_backend
def test_a_line_of_arguments_is_split_and_keeps_a_paths_backslashes(agent, project):
    configure(project, args=LINE)
    assert str(WORDS) in run(agent, configuration="Main")
    assert str(WORDS) in run(agent, command=f"python main.py {LINE}")
    assert str(WORDS) in run(agent, program="main.py", args=LINE)
    assert "['-n', '3']" in agent.call(
        "restart_debugging", session=session_of(run(agent, program="main.py")), args="-n 3"
    )
    assert "['-n 3']" in run(agent, program="main.py", args=["-n 3"])
    assert "A quote is not closed" in agent.fails_to_start(program="main.py", args="it's")


def test_null_unsets_a_variable(agent, project):
    project.write(
        "import os\nprint([name for name in ('LANG', 'SOURCE', 'OWN', 'KEPT') if name in os.environ])"
    )
    project.write('[env]\nOWN = "1"\nKEPT = "1"', ".debug-broker.toml")
    configure(project, envFile=".env", env=dict.fromkeys(["LANG", "SOURCE", "OWN"]))
    assert run(agent, configuration="Main").endswith("['KEPT']")
    assert run(agent, configuration="Main", env={"KEPT": None, "OWN": "2"}).endswith("['OWN']")
