"""After any change, a run that starts from earlier builds equals one that starts from nothing."""

import itertools
import os
import random

import pytest

from tests.builds.projects import CARGO, CMAKE, GO, GRADLE, MAKE, MAVEN, PYTHON, TSC, what_it_got
from tests.support.agent import Project, connect, session_of

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("ROUNDS", 1))
SEED = os.environ.get("SEED", "1")
LONG_AGO = 1_000_000_000


def states(changing, chance, builds):
    """Each round gives every file each of its versions, renames, and goes back to two earlier states."""
    state = {path: versions[0] for path, versions in changing.files.items()}
    seen = [state]
    yield state
    for _ in range(ROUNDS):
        changes = [("edit", path) for path, versions in changing.files.items() for _ in versions[1:]]
        changes += [("rename", pair) for pair in changing.renames] + [("checkout", None)] * 2
        chance.shuffle(changes)
        for kind, subject in changes:
            if kind == "checkout":
                state = chance.choice(seen)
            elif kind == "rename":
                state = state | dict(zip(subject, map(state.get, reversed(subject)), strict=True))
            else:
                versions = changing.files[subject]
                at = versions.index(state[subject]) if state[subject] in versions else 0
                state = state | {subject: versions[(at + 1) % len(versions)]}
            yield state
            # A project that stayed broken would hide what the later changes do.
            if not builds(state):
                yield (state := seen[-1])
            seen.append(state)


def put(project, state):
    """Every file has the same old time, as after unpacking an archive, so times give no change away."""
    for path in sorted(project.root.rglob("*"), reverse=True):
        if path.is_file() and state.get(str(path.relative_to(project.root))) != path.read_text():
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    for path, text in state.items():
        if text is not None and not (project.root / path).exists():
            (project.root / path).parent.mkdir(parents=True, exist_ok=True)
            (project.root / path).write_text(text)
            os.utime(project.root / path, (LONG_AGO, LONG_AGO))


@pytest.mark.parametrize(
    "changing",
    [CARGO, CMAKE, GO, GRADLE, pytest.param(MAKE, marks=pytest.mark.smoke), MAVEN, PYTHON, TSC],
    ids=lambda changing: changing.name,
)
def test_a_run_from_earlier_builds_equals_a_clean_one(broker, project, changing):
    chance, numbers, results = random.Random(f"{SEED} {changing.name}"), itertools.count(), {}
    with connect(broker, project) as agent:

        def start(workspace):
            return agent.settled(agent.attempt("start_debugging", workspace=workspace, **changing.launch)[0])

        def clean_run(state):
            put(fresh := Project(project.root.with_name(f"{project.name}-{next(numbers)}")), state)
            agent.call("stop_debugging", session=session_of(reply := start(fresh.name)))
            return what_it_got(reply)

        session = None
        for state in states(changing, chance, lambda state: results[frozenset(state.items())][1]):
            put(project, state)
            how = chance.choice(["restart", "new session", "second open session"]) if session else "first"
            if how == "new session":
                agent.stop_all()
            if how == "restart":
                reply = agent.settled(agent.attempt("restart_debugging", session=session)[0])
            else:
                session = session_of(reply := start(project.name))
            key = frozenset(state.items())
            results[key] = results.get(key) or clean_run(state)
            assert what_it_got(reply) == results[key], f"by a {how} of {state}:\n{reply}"
        agent.stop_all()
    assert len({str(result) for result in results.values() if result[1]}) > 2
