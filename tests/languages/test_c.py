"""What only C has, and what it shares with C++: lone files, Make, signals and programs that come built."""

import json
import re

import pytest

from tests.languages.native import in_image, restart, stops_at
from tests.languages.sample import Sample
from tests.support.agent import headline, session_of
from tests.support.brokers import eventually

GREETER = """
    #include <stdio.h>
    #include <stdlib.h>
    int main(int count, char **words) {
        const char *who = count > 1 ? words[1] : "nobody";
        printf("%s, %s", getenv("GREETING"), who);
        return 0; // @greeted
    }
"""


def test_a_lone_file_brings_its_siblings_and_only_what_changed_is_compiled(agent, project):
    project.write("double root(double x);", "include/root.h")
    project.write(
        '#include <math.h>\n#include "root.h"\n#warning compiled the root\n'
        "double root(double x) {\n    return sqrt(x); // @root\n}",
        "src/root.c",
    )
    project.write("this is not part of it", "src/other.c")
    project.write("install:\n\tfalse", "Makefile")
    main = '#include "root.h"\nint main(void) {\n    return root(9) + EXTRA;\n}'
    project.write(main.replace("EXTRA", "0"), "my app/café.c")
    reply = agent.start(None, "root", program="my app/café.c")
    assert stops_at(reply, project, "root") and "x = 9.0" in reply and "my app/café.c:3" in reply

    project.write(main.replace("EXTRA", "missing"), "my app/café.c")
    reply = restart(agent)
    assert headline(reply).startswith("failed") and "undeclared" in reply and "compiled the root" not in reply
    project.write(main.replace("EXTRA", "1"), "my app/café.c")
    restart(agent)
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 4"


def test_make_finds_the_goal_and_the_program_that_a_file_goes_into(agent, project):
    for name in ("one", "two"):
        project.write(f"int main(void) {{\n    return 0; // @{name}\n}}", f"{name}/main.c")
    project.write("#include <assert.h>\nint main(void) {\n    assert(1 > 2); // @check\n}", "check.c")
    project.write("an object from another machine", "two/main.o")
    (project.root / "Makefile").write_text(
        "all: first second\nfirst: one/main.o\n\t$(CC) -o $@ $^\nsecond: two/main.o\n\t$(CC) -o $@ $^\n"
        ".PHONY: test\ntest:\n\t$(CC) -o checks check.c && ./checks\n"
    )
    assert stops_at(agent.start(None, "two", program="two/main.c"), project, "two")
    assert stops_at(agent.start(None, "one", module="first"), project, "one")
    assert "2 programs: first, second" in agent.fails_to_start(program="Makefile")
    reply = agent.start(test="check.c")
    assert stops_at(reply, project, "check") and "SIGABRT: Assertion `1 > 2' failed." in reply


def test_a_stack_is_counted_to_20000_frames_and_paging_reaches_the_rest(agent, project):
    source = """
        int dive(int depth) {
            if (depth) return dive(depth - 1) + 1;
            return 0; // @bottom
        }
        int main(void) { return dive(19999); }
    """
    project.write(source, "main.c")
    assert "of 20000" in agent.start(None, "bottom", program="main.c")
    assert "#20000 main main.c:5" in agent.call("get_stack", start=19_999)


def test_signals(agent, project):
    project.write(
        """
        #include <signal.h>
        #include <stdlib.h>
        #include <string.h>
        static volatile int handled;
        static void handle(int number) { handled += 1; }
        static int forever(int depth) { char room[4096]; return forever(depth + 1) + room[0]; } // @deep
        int main(int count, char **words) {
            char *nothing = NULL, *block = malloc(8);
            switch (words[1][0]) {
            case 'n': return strlen(nothing); // @null
            case 'd': return forever(0);
            case 'f': free(block);
                free(block); // @freed
            }
            signal(SIGINT, handle), signal(SIGUSR1, handle), raise(SIGINT), raise(SIGUSR1);
            return handled;
        }
        """,
        "main.c",
    )
    reply = agent.start(program="main.c", args=["null"])
    assert stops_at(reply, project, "null") and "SIGSEGV: Segmentation fault at address 0x0" in reply
    assert "nothing = NULL" in reply
    assert headline(agent.call("resume", wait_seconds=50)) == "exited on signal SIGSEGV"
    assert "(stack overflow)" in restart(agent, args=["deep"])
    reply = restart(agent, args=["free"])
    assert stops_at(reply, project, "freed") and "double free" in reply.partition("\noutput")[0]
    assert headline(restart(agent, args=["handled"])) == "exited with code 2"
    reply = agent.start(program="main.c", args=["null"], exceptions="none")
    assert headline(reply) == "exited on signal SIGSEGV"


def test_a_program_that_is_killed_while_paused_says_so(agent, project):
    project.write(
        """
        #include <signal.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(void) {
            pid_t parent = getpid();
            if (!fork()) {
                getchar(), kill(parent, SIGKILL);
                while (getppid() == parent) usleep(1000);
                return puts("killed");
            }
            return 0; // @waits
        }
        """,
        "main.c",
    )
    agent.start(None, "waits", program="main.c")
    agent.call("send_input", stdin="\n", wait_seconds=0)
    eventually(lambda: "killed" in agent.call("read_output"))
    assert "SIGKILL" in headline(agent.attempt("resume", action="step_over", wait_seconds=50)[0])


def test_a_sanitizers_report_stops_where_it_points(agent, project):
    project.write(
        "#include <stdlib.h>\nint main(void) {\n    char *block = malloc(8);\n    block[8] = 1; // @past\n}",
        "main.c",
    )
    (project.root / "Makefile").write_text("CFLAGS = -fsanitize=address\nmain: main.c\n")
    assert stops_at(agent.start(program="main.c"), project, "past")
    assert "heap-buffer-overflow" in agent.call("read_output", grep="ERROR")


def test_expressions_and_conditions_that_call(agent, project):
    project.write(
        """
        #include <string.h>
        int twice(int number) {
            return 2 * number; // @twice
        }
        int never(void) { for (;;); }
        int main(void) {
            char name[8] = "tea";
            int *wild = (int *)8, sum = strlen(name);
            for (int round = 0; round < 50; round++) {
                sum += round; // @sum
            }
            int later = sum;
            return twice(later);
        }
        """,
        "main.c",
    )
    points = [project.at("sum", condition="twice(round) == 80"), project.at("twice")]
    reply = agent.start(program="main.c", breakpoints=points)
    assert "round = 40" in reply and "wild = 0x8 <unreadable>" in reply and "later" not in reply
    assert agent.value('strcmp(name, "tea") == 0 && strlen(name) == 3') == "1"
    assert agent.value("*&sum@1") == "[783]"
    assert agent.value("name[1..]") == '"ea"'
    assert "interrupted" in agent.attempt("evaluate", expressions=["never()"], timeout_seconds=1)[0]
    assert agent.value("twice(round)") == "80"
    assert stops_at(agent.call("resume", wait_seconds=50), project, "twice")
    assert "twice() returned = 2456" in agent.call("resume", action="step_out", wait_seconds=50)


def test_a_server_that_forks_takes_a_breakpoint_while_it_runs(agent, project):
    project.write(
        r"""
        #include <arpa/inet.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        int main(void) {
            if (system("echo from a child")) return 1;
            struct sockaddr_in address = {AF_INET, htons(8000), {htonl(INADDR_LOOPBACK)}};
            int server = socket(AF_INET, SOCK_STREAM, 0);
            if (bind(server, (void *)&address, sizeof address) || listen(server, 1)) return 2;
            for (;;) {
                char request[1000] = "";
                int client = accept(server, NULL, NULL);
                read(client, request, sizeof request - 1);
                dprintf(client, "HTTP/1.0 200 OK\r\n\r\nserved"); // @serves
                close(client);
            }
        }
        """,
        "main.c",
    )
    reply = agent.start(program="main.c")
    assert "listening on port 8000" in reply and "from a child" in reply
    agent.call("set_breakpoints", breakpoints=[project.at("serves")])
    reply = agent.call("send_input", path="/tea", wait_seconds=50)
    assert stops_at(reply, project, "serves") and 'request = "GET /tea ' in reply
    assert "served" in agent.call("resume", wait_seconds=50)


def test_a_program_that_was_built_elsewhere(agent, broker, project):
    project.write(GREETER, "src/greet.c")
    project.write("bin/", ".gitignore")
    project.write("python import os; os._exit(1)", ".gdbinit")
    (project.root / "bin").mkdir()
    for name, flags in (("greet", "-g"), ("static", "-g -static"), ("bare", "-s")):
        built = in_image(broker, "c", project, f"cc {flags} src/greet.c -o /tmp/out && cat /tmp/out")
        (project.root / "bin" / name).write_bytes(built)
    hello = {"env": {"GREETING": "hello"}}
    reply = agent.start(None, "greeted", program="bin/greet", args=["Ada"], **hello)
    # With no newline, and still there.
    assert stops_at(reply, project, "greeted") and reply.endswith("\noutput\n  hello, Ada")
    reply = agent.start(None, "greeted", command=["./bin/static", "Bo"], **hello)
    assert stops_at(reply, project, "greeted") and "hello, Bo" in reply
    reply = agent.start(program="bin/bare")
    assert headline(reply) == "exited with code 0" and "no debug information" in reply
    (project.root / "bin/mac").write_bytes(b"\xcf\xfa\xed\xfe" + bytes(100))
    assert "not a Linux program" in agent.fails_to_start(program="bin/mac", language="c")
    assert "No rule to make target 'test'" in headline(agent.fails_to_start(command=["make", "test"]))


@pytest.mark.parametrize(
    "fields",
    [
        {
            "type": "cppdbg",
            "program": "${fileDirname}/${fileBasenameNoExtension}",
            "args": ["Ada"],
            "environment": [{"name": "GREETING", "value": "hello"}],
        },
        {
            "type": "lldb-dap",
            "program": "${workspaceFolder}/build/greet",
            "args": ["Ada"],
            "env": ["GREETING=hello"],
        },
        {"type": "gdb", "target": "./greet", "arguments": "Ada", "env": {"GREETING": "hello"}},
    ],
    ids=lambda fields: fields["type"],
)
def test_launch_json(agent, project, fields):
    project.write(GREETER, "greet.c")
    configuration = {"name": "Greet", "request": "launch", "preLaunchTask": "build", **fields}
    project.write(json.dumps({"configurations": [configuration]}), ".vscode/launch.json")
    reply = agent.start(None, "greeted", configuration="Greet", program="greet.c")
    assert stops_at(reply, project, "greeted") and "hello, Ada" in reply
    assert re.search(r"ignored: preLaunchTask$", reply, re.MULTILINE)


def test_the_debugger_needs_nothing_of_the_projects_own_image(agent, broker, project):
    Sample("c").copy_to(project)
    (project.root / "shop").write_bytes(
        in_image(broker, "c", project, "cc -g main.c cart.c -o /tmp/out; cat /tmp/out")
    )
    bare = {"image": "debian:trixie-slim"}
    reply = agent.start(None, "values", program="shop", args=["values"], **bare)
    assert stops_at(reply, project, "values") and 'text = "héllo"' in reply
    assert headline(agent.call("resume", session=session_of(reply), wait_seconds=50)) == "exited with code 0"
    assert "The image has no make" in agent.fails_to_start(program="main.c", **bare)
