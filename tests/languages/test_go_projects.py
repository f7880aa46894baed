"""Go's layouts, tests, commands, modules, binaries, configurations and images."""

import base64
import hashlib
import io
import json
import re
import subprocess
import zipfile

import pytest

from tests.support.agent import connect, headline, session_of
from tests.support.archives import unpack
from tests.support.brokers import build_image
from tests.support.servers import web_server


@pytest.fixture(scope="module", autouse=True)
def image(broker):
    return broker.cli("images", "build", "go").stdout.strip()


def module(name, *requirements):
    return f"module example.com/{name}\n\ngo 1.24\n" + "".join(
        f"require {requirement}\n" for requirement in requirements
    )


def main(*statements, imports=()):
    lines = ["package main", *(f'import "{path}"' for path in imports), "func main() {", *statements, "}"]
    return "\n".join(lines)


def in_image(image, script, given=b""):
    command = ["docker", "run", "--rm", "-i", "-e", "HOME=/tmp", image, "sh", "-ec", script]
    return subprocess.run(command, input=given, check=True, capture_output=True).stdout


def resume(agent, reply, action="continue"):
    return agent.call("resume", session=session_of(reply), action=action, wait_seconds=50)


BREW = 'package tea\n\nfunc Brew() string {\n\treturn "brewed" // @brew\n}\n'
USES_TEA = main("println(tea.Brew())", imports=["example.com/tea"])


def test_scripts_in_one_folder_share_the_files_that_have_no_main(agent, project):
    project.write(main('println("one", shared)'), "my scripts/one.go")
    project.write(main('println("two")'), "my scripts/two.go")
    project.write("package main\nconst shared = 5", "my scripts/shared.go")
    assert agent.start(program="my scripts/one.go").endswith("one 5")
    assert "Name one: my scripts/one.go, my scripts/two.go" in agent.fails_to_start(program="my scripts")


def test_a_file_that_holds_a_programs_text_is_built_with_the_rest(agent, project):
    project.write(module("generator"), "go.mod")
    project.write(main("println(len(template) > 0)"), "main.go")
    project.write(f"package main\nconst template = `\n{main()}`", "template.go")
    assert agent.start(program="main.go").endswith("true")


def test_a_package_of_a_module(agent, project):
    project.write(module("tea"), "service/go.mod")
    project.write(BREW, "service/tea.go")
    project.write(USES_TEA, "service/cmd/shop/main.go")
    project.write("//go:build ignore\n\n" + main('println("generated")'), "service/generate.go")
    assert project.place("brew") in headline(agent.start(None, "brew", program="service/cmd/shop"))
    assert agent.start(program="service/generate.go").endswith("generated")
    assert "a program: service/cmd/shop/main.go" in agent.fails_to_start(program="service/tea.go")


def test_a_workspace_of_modules(agent, project):
    project.write("go 1.24\nuse ./shop\nuse ./tea", "go.work")
    project.write(module("tea"), "tea/go.mod")
    project.write(BREW, "tea/tea.go")
    project.write(module("shop"), "shop/go.mod")
    project.write(USES_TEA, "shop/main.go")
    assert project.place("brew") in headline(agent.start(None, "brew", program="shop/main.go"))


def test_vendored_modules_need_no_install(agent, broker, project):
    project.write(module("shop", "example.com/tea v1.0.0"), "go.mod")
    project.write("# example.com/tea v1.0.0\n## explicit\nexample.com/tea\n", "vendor/modules.txt")
    project.write(BREW, "vendor/example.com/tea/tea.go")
    project.write(USES_TEA, "main.go")
    reply = agent.start(None, "brew", program="main.go")
    assert project.place("brew") in headline(reply)
    assert "install" not in [
        record["action"] for record in broker.audit() if record["session"] == session_of(reply)
    ]


def test_cgo(agent, project):
    source = 'package main\n// int twice(int n) { return 2 * n; }\nimport "C"\nfunc main() {\n'
    project.write(source + "n := int(C.twice(4))\nprintln(n) // @print\n}", "main.go")
    assert "n = 8" in agent.start(None, "print", program="main.go")


TESTS = """
    //go:build integration

    package tea

    import (
        "os"
        "testing"
    )

    type Cup struct{ size int }

    func (c Cup) Half() int { return c.size / 2 }

    func TestSizes(t *testing.T) {
        if _, err := os.Stat("testdata/menu"); err != nil {
            t.Fatal(err)
        }
        for name, size := range map[string]int{"small cup": 2, "mug (large)": 8} {
            t.Run(name, func(t *testing.T) {
                cup := Cup{size}
                t.Log("pouring")
                if cup.Half() != 1 {
                    t.Errorf("half is %d", cup.Half()) // @error
                }
                t.Log("poured") // @after
            })
        }
    }

    func TestPanics(t *testing.T) {
        var stock map[string]int
        stock["tea"] = 1 // @panic
    }
"""


@pytest.fixture
def tested(project):
    project.write(module("shop"), "go.mod")
    project.write(TESTS, "tea/tea_test.go")
    project.write("", "tea/testdata/menu")
    passes = 'package jam\nimport "testing"\nfunc TestJam(t *testing.T) {\nt.Log("set") // @jam\n}'
    project.write(passes, "jam/jam_test.go")
    return project


def test_a_failing_subtest_stops_once_at_its_error(agent, tested):
    assert headline(agent.start(test="tea/tea_test.go::TestSizes/small cup")) == "exited with code 0"
    agent.stop_all()
    reply = agent.start(test="tea/tea_test.go::TestSizes/mug (large)")
    assert tested.place("error") in headline(reply) and "(test failed" in headline(reply)
    assert "half is 4\n" in reply and "pouring" not in reply and "cup = Cup(size=8)" in reply
    assert agent.value("cup.Half()") == "4"
    assert "tea_test.go" in headline(resume(agent, reply, "step_over"))
    assert headline(resume(agent, reply)) == "exited with code 1"
    assert "no test matches TestSizes/vat" in agent.fails_to_start(test="tea/tea_test.go::TestSizes/vat")


def test_a_recording_opens_at_a_test_that_failed_and_went_on(agent, tested):
    reply = agent.start(test="tea/tea_test.go::TestSizes/mug (large)", record=["*"])
    assert re.search(rf"failed with .*half is 4.* at {tested.place('error')}", reply), reply


def test_a_test_that_panics_stops_where_it_does(agent, tested):
    reply = agent.start(test="tea/tea_test.go::TestPanics", stop_on_entry=True)
    assert "tea.TestPanics (entry" in headline(reply)
    reply = resume(agent, reply)
    assert tested.place("panic") in headline(reply) and "assignment to entry in nil map" in reply
    assert headline(resume(agent, reply)) == "exited with code 2"


def test_a_tests_build_takes_the_standard_library_from_the_images_cache(agent, tested):
    reply = agent.start(None, "jam", command=["go", "test", "-x", "./jam"])
    compiled = agent.call("read_output", grep="/compile .* -p ")
    assert tested.place("jam") in headline(reply)
    assert "example.com/shop/jam" in compiled and "-p internal/" not in compiled


def test_the_tests_of_a_folder(agent, tested):
    assert tested.place("jam") in headline(agent.start(None, "jam", test="jam"))
    assert agent.start(test=".").endswith("PASS")


def test_go_test_runs_each_package_in_turn(agent, tested):
    command = [
        "go",
        "test",
        "-v",
        "-tags",
        "integration",
        "-cover",
        "-timeout",
        "1s",
        "./...",
        "-run",
        "Jam|Sizes/mug",
    ]
    reply = agent.start(None, "jam", command=command)
    assert tested.place("jam") in headline(reply) and "(jam.test " in reply
    reply = resume(agent, reply)
    assert tested.place("error") in headline(reply) and "half is 4" in reply.partition("locals")[0]
    reply = resume(agent, reply)
    assert headline(reply) == "exited with code 1" and "FAIL\t/workspace/tea" in reply


def test_go_run(agent, project):
    project.write(module("shop"), "go.mod")
    source = main("fmt.Println(version, os.Args[1:]) // @print", imports=["fmt", "os"])
    project.write(source + "\nvar version string", "cmd/shop/main.go")
    command = ["go", "run", "-trimpath", "-ldflags", "-s -w -X main.version=2", "./cmd/shop", "-x", "a b"]
    reply = agent.start(None, "print", command=command)
    assert project.place("print") in headline(reply)
    assert resume(agent, reply).endswith("2 [-x a b]")
    assert "must be `go run`, `go test`" in agent.fails_to_start(command=["go", "vet"])
    assert "not a main package" in agent.fails_to_start(command=["go", "run", "fmt"])


def test_binaries_that_were_built_elsewhere(agent, project, image):
    project.write(module("shop"), "go.mod")
    project.write(main("count := 3", "println(count) // @print"), "cmd/shop/main.go")
    script = """
        mkdir -p /tmp/elsewhere/cmd/shop /tmp/.cache && cd /tmp/elsewhere && cat >cmd/shop/main.go
        cp -Rs /opt/debug-adapter/cache /tmp/.cache/go-build && go mod init example.com/shop
        go build -gcflags='all=-N -l' -o bin/plain ./cmd/shop
        go build -gcflags='all=-N -l' -ldflags='-s -w' -o bin/stripped ./cmd/shop
        go build -gcflags='all=-N -l' -trimpath -o bin/trimmed ./cmd/shop
        tar -c bin
    """
    built = in_image(image, script, (project.root / "cmd/shop/main.go").read_bytes())
    unpack(built, project.root)
    project.write("bin/", ".gitignore")
    configuration = {"name": "built", "type": "go", "request": "launch", "mode": "exec", "program": "${file}"}
    project.write(json.dumps({"configurations": [configuration]}), ".vscode/launch.json")
    for how in ({"program": "bin/plain", "configuration": "built"}, {"command": ["./bin/trimmed"]}):
        reply = agent.start(None, "print", **how)
        assert project.place("print") in headline(reply) and "count = 3" in reply
    assert "has no debug information" in agent.fails_to_start(program="bin/stripped")


def test_launch_json(agent, tested):
    report = 'folder, _ := os.Getwd(); fmt.Println(version, folder, os.Args[1:], os.Getenv("A"))'
    tested.write(main(report, imports=["fmt", "os"]) + '\nvar version = "1"', "cmd/main.go")
    configurations = {
        "run": {"mode": "auto", "program": "${workspaceFolder}/cmd", "args": ["a"], "env": {"A": "b"}},
        "flags": {"program": "cmd/main.go", "buildFlags": "-ldflags='-X main.version=2'", "args": ["c"]},
        "test": {"mode": "test", "program": "${workspaceFolder}/jam", "args": ["-test.v"]},
        "tags": {"mode": "test", "program": "tea", "buildFlags": ["-tags=integration"]},
        "core": {"mode": "core", "program": "cmd"},
    }
    listed = [
        {"name": name, "type": "go", "request": "launch", **configuration}
        for name, configuration in configurations.items()
    ]
    tested.write(json.dumps({"configurations": listed}), ".vscode/launch.json")

    def run(name):
        reply = agent.attempt("start_debugging", workspace=tested.name, configuration=name, wait_seconds=50)
        reply = agent.settled(reply[0])
        agent.stop_all()
        return reply

    assert run("run").endswith("1 /workspace/cmd [a] b")
    assert "2 /workspace/cmd [c]" in run("flags")
    assert "--- PASS: TestJam" in run("test")
    assert tested.place("error") in headline(run("tags"))
    assert "has the mode 'core'" in run("core")


@pytest.mark.slow
def test_an_own_image_with_an_older_go(agent, project):
    dockerfile = """
        FROM debian:trixie-slim
        RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates golang-go
        ENV GOPATH=/go
    """
    project.write(module("shop"), "go.mod")
    project.write(
        main("version := runtime.Version()", "println(version) // @print", imports=["runtime"]), "main.go"
    )
    own = build_image("debug-broker-test-go", dockerfile)
    assert 'version = "go1.24' in agent.start(None, "print", program="main.go", image=own)
    assert "The image has no go" in agent.fails_to_start(program="main.go", image="debian:trixie-slim")


def checksum(files):
    listing = "".join(
        f"{hashlib.sha256(files[name].encode()).hexdigest()}  {name}\n" for name in sorted(files)
    )
    return "h1:" + base64.b64encode(hashlib.sha256(listing.encode()).digest()).decode()


@pytest.mark.slow
def test_modules_come_from_the_mirror_once(own_broker, project, tmp_path):
    files = {"example.com/tea@v1.0.0/go.mod": module("tea"), "example.com/tea@v1.0.0/tea.go": BREW}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    served = {"zip": packed.getvalue(), "mod": module("tea").encode(), "info": b'{"Version": "v1.0.0"}'}
    sums = {"v1.0.0": checksum(files), "v1.0.0/go.mod": checksum({"go.mod": module("tea")})}
    project.write(module("shop", "example.com/tea v1.0.0"), "go.mod")
    project.write("".join(f"example.com/tea {name} {value}\n" for name, value in sums.items()), "go.sum")
    project.write(USES_TEA, "main.go")

    def answer(request):
        body = served.get(request.path.removeprefix("/example.com/tea/@v/v1.0.0."))
        return 200 if body else 404, {}, body or b""

    with (
        web_server(answer) as mirror,
        connect(own_broker("docker", mirrors=f"go={mirror.url}"), project) as agent,
    ):
        assert agent.start(program="main.go").endswith("brewed")
        asked = len(mirror.seen)
        reply = agent.start(program="main.go", breakpoints=[{"function": "tea.Brew"}])
        assert "tea@v1.0.0/tea.go:3" in headline(reply) and len(mirror.seen) == asked
        agent.stop_all()


@pytest.mark.slow
def test_a_published_module_stops_inside_its_own_test(agent, project, image):
    name = "github.com/spf13/cobra@v1.10.2"
    fetched = in_image(image, f"go mod download {name}; tar -c -C /tmp/go/pkg/mod/{name} --mode=u+w .")
    unpack(fetched, project.root)
    points = [{"file": "command.go", "text": "argWoFlags := c.Flags().Args()"}]
    reply = agent.start(test="command_test.go::TestSingleCommand", breakpoints=points)
    assert "paused at command.go" in headline(reply) and 'a = ["one", "two"]' in reply
    assert agent.value("c.Flags().NArg()") == "2"
    assert headline(resume(agent, reply)) == "exited with code 0"


@pytest.mark.slow
def test_a_module_with_no_go_sum(agent, project):
    project.write(module("shop", "github.com/google/uuid v1.6.0"), "go.mod")
    project.write(main("println(uuid.Nil.String())", imports=["github.com/google/uuid"]), "main.go")
    assert agent.start(program="main.go").endswith("00000000-0000-0000-0000-000000000000")
