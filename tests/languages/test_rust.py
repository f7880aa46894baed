"""What only Rust has: Cargo, crates, panics and its own kinds of value."""

import hashlib
import io
import json
import tarfile

import pytest

from tests.languages.native import in_image, restart, stops_at
from tests.languages.sample import Sample
from tests.support.agent import connect, headline, session_of
from tests.support.archives import unpack
from tests.support.brokers import eventually
from tests.support.servers import private_authority, web_server


def package(name, rest=""):
    return f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n{rest}'


@pytest.fixture
def workspace(project):
    project.write('[workspace]\nmembers = ["sums", "app"]\nresolver = "2"', "Cargo.toml")
    project.write(package("sums"), "sums/Cargo.toml")
    project.write("pub mod add;\n#[test]\nfn works() { panic!() }", "sums/src/lib.rs")
    project.write(
        """
        pub fn add(a: i32, b: i32) -> i32 {
            a + b // @add
        }
        #[cfg(test)]
        mod tests {
            #[test]
            #[should_panic(expected = "overflow")]
            fn overflows() {
                super::add(i32::MAX, 1);
            }
            #[test]
            fn works() {
                assert!(std::env::var("CARGO_MANIFEST_DIR").unwrap().ends_with("sums"));
            }
        }
        """,
        "sums/src/add.rs",
    )
    project.write("fn main() { sums::add::add(5, 5); }", "sums/examples/demo.rs")
    project.write("#[test]\nfn outside() { sums::add::add(7, 7); }", "sums/tests/outside.rs")
    rest = '[features]\nextra = []\n[dependencies]\nsums = { path = "../sums" }\n'
    rest += '[[bin]]\nname = "tool"\nrequired-features = ["extra"]'
    project.write(package("app", rest), "app/Cargo.toml")
    project.write("fn main() { sums::add::add(std::env::args().count() as i32, 1); }", "app/src/main.rs")
    project.write("fn main() { sums::add::add(9, 9); }", "app/src/bin/tool.rs")
    return project


@pytest.mark.parametrize(
    ("entry", "first"),
    [
        ({"program": "app/src/bin/tool.rs"}, 9),
        ({"program": "sums/examples/demo.rs"}, 5),
        ({"command": ["cargo", "run", "--release", "--bin", "app", "--", "x"], "args": ["y"]}, 3),
        ({"command": ["cargo", "test", "-p", "sums", "outside"]}, 7),
        ({"test": "sums::outside"}, 7),
        ({"configuration": "Built", "program": None}, 1),
        ({"configuration": "Cargo", "program": None}, 2),
    ],
    ids=["bin", "example", "cargo run", "cargo test", "folder", "cppdbg", "lldb"],
)
def test_each_way_into_a_workspace(agent, workspace, entry, first):
    built = {"name": "Built", "type": "cppdbg", "program": "${workspaceFolder}/target/debug/app"}
    cargo = {"args": ["build", "--package=app"], "filter": {"name": "app", "kind": "bin"}}
    configurations = [built, {"name": "Cargo", "type": "lldb", "cargo": cargo, "args": ["x"]}]
    workspace.write(json.dumps({"configurations": configurations}), ".vscode/launch.json")
    reply = agent.start(None, "add", **entry)
    assert stops_at(reply, workspace, "add") and f"a = {first}\n" in reply
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 0"


def test_unit_tests_are_those_of_the_file_and_an_expected_panic_does_not_stop(agent, workspace):
    reply = agent.start(test="sums/src/add.rs")
    assert headline(reply) == "exited with code 0" and "2 passed" in reply
    assert "It has: add::tests::overflows, add::tests::works" in agent.fails_to_start(
        test="sums/src/add.rs::work"
    )
    assert "no test matches" in agent.fails_to_start(command=["cargo", "test", "--lib", "absent"])
    assert "2 programs: app, tool" in agent.fails_to_start(program="Cargo.toml")
    assert "runs no program" in agent.fails_to_start(command=["cargo", "build"])


def test_a_lone_file_its_values_a_panic_in_a_thread_and_a_deadlock(agent, project):
    project.write(
        """
        pub enum Shape { Dot, Circle(f32), Square { side: u8 } }
        impl std::fmt::Display for Shape {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str("shape") // @formats
            }
        }
        """,
        "shapes.rs",
    )
    project.write(
        """
        mod shapes;
        use shapes::Shape::*;
        use std::{collections::*, sync::*, thread};
        fn main() {
            let shapes = [Dot, Circle(1.1), Square { side: 2 }];
            let found: Result<Option<String>, ()> = Ok(Some("tea".into()));
            let sorted = BTreeMap::from([(2, 'b'), (1, 'é')]);
            let mut queue = VecDeque::from([(1, "one")]);
            queue.push_front((0, "zero"));
            let shown: Box<dyn std::fmt::Display> = Box::new(Circle(2.0));
            let lock = Arc::new(Mutex::new(HashSet::from([7])));
            let limit = 3; // @limit
            println!("{shown} {}", limit + 1);
            let _ = thread::spawn(|| {
                let nothing: Option<u8> = None;
                nothing.unwrap() // @unwraps
            }).join();
            let (_held, other) = (lock.lock(), lock.clone());
            let waiting = thread::spawn(move || {
                drop(other.lock()); // @locks
            });
            waiting.join().unwrap(); // @joins
        }
        """,
        "main.rs",
    )
    reply = agent.start(program="main.rs", breakpoints=[project.at("limit"), {"function": "Shape::fmt"}])
    assert stops_at(reply, project, "limit")
    for shown in (
        "shapes = [Dot, Circle(1.1), Square(side=2)]",
        'found = Ok(Some("tea"))',
        "sorted = {1: 'é', 2: 'b'}",
        'queue = [(0, "zero"), (1, "one")]',
        "shown = Circle(2.0)",
        "lock = [7]",
    ):
        assert f"  {shown}\n" in reply + "\n"
    assert agent.value('found.unwrap().is_some() && queue[1].1 == "one" && queue.len() == 2') == "true"
    assert agent.value("shapes[0] == Shape::Dot") == "true"
    assert "limit = 3" in agent.call("resume", action="step_over", wait_seconds=50)
    assert stops_at(agent.call("resume", wait_seconds=50), project, "formats")

    reply = agent.call("resume", wait_seconds=50)
    assert stops_at(reply, project, "unwraps") and "shape 4\n" in reply
    assert "panic: called `Option::unwrap()` on a `None` value" in reply
    agent.call("resume", wait_seconds=0)
    waits = (project.place("locks"), project.place("joins"))
    eventually(lambda: all(wait in agent.call("get_stack", all_threads=True) for wait in waits))
    reply = agent.call("pause")
    assert project.place("locks") in reply and project.place("joins") in reply


def test_a_program_that_was_built_elsewhere(agent, broker, project):
    Sample("rust").copy_to(project)
    build = "cargo build -q --config profile.dev.debug=2 --config profile.dev.opt-level=0"
    built = in_image(broker, "rust", project, f"{build} && cat target/debug/shop")
    (project.root / "shop").write_bytes(built)
    reply = agent.start(None, "values", program="shop", args=["values"])
    assert stops_at(reply, project, "values") and 'stock = {"tea": 2}' in reply
    assert stops_at(restart(agent, args=["crash"]), project, "raise")


@pytest.mark.slow
def test_crates_come_from_the_mirror(own_broker, python_image, project, tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as crate:
        for name, text in {
            "Cargo.toml": package("made"),
            "src/lib.rs": "pub fn id(x: i32) -> i32 {\nx + 0\n}",
        }.items():
            member = tarfile.TarInfo(f"made-1.0.0/{name}")
            member.size = len(text)
            crate.addfile(member, io.BytesIO(text.encode()))
    checksum = hashlib.sha256(packed.getvalue()).hexdigest()
    release = {"name": "made", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}

    def answer(request):
        files = {
            "/index/config.json": json.dumps({"dl": f"{index.url}/crates"}).encode(),
            "/index/ma/de/made": json.dumps(release).encode(),
            "/crates/made/1.0.0/download": packed.getvalue(),
        }
        return (200, {}, files[request.path]) if request.path in files else (404, {}, b"")

    project.write(package("app", '[dependencies]\nmade = "1"'), "Cargo.toml")
    project.write("fn main() {\n    std::process::exit(made::id(6)); // @call\n}", "src/main.rs")
    authority, certificate = private_authority(tmp_path)
    with web_server(answer, certificate) as index:
        served = own_broker("docker", mirrors=f"rust={index.url}/index", ca_file=authority)
        with connect(served, project) as agent:
            session = session_of(agent.start(None, "call", program="src/main.rs"))
            reply = agent.call("resume", action="step_into", wait_seconds=50)
            assert "made-1.0.0/src/lib.rs:2 in made::id" in headline(reply) and "x = 6" in reply
            assert "moves are not followed in a dependency" in reply
            assert headline(agent.call("resume", session=session, wait_seconds=50)) == "exited with code 6"
            agent.stop_all()


@pytest.mark.slow
def test_a_published_crate_stops_inside_its_own_code(agent, broker, project):
    fetch = "cargo info -q walkdir@2.5.0 >&2 && tar c -C ~/.cargo/registry/src/*/walkdir-2.5.0 ."
    unpack(in_image(broker, "rust", project, fetch, online=True), project.root)
    point = {"file": "src/lib.rs", "text": "for ancestor in self.stack_path.iter().rev()"}
    reply = agent.start(test="src/tests/recursive.rs::sym_loop_detect", breakpoints=[point])
    assert "paused at src/lib.rs:" in reply and "check_loop" in headline(reply)
    assert "hchild = Handle(" in reply and "src/tests/" in agent.call("get_stack")
    agent.call("remove_breakpoints", all=True)
    reply = agent.call("resume", wait_seconds=50)
    assert headline(reply) == "exited with code 0" and "1 passed" in reply
