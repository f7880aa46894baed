"""What only JavaScript and TypeScript have: their package managers, runners, workers and servers."""

import json
import re
import subprocess
import tarfile

import pytest

from tests.languages.sample import Sample
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import build_image, eventually
from tests.support.repositories import write

pytestmark = pytest.mark.slow

USES_MS = """
    const ms = require('ms');
    const day = ms('1d');
    console.log(day); // @here
"""
CART_TEST = """
    {imports}
    describe('cart', () => {{
      test('adds up (all)', () => {{
        const expected = 21;
        expect(() => JSON.parse('{{')).toThrow();
        expect(8 + 13).toBe(expected); // @passing
      }});
      test('is wrong', () => {{
        const actual = 20;
        expect(actual).toBe(21); // @failing
      }});
      test('breaks', () => {{
        const cart = {{}};
        return cart.items.length; // @breaking
      }});
    }});
"""


def write_package(project, path="package.json", **described):
    project.write(json.dumps(described), path)


def stops_at(reply, project, marker):
    return headline(reply).startswith(f"paused at {project.place(marker)} ")


@pytest.mark.parametrize(
    ("lock", "text", "trace", "declared"),
    [
        (".npmrc", "", "node_modules/.package-lock.json", {}),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'\n", "node_modules/.modules.yaml", {}),
        ("yarn.lock", "# yarn lockfile v1\n", "node_modules/.yarn-integrity", {}),
        ("yarn.lock", "", "node_modules/.yarn-state.yml", {"packageManager": "yarn@4.9.2"}),
    ],
    ids=["npm", "pnpm", "yarn 1", "yarn 4"],
)
def test_the_projects_own_manager_installs(agent, project, lock, text, trace, declared):
    write_package(project, dependencies={"ms": "2.1.3"}, **declared)
    project.write(text, lock)
    project.write(USES_MS, "main.js")
    assert "day = 86400000" in agent.start(None, "here", program="main.js")
    assert agent.value(f"require('fs').existsSync('{trace}')") == "true"


def test_a_breakpoint_added_during_a_run_is_not_taken_for_an_earlier_one(agent, project):
    source = """
        let sum = 0; // @first
        for (let round = 0; round < 5; round++) {
          sum += round; // @add
        }
    """
    project.write(source, "main.js")
    agent.start(None, "first", program="main.js")
    agent.call("set_breakpoints", breakpoints=[project.at("add", condition="round == 3")])
    assert headline(agent.call("resume")).endswith("(breakpoint b2, hit 1)")
    assert agent.value("round") == "3"
    assert "bound to line" not in agent.call("list_breakpoints")


def test_a_monorepo_is_installed_from_its_root(agent, project):
    write_package(project, workspaces=["packages/*"])
    write_package(project, "packages/app/package.json", name="app", dependencies={"lib": "*"})
    write_package(project, "packages/lib/package.json", name="lib", version="1.0.0")
    project.write("require('lib').twice(4);\n", "packages/app/main.js")
    project.write("exports.twice = (n) => {\n  return 2 * n; // @here\n};\n", "packages/lib/index.js")
    reply = agent.start(None, "here", program="packages/app/main.js")
    assert stops_at(reply, project, "here") and "n = 4" in reply


@pytest.mark.parametrize(
    ("runner", "version", "file", "imports"),
    [
        ("jest", "30.2.0", "cart.test.js", ""),
        ("vitest", "4.0.16", "cart.test.ts", "import { describe, expect, test } from 'vitest';"),
    ],
    ids=["jest", "vitest"],
)
def test_a_runner_stops_in_one_test_and_at_failures(agent, project, runner, version, file, imports):
    script = {"jest": "jest", "vitest": "vitest run"}[runner]
    write_package(project, scripts={"test": script}, devDependencies={runner: version})
    project.write(CART_TEST.format(imports=imports), file)
    reply = agent.start(None, "passing", test=f"{file}::cart > adds up (all)")
    assert stops_at(reply, project, "passing") and "expected = 21" in reply, reply
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 0"
    agent.stop_all()

    reply = agent.start(command=["npm", "test"])
    assert stops_at(reply, project, "failing") and "actual = 20" in reply and "(test failed" in reply, reply
    reply = agent.call("resume", wait_seconds=50)
    assert stops_at(reply, project, "breaking") and "TypeError" in reply, reply
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 1"
    assert "no test matches no_such" in agent.fails_to_start(test=f"{file}::no_such")


def test_mocha_stops_at_a_failure(agent, project):
    write_package(project, devDependencies={"mocha": "11.7.1"})
    project.write(
        """
        it('passes', () => {});
        it('fails', () => {
          require('assert').equal(20, 21); // @failing
        });
        """,
        "cart.spec.js",
    )
    assert stops_at(agent.start(test="cart.spec.js::fails"), project, "failing")
    assert "no test matches no_such" in agent.fails_to_start(test="cart.spec.js::no_such")


def test_a_top_level_line_of_compiled_typescript_stops_every_time(agent, project):
    Sample("typescript").copy_to(project)
    reply = agent.start(None, "top", program="src/main.ts", args=["cart"])
    assert "/dist/main.js" in agent.value("process.argv[1]")
    for _ in range(19):
        assert stops_at(reply, project, "top"), reply
        reply = agent.settled(agent.call("restart_debugging", wait_seconds=50))
    assert stops_at(reply, project, "top")


def test_typescript_with_no_project_runs_through_tsx(agent, project):
    project.write("export enum Size {\n  Small = 1,\n  Large = 3,\n}\n", "size.ts")
    project.write(
        """
        import { Size } from './size';

        const size: Size = Size.Large;
        console.log(size); // @here
        throw new Error('no cups'); // @raise
        """,
        "main.ts",
    )
    reply = agent.start(None, "here", program="main.ts")
    assert stops_at(reply, project, "here") and "size = 3" in reply, reply
    assert stops_at(agent.call("resume", wait_seconds=50), project, "raise")


@pytest.mark.parametrize("extension", ["ts", "mts"])
def test_tsx_compiles_only_what_was_edited_and_leaves_no_trace(agent, project, extension):
    # More files than are compiled without esbuild's thread.
    for number in range(12):
        project.write(f"export enum Size {{ Large = {number} }}", f"size{number}.{extension}")
    imports = "".join(f"import {{ Size as S{n} }} from './size{n}.{extension}';\n" for n in range(12))
    main = f"main.{extension}"
    project.write(
        f"{imports}const sum: number = {' + '.join(f'S{n}.Large' for n in range(12))};\n"
        "const folder = `${process.env.HOME}/.cache/runs/esbuild`;\n"
        "const kept = process.getBuiltinModule('fs').readdirSync(folder);\n"
        "console.log(sum, kept); // @here\n",
        main,
    )
    agent.start(None, "here", program=main)
    assert (agent.value("sum"), agent.value("kept.length")) == ("66", "13")
    project.write("export enum Size { Large = 100 }", f"size0.{extension}")
    assert stops_at(agent.settled(agent.call("restart_debugging", wait_seconds=50)), project, "here")
    assert (agent.value("sum"), agent.value("kept.length")) == ("166", "14")
    assert agent.value("'ESBUILD_WORKER_THREADS' in process.env") == "false"


def test_ts_jest_compiles_again_when_a_global_declaration_is_edited(agent, project):
    tools = {"jest": "29.7.0", "ts-jest": "29.4.5", "typescript": "5.9.3"}
    write_package(project, devDependencies=tools, jest={"preset": "ts-jest"})
    project.write(json.dumps({"compilerOptions": {"types": [], "lib": ["es5"]}}), "tsconfig.json")
    declarations = "declare const test: any;\ndeclare const enum Size {{ Large = {} }}"
    project.write(declarations.format(3), "globals.d.ts")
    source = "export {};\ntest('size', () => {\n  const size = Size.Large;\n  String(size); // @here\n});"
    project.write(source, "size.test.ts")
    assert "size = 3" in agent.start(None, "here", test="size.test.ts")
    project.write(declarations.format(4), "globals.d.ts")
    assert "size = 4" in agent.settled(agent.call("restart_debugging", wait_seconds=50))


def test_a_resolver_is_still_stepped_into_and_its_errors_still_stop(agent, project):
    write_package(project, dependencies={"resolve": "1.22.10"})
    project.write(
        """
        const { sync } = require('resolve');
        require('node:test').test('finds', () => {
          sync('./package.json', { basedir: __dirname }); // @found
          sync('./missing', { basedir: __dirname }); // @missing
        });
        """,
        "find.test.js",
    )
    assert stops_at(agent.start(None, "found", test="find.test.js"), project, "found")
    assert "resolve/lib/sync.js" in headline(agent.call("resume", action="step_into", wait_seconds=50))
    reply = agent.call("resume", wait_seconds=50)
    assert headline(reply).startswith("paused") and "Cannot find module './missing'" in reply, reply
    assert project.place("missing") in reply, reply


def test_an_error_after_a_top_level_await_stops_unless_it_is_caught(agent, project):
    project.write(
        """
        async function brew(round) {
          await null;
          throw new Error('late'); // @raise
        }
        try {
          await brew(1);
        } catch {}
        await brew(2).catch(() => {});
        await brew(3);
        """,
        "main.mjs",
    )
    reply = agent.start(program="main.mjs")
    assert stops_at(reply, project, "raise") and "round = 3" in reply, reply


@pytest.mark.parametrize(("caught", "end"), [(999, "paused at main.mjs:6"), (1000, "exited with code 1")])
def test_an_error_at_a_modules_top_level_stops_or_the_reply_says_why_not(agent, project, caught, end):
    source = f"""
        function attempt() {{
          try {{ throw new Error('early'); }} catch {{}}
        }}
        for (let round = 0; round < {caught}; round++) attempt();
        await null;
        throw new Error('late');
    """
    project.write(source, "main.mjs")
    reply = agent.start(program="main.mjs")
    assert headline(reply).startswith(end) and "late" in reply, reply
    assert ("no longer pauses" in reply) == end.startswith("exited")


def test_an_express_handler_stops_through_send_input(agent, project):
    write_package(project, scripts={"start": "node server.js"}, dependencies={"express": "5.1.0"})
    project.write(
        """
        const app = require('express')();
        app.get('/items/:name', (request, response) => {
          const name = request.params.name;
          response.json({ name }); // @here
        });
        app.listen(3000);
        """,
        "server.js",
    )
    assert "listening on port 3000;" in agent.start(None, "here", command=["npm", "start"])
    reply = agent.call("send_input", path="/items/tea", wait_seconds=50)
    assert stops_at(reply, project, "here") and "name = 'tea'" in reply
    assert '{"name":"tea"}' in agent.call("resume", wait_seconds=50)


def test_a_dependencys_function_and_its_minified_code(agent, project):
    project.write('{"dependencies": {"ms": "2.1.3", "dayjs": "1.10.4"}}', "package.json")
    source = "require('ms')('1d');\nconst day = require('dayjs')(0);\nday.unix(); // @here"
    project.write(source, "main.js")
    assert "give its `file` too" in agent.fails_to_start(
        program="main.js", breakpoints=[{"function": "parse"}]
    )
    points = [{"file": "node_modules/ms/index.js", "function": "parse"}, project.at("here")]
    reply = agent.start(program="main.js", breakpoints=points)
    assert "str = '1d'" in reply and re.search(
        r"#1 \S+ node_modules/ms/index.js:\d+\n  #2 .* <- first", reply
    ), reply
    assert "function fmtShort(ms) {" in agent.call("read_source", text="function fmtShort", count=1)
    agent.call("resume", wait_seconds=50)
    assert "unix=function(){▸return Math.floor" in agent.call("resume", action="step_into", wait_seconds=50)


def test_a_published_package_stops_in_its_own_code(agent, project, tmp_path):
    packed = subprocess.check_output(
        ["npm", "pack", "--silent", "browserslist@4.24.4"], cwd=tmp_path, text=True
    )
    with tarfile.open(tmp_path / packed.strip()) as tar:
        for member in tar:
            project.write(tar.extractfile(member).read().decode(), member.name.removeprefix("package/"))
    reply = agent.start(
        program="cli.js", args=["last 1 chrome version"], breakpoints=[{"function": "parseQueries"}]
    )
    assert " paused at index.js:" in reply and "queries = 'last 1 chrome version'" in reply, reply
    agent.call("remove_breakpoints", all=True)
    assert "\n  chrome 1" in agent.call("resume", wait_seconds=50)


@pytest.mark.parametrize(
    ("starts", "named"),
    [
        ("require('child_process').fork('./child.js')", r"of process "),
        ("require('child_process').execSync('node child.js', { stdio: 'inherit' })", r"of process "),
        ("new (require('worker_threads').Worker)('./child.js')", "of worker"),
    ],
    ids=["fork", "exec", "worker"],
)
def test_a_child_stops_and_is_named(agent, project, starts, named):
    project.write(starts, "main.js")
    project.write("const cups = 2;\nconsole.log('child', cups); // @here\n", "child.js")
    reply = agent.start(None, "here", program="main.js")
    assert stops_at(reply, project, "here") and named in headline(reply) and "cups = 2" in reply, reply
    agent.call("remove_breakpoints", all=True)
    reply = agent.call("restart_debugging", wait_seconds=50)
    assert headline(reply) == "exited with code 0" and "child 2" in reply


def test_a_deadlock_shows_where_every_await_and_thread_waits(agent, project):
    project.write(
        """
        const { Worker, isMainThread } = require('worker_threads');
        let openLeft, openRight;
        const left = new Promise((resolve) => (openLeft = resolve));
        const right = new Promise((resolve) => (openRight = resolve));
        async function first() {
          await left; // @first
          openRight();
        }
        async function second() {
          await right; // @second
          openLeft();
        }
        if (isMainThread) {
          new Worker(__filename);
          first();
          second();
        } else {
          require('fs').writeSync(1, 'stuck');
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); // @worker
        }
        """,
        "main.js",
    )
    agent.start(program="main.js", wait_seconds=0)
    eventually(lambda: "stuck" in agent.call("read_output"), 300)
    eventually(lambda: project.place("worker") in agent.call("get_stack", all_threads=True))
    for reply in (agent.call("get_stack", all_threads=True), agent.call("pause")):
        assert all(project.place(marker) in reply for marker in ("first", "second", "worker")), reply


def test_launch_json_with_a_runtime_and_its_arguments(agent, project):
    project.write("const mode = process.argv[2];\nconsole.log(mode, typeof gc); // @here\n", "main.js")
    configuration = {"name": "Run", "type": "node", "request": "launch", "runtimeArgs": ["--expose-gc"]}
    configuration |= {"program": "${workspaceFolder}/main.js", "args": ["fast"], "skipFiles": []}
    project.write(json.dumps({"configurations": [configuration]}), ".vscode/launch.json")
    reply = agent.call("start_debugging", workspace=project.name, configuration="Run", wait_seconds=50)
    reply = agent.settled(reply)
    assert "fast function" in reply and "ignored: skipFiles" in reply, reply


def test_an_own_image_gets_the_adapter(agent, project, broker):
    source = broker.cli("images", "build", "javascript").stdout.strip()
    image = build_image(
        "debug-broker-test-node",
        f"FROM debian:trixie-slim\nCOPY --from={source} /opt/node /own\nENV PATH=/own/bin:$PATH",
    )
    project.write("const where: string = process.execPath;\nconsole.log(where); // @here\n", "main.ts")
    assert "where = '/own/bin/node'" in agent.start(None, "here", program="main.ts", image=image)
    assert "The image has no node" in agent.fails_to_start(program="main.ts", image="debian:trixie-slim")


def test_an_adapter_that_is_killed_in_a_step_is_named(agent, project):
    project.write(
        """
        const kill = "kill -9 $(grep -l '/adapter/main[.]cjs' /proc/[0-9]*/cmdline | cut -d/ -f3); sleep 60";
        require('child_process').execSync(kill); // @here
        """,
        "main.js",
    )
    agent.start(None, "here", program="main.js")
    reply = agent.fails("resume", action="step_over", wait_seconds=50)
    assert headline(reply).startswith("failed: its debugger, node-dap, ended on signal SIGKILL")
    assert stops_at(agent.call("restart_debugging", wait_seconds=50), project, "here")


def test_the_process_backend_says_that_it_cannot(process_broker, project):
    project.write("", "main.js")
    with connect(process_broker, project) as agent:
        assert "debugs only Python" in agent.fails_to_start(program="main.js")


def test_a_postinstall_generator_runs_again_for_its_inputs_and_not_for_an_unused_lock(agent, broker, project):
    generator = """
        const fs = require('fs');
        fs.writeFileSync('made.txt', fs.readdirSync('routes') + fs.readFileSync('schema.txt'));
    """
    write_package(project, dependencies={"ms": "2.1.3"}, scripts={"postinstall": "node generate.js"})
    write(
        project.root,
        {"generate.js": generator, "schema.txt": ":one", "routes/a.js": "", "website/yarn.lock": ""},
    )
    project.write("console.log(require('fs').readFileSync('made.txt', 'utf8'))", "main.js")
    session = session_of(reply := agent.start(program="main.js"))
    assert reply.endswith("a.js:one")
    for edits, output, installs in [
        ({"website/yarn.lock": "# edited", "website/package.json": "{}", "scratch.js": ""}, "a.js:one", 1),
        ({"schema.txt": ":two"}, "a.js:two", 2),
        ({"routes/b.js": ""}, "a.js,b.js:two", 3),
    ]:
        write(project.root, edits)
        assert agent.settled(agent.call("restart_debugging", wait_seconds=50)).endswith(output)
        assert len(broker.audit(session=session, action="install")) == installs
