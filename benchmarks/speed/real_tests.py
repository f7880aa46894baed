"""A published package's test, by the plain command, by this broker and by mcp-debugger, turn about."""

import asyncio
import json
import shutil
import statistics
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchmarks.speed import processes, products
from benchmarks.speed.machine import Machine, machine
from benchmarks.speed.packages import Package
from benchmarks.speed.products import Ours, Peer, WrongAnswer, expect
from benchmarks.speed.report import spread, table
from benchmarks.speed.rounds import Times
from broker.tasks import within
from tests.differential.subjects import in_image
from tests.support.cache import cached

_PEER_SECONDS = 30
_PEERS_LANGUAGES = {"typescript": "javascript"}
_JAVA_CLASS_PATH = (
    "echo target/*classes /opt/debug-adapter/tests.jar /opt/debug-adapter/junit/*.jar | tr ' ' :"
)


async def measure(ours: Ours, package: Package, rounds: int) -> Times:
    """The first round is not counted: it installs and builds from nothing."""
    image = ours.broker.cli("images", "build", package.language).stdout.strip()
    source = await asyncio.to_thread(fetched, package, image)
    project = Path(shutil.copytree(source, ours.workspace.with_name(package.name.split()[0])))
    point = {"file": package.file, "line": package.line(source)}
    with machine(image, source) as plain:
        plain.run(package.install)
        async with products.peer(Path("/workspace"), inside=plain.command) as peer:
            has_peer = True
            for number in range(rounds + 1):
                if number <= 1:
                    times = Times()
                await ours.rest()
                times["plain"].append(plain.milliseconds(package.command))
                await processes.machine_is_idle()
                reply = await times.take("session", ours.start(project.name, point, test=package.test))
                session = _check(reply, package, point["line"])
                await ours.rest()
                has_peer = has_peer and await _peer_reaches(peer, plain, package, point["line"], times)

                edited = package.edited(source, number + 1)
                plain.run(f"cat >{package.edit[0]}", edited)
                (project / package.edit[0]).write_text(edited)
                await processes.machine_is_idle()
                times["plain edited"].append(plain.milliseconds(package.command))
                await processes.machine_is_idle()
                _check(await times.take("restart", ours.start_again(session)), package, point["line"])
                await ours.close(session)
                latest = {name: round(samples[-1]) for name, samples in times.items()}
                print(f"{package.name}, round {number}: {latest}", file=sys.stderr, flush=True)
    return times


def report(results: Sequence[tuple[Package, Times]]) -> str:
    def against_plain(plain: list[float], ours: list[float]) -> tuple[str, ...]:
        return spread(plain), spread(ours), f"{1.5 * statistics.median(plain) + 300:,.0f}"

    heading = ("Plain", "debug-broker", "Target")
    second = [
        (
            f"{package.language}, {package.name}",
            *against_plain(times["plain"], times["session"]),
            spread(times["peer"]),
        )
        for package, times in results
    ]
    edited = [
        (package.language, *against_plain(times["plain edited"], times["restart"]))
        for package, times in results
    ]
    return "\n".join(
        [
            table(("A second session", *heading, "mcp-debugger"), *second),
            table(("After an edit", *heading), *edited),
        ]
    )


def fetched(package: Package, image: str) -> Path:
    def shell(folder: Path, script: str) -> None:
        done = in_image(image, folder, f"set -e; {script}")
        assert done.returncode == 0, done.stdout[-3000:]

    return Path(cached("package", package.name, lambda folder: package.fetch(shell, folder)))


def _check(reply: str, package: Package, line: object) -> str:
    return expect(rf"paused at {package.file}:{line} [\s\S]*\b{package.variable} = ", reply).split()[0]


async def _peer_reaches(peer: Peer, plain: Machine, package: Package, line: object, times: Times) -> bool:
    """What the plain command has built is there for it, and its time has no build but Go's."""
    program, launch = plain.run(package.peer_program), {"cwd": "/workspace", **package.peer_launch}
    if package.language == "java":
        # It wants a file that exists, and takes the main class from `program`.
        launch |= {"classpath": plain.run(_JAVA_CLASS_PATH), "program": program}
        program = f"/workspace/{package.file}"
    session = None

    async def first_value() -> None:
        nonlocal session
        language = _PEERS_LANGUAGES.get(package.language, package.language)
        session = json.loads(await peer.call("create_debug_session", language=language))["sessionId"]
        await peer.call("set_breakpoint", sessionId=session, file=f"/workspace/{package.file}", line=line)
        said = await peer.call(
            "start_debugging",
            sessionId=session,
            scriptPath=program,
            args=launch["args"],
            dapLaunchArgs={"stopOnEntry": False, **launch},
        )
        # It may answer before the program has stopped.
        while f'"{package.variable}"' not in await peer.call("get_local_variables", sessionId=session):
            expect('"success": ?true', said)
            await asyncio.sleep(0.02)

    try:
        await within(_PEER_SECONDS, times.take("peer", first_value()))
    except (WrongAnswer, LookupError, TimeoutError) as error:
        print(f"mcp-debugger did not reach the line in {package.name}: {error!r}", file=sys.stderr)
        return False
    finally:
        with suppress(LookupError):
            await peer.close(session or "")
    return True
