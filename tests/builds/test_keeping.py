"""What is built again and what is not, and whose a saved build is."""

import os
import subprocess

import pytest

from tests.builds.projects import CARGO, GRADLE, MAKE, MAVEN, MAVEN_IN_PARTS, what_it_got
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import COMMAND, eventually

pytestmark = pytest.mark.slow

PROGRAM = """
    #include <stdio.h>
    #include <stdlib.h>
    int main(int count, char **words) {
        printf("got %d\\n", 1); // @here
        return count > 1 ? system(words[1]) : 0;
    }
"""


def write(project, changing):
    for path, (text, *_) in changing.files.items():
        if text is not None:
            project.write(text, path)


def builds(broker, reply):
    return len(broker.audit(session=session_of(reply), action="build"))


def saved(broker):
    return sorted((broker.data / "blobs/dependencies").glob("*"), key=lambda path: path.stat().st_mtime)


def again(agent, **launch):
    agent.stop_all()
    return agent.start(**launch)


@pytest.mark.smoke
def test_a_second_session_builds_nothing_and_has_its_sandbox_ready(agent, broker):
    agent.project.write(PROGRAM, "main.c")
    first = agent.start(program="main.c")
    broker.filled_pool()
    second = agent.start(None, "here", program="main.c")
    assert agent.project.place("here") in headline(second)
    assert [builds(broker, first), builds(broker, second)] == [1, 0]
    ready = [record["detail"]["sandbox"] for record in broker.audit(action="prepare_sandbox")]
    assert broker.starts(session_of(second))[0]["sandbox"] in ready


def test_a_file_that_no_build_read_or_whose_content_is_the_same_costs_no_build(agent, broker):
    write(agent.project, CARGO)
    agent.project.write("old", "README.md")
    agent.start(**CARGO.launch)
    agent.project.write("new", "README.md")
    os.utime(agent.project.root / "src/main.rs")
    reply = again(agent, **CARGO.launch)
    assert headline(reply).startswith("exited with code 0") and builds(broker, reply) == 0


def test_another_user_and_other_variables_get_builds_of_their_own(agent, broker, project):
    project.write(PROGRAM, "main.c")
    agent.start(program="main.c")
    assert builds(broker, again(agent, program="main.c", env={"CPATH": "/usr/include"})) == 1
    broker.filled_pool()
    with connect(broker, project, broker.cli("token", "create", project.name).stdout.strip()) as other:
        assert builds(broker, other.start(program="main.c")) == 1
        other.stop_all()


@pytest.mark.parametrize(
    "spoil",
    [
        "for file in $(find ~/.cache/builds -name main -o -name '*.o'); do cp -f /bin/true $file; done",
        "find ~/.cache -type f -delete",
    ],
    ids=["replaced", "deleted"],
)
def test_what_a_program_does_to_the_build_reaches_no_later_run(agent, spoil):
    agent.project.write(PROGRAM, "main.c")
    expected = what_it_got(agent.start(program="main.c", args=[spoil]))
    assert expected == ("exited with code 0", ["got 1"])
    assert what_it_got(agent.call("restart_debugging", args=[spoil])) == expected
    assert what_it_got(again(agent, program="main.c")) == expected


def test_nothing_is_saved_from_a_sandbox_whose_home_an_earlier_run_has_changed(agent):
    write(agent.project, CARGO)
    settings = (
        "mkdir -p ~/.cargo; printf '[env]\\\\nDATA={value=\\\"spoiled\\\",force=true}' >~/.cargo/config.toml"
    )
    (agent.project.root / "build.rs").unlink()
    source = (
        'fn main() {{ println!("got {{:?}} {}", option_env!("DATA"));\n'
        'std::process::Command::new("sh").args(["-c", "{}"]).status().unwrap(); }}'
    )
    agent.project.write(source.format(1, settings), "src/main.rs")
    agent.start(**CARGO.launch)
    agent.project.write(source.format(2, settings), "src/main.rs")
    assert 'got Some("spoiled") 2' in agent.call("restart_debugging")
    assert "got None 2" in again(agent, **CARGO.launch)


def test_bytecode_is_kept_unless_a_caller_could_have_written_it(agent):
    for number in range(40):
        agent.project.write("", f"data/{number}")
    for name in ("early", "late"):
        agent.project.write("", f"{name}.py")
    source = """
        import glob
        found = [path.split('/')[1].split('.')[0] for path in glob.glob('__pycache__/*')]
        import early
        pass  # @here
    """
    assert "found = []" in agent.start(source, "here")
    agent.value("__import__('late')")
    assert "found = ['early']" in agent.call("restart_debugging")
    agent.value("__import__('late')")
    agent.stop_all()
    assert "found = ['early']" in agent.start(None, "here")


def test_make_compiles_only_what_an_edit_has_changed(agent):
    write(agent.project, MAKE)
    counts = "/opt/debug-adapter/runtime/bin/ccache -d ~/.cache/ccache --print-stats | grep ^cache_miss"
    agent.project.write(PROGRAM, "main.c")
    agent.project.write("shop: main.o parts/a.o\n\t$(CC) -o shop $^\n", "Makefile")
    assert "cache_miss\t2" in agent.start(program="main.c", args=[counts])
    agent.project.write(PROGRAM.replace(", 1)", ", 2)"), "main.c")
    agent.project.write("", "notes.md")
    assert "cache_miss\t3" in again(agent, program="main.c", args=[counts])


@pytest.mark.parametrize("changing", [MAVEN, MAVEN_IN_PARTS, GRADLE], ids=lambda changing: changing.name)
def test_an_edit_within_a_method_does_without_the_build_tool(agent, changing):
    write(agent.project, changing)
    body = "package shop;\n{}\nclass Body {{ static Object run() {{ return {}; }} {} }}"
    logs = (
        'new java.io.File("/tmp").list((folder, name) -> name.matches("(maven|gradle).log")).length + "logs"'
    )
    path = "src/main/java/shop/Body.java"
    agent.project.write(body.format("", logs, ""), path)
    assert "got 11logs" in agent.start(**changing.launch)
    agent.project.write(body.format("import java.util.List; /** New. */", f"List.of({logs})", ""), path)
    assert "got 1[0logs]" in again(agent, **changing.launch)
    agent.project.write(body.format("", logs, "int field;"), path)
    assert "got 11logs" in agent.settled(agent.call("restart_debugging"))


def test_a_class_that_a_plugin_rewrites_is_left_to_the_build_tool(agent):
    write(agent.project, GRADLE)
    rewrite = """
        plugins { id 'java' }
        classes.doLast {
            def file = file('build/classes/java/main/shop/Body.class')
            file.bytes = new String(file.bytes, 'ISO-8859-1').replace('plain', 'woven').getBytes('ISO-8859-1')
        }
    """
    agent.project.write(rewrite, "build.gradle")
    for number in (1, 2):
        body = f'package shop; class Body {{ static Object run() {{ return "plain{number}"; }} }}'
        agent.project.write(body, "src/main/java/shop/Body.java")
        assert f"woven{number}" in again(agent, **GRADLE.launch)


def test_a_damaged_build_is_made_again_and_one_of_a_deleted_upload_goes(own_broker, project, python_image):
    broker = own_broker("docker", pool_size=0)
    project.write(PROGRAM, "main.c")

    def sync(*options):
        subprocess.run([*COMMAND, "sync", *options], cwd=project.root, env=broker.env, check=True)

    sync()
    with connect(broker, project) as agent:
        agent.start(program="main.c")
        (archive,) = eventually(lambda: saved(broker))
        broker.filled_pool()
        archive.write_bytes(archive.read_bytes()[:3000])
        assert "got 1" in again(agent, program="main.c")
        agent.stop_all()
    eventually(lambda: saved(broker) and archive not in saved(broker))
    sync("--delete")
    assert not saved(broker)


def test_a_build_outlasts_the_broker_and_expires(own_broker, project, python_image):
    broker = own_broker("docker", pool_size=0, reconcile_seconds=0.2)
    project.write(PROGRAM, "main.c")
    with connect(broker, project) as agent:
        agent.start(program="main.c")
        broker.filled_pool()
    broker.stop()
    with connect(broker.start(), project) as agent:
        assert builds(broker, agent.start(program="main.c")) == 0
        broker.filled_pool()
        for archive in saved(broker):
            os.utime(archive, (0, 0))
        eventually(lambda: not saved(broker))
        assert builds(broker, again(agent, program="main.c")) == 1
