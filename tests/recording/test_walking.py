"""The moments of a recording, held to what the program itself says of them."""

import gzip
import json
import shutil
from pathlib import Path

import httpx2
import pytest

from broker.recording import moments
from broker.recording.store import extras
from broker.recording.store.opening import opened
from broker.recording.walking import answers
from tests.support.agent import connect, session_of
from tests.support.brokers import eventually

# Each `tell` prints the variables as they are, in the words of a preview.
CHANGES = """
    from dataclasses import dataclass
    count = 0
    @dataclass
    class Cart:
        lines: list
        total: int = 0
    def add(cart, line):
        global count
        cart.lines.append(line)
        cart.total += line["price"]
        count += 1
    def main():
        cart, line, sizes = Cart([]), {"price": 4}, [3, 1, 2]
        alias = cart.lines
        for _ in range(2):
            print(repr(cart), repr(line), repr(sizes), repr(alias), count, sep=";")  # @tell
            add(cart, dict(line))
            print(repr(cart), repr(line), repr(sizes), repr(alias), count, sep=";")  # @again
            line["price"] += 1
            line.get("absent")
            sizes.sort()
            sizes[-1] = 9
            alias[0]["price"] = 0
        del line["price"]
        sizes.pop(0)
        print(repr(cart), repr(line), repr(sizes), repr(alias), count, sep=";")  # @last
    main()
"""
GROWS = """
    def main():
        seen, some = {}, []
        for number in range(300):
            seen[number] = number
            some.append(number)
        pass
    main()
"""
THREADS = """
    import threading
    def work():
        done = True  # @work
    def main():
        thread = threading.Thread(target=work, name="kettle")
        thread.start(); thread.join()  # @start
        pass  # @after
    main()
"""


@pytest.fixture
def broker(process_broker):
    return process_broker


def walker(agent, session):
    def look(name, **arguments):
        url, headers = (
            f"{agent.url}/api/v1/console/look/look_at_{name}",
            {"Authorization": f"Bearer {agent.token}"},
        )
        reply = httpx2.post(url, headers=headers, json={"session": session, **arguments}, timeout=60)
        assert reply.status_code == 200, reply.text
        return reply.json()

    return look


def test_variables_are_as_the_program_had_them_whoever_changed_them(agent, project):
    look = walker(agent, session_of(agent.start(CHANGES, record=["*"])))
    printed = agent.rest("read_output").json()["output"]["text"].splitlines()
    points, moment = [project.at(marker) for marker in ("tell", "again", "last")], look("moment")
    assert len(printed) == 5
    for line in printed:
        moment = look("moment", at=moment["at"], move="continue", points=points)
        shown = {value["name"]: value["value"] for value in moment["values"]}
        expected = dict(zip(("cart", "line", "sizes", "alias", "count"), line.split(";"), strict=True))
        # A global is shown once the call has used it.
        assert {"count": "0"} | shown == shown | expected, json.dumps(moment["values"])


def test_an_object_with_many_new_parts_does_not_pass_for_a_small_one(agent):
    look = walker(agent, session_of(agent.start(GROWS, record=["*"])))
    moment = look("moment", move="last")
    for whole in moment["values"][:2]:
        assert "…" in whole["value"]
        (part,) = look("values", at=moment["at"], variable=f"{whole['name']}[299]")["values"]
        assert part["value"] == "299"


def test_a_step_keeps_to_its_thread_and_the_timeline_has_every_thread(agent, project):
    look = walker(agent, session_of(agent.start(THREADS, record=["*"])))
    at = look("moment", move="continue", points=[project.at("start")])["at"]
    reached = {move: look("moment", at=at, move=move) for move in ("into", "over", "forward")}
    lines = [moment["frames"][0]["line"] for moment in reached.values()]
    assert lines == [project.line(marker) for marker in ("after", "after", "work")]
    assert reached["forward"]["thread"] == "thread kettle"


@pytest.mark.slow
def test_a_recording_that_is_deleted_during_a_walk_is_gone_with_its_copy(own_broker, project):
    broker = own_broker(max_recordings_per_user=1)
    with connect(broker, project) as agent:
        look = walker(agent, f"{session_of(agent.start(GROWS, record=['*']))}:1")
        look("moment")
        assert list(broker.data.glob("**/drafts/*/recording"))
        agent.start(record=["*"])
        with pytest.raises(AssertionError, match="There is no recording"):
            look("moment")
        eventually(lambda: not list(broker.data.glob("**/drafts/*/recording")))


@pytest.mark.parametrize("name", ["format1.json", "format2.zip"])
def test_what_earlier_releases_stored_is_walked_with_the_statements_that_it_has(tmp_path, name):
    stored = Path(__file__).with_name("stored") / name
    file = tmp_path / "recording"
    file.write_bytes(gzip.compress(stored.read_bytes())) if name.endswith("json") else shutil.copy(
        stored, file
    )
    with opened(file) as recording:
        outline = answers.outline(recording, "old")
        walked = [
            answers.go(recording, moments.Go(file, None, step, None, ())) for step in range(outline.steps)
        ]
        assert not outline.is_explained
        last = next(moment for moment in reversed(walked) if moment.values)
        asked = moments.FindOrigin(file, last.at, 0, last.values[0].path, None, 8000)
        assert any(row.at for row in answers.find_origin(recording, asked).rows)
        for frame in (moment.frames[0] for moment in walked):
            text = extras.text_of(recording, frame.file)
            assert (text.is_whole, bool(text.lines[frame.line - 1])) == (False, True)
