"""Holds a recorded run to a plain one: it ends the same, and its lines are the witness's."""

import difflib
import shutil
from collections import Counter
from pprint import pformat

import numpy as np

from broker.recording.sites import Kind
from broker.recording.store.opening import opened
from tests.support.cache import cached


def check_recording(agent, broker, subject, scratch):
    """Asserts that nothing disagrees. The witness's folders are named, so that loading is recorded."""
    fetched = cached("subject", subject.name, subject.fetch)
    for folder in (agent.project.root, scratch / "plain"):
        shutil.copytree(fetched, folder, symlinks=True, dirs_exist_ok=True)
    plain = subject.observe(scratch / "plain")
    watched = sorted({file for file, _ in plain.ran})
    folders = sorted({file.partition("/")[0] for file in watched})
    report = _call(
        agent, "start_debugging", workspace=agent.project.name, record=["*", *folders], **subject.launch
    )
    while report["state"] in ("starting", "running") or not report["recording"]:
        assert report["state"] != "failed", report
        report = _call(agent, "get_status", session=report["session"], wait_seconds=50)
    notes = report["recording"]["notes"]
    assert not [note for note in notes if "matched" not in note and "values" not in note], notes
    ours = report["exit_code"], subject.essence(_output(agent, report["session"]))
    theirs = plain.exit_code, subject.essence(plain.output)
    assert ours == theirs, "\n".join(difflib.ndiff(*(pformat(one).split("\n") for one in (theirs, ours))))

    counts = _line_counts(broker.data / "blobs/recordings" / f"{report['session']}-1.zip", scratch)
    wrong = [
        f"{line} ran {count} times, and was recorded {counts[line]}"
        for line, count in plain.counts.items()
        if counts[line] != count
    ]
    wrong += [f"{line} never ran" for line in counts if line[0] in watched and line not in plain.ran]
    print(
        f"\n{subject.name}, recorded: {report['recording']['lines']} lines, "
        f"{len(plain.counts)} statements counted, {len(wrong)} disagreements"
    )
    assert not wrong, "\n".join(sorted(wrong)[:60])


def _line_counts(stored, scratch):
    counts = Counter()
    with opened(shutil.copy(stored, scratch / "recording")) as recording:
        rows = recording.rows(lambda columns: columns["kind"] == Kind.LINE)
        for number, count in zip(*np.unique(recording.take("site", rows), return_counts=True), strict=True):
            site = recording.sites[number]
            counts[recording.functions[site.function].file, site.line] += int(count)
    return counts


def _output(agent, session):
    output, page = "", {"next_cursor": 0, "total_bytes": 1}
    while page["next_cursor"] < page["total_bytes"]:
        page = _call(agent, "read_output", session=session, cursor=page["next_cursor"])["output"]
        output += page["text"]
    return output


def _call(agent, tool, **arguments):
    answer = agent.rest(tool, **arguments)
    assert answer.is_success, answer.text
    return answer.json()
