"""Gives a recording the text of the statements that ran, so that it can be read with no sandbox."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from broker.recording.model import Recording
from broker.syntax.files import parse

_WHERE_PACKAGES_ARE = re.compile(r"\A/.*/(\w+-packages|node_modules|pkg/mod|gems|registry/src/[^/]+)/")


def add_source(recording: Recording, texts: Mapping[str, Sequence[str]]) -> None:
    """A dependency's file is named from its package folder, which is short and the same in every sandbox."""
    endings = {function.file: _WHERE_PACKAGES_ARE.sub("", function.file) for function in recording.functions}
    uses = Counter(endings.values())
    names = {file: ending if uses[ending] == 1 else file for file, ending in endings.items()}
    ran: dict[str, set[int]] = {}
    for call in recording.calls:
        ran.setdefault(call.function.file, set()).update(
            [call.function.line], (step.line for step in call.steps)
        )
    for file, parsed in parse({file: texts.get(file, ()) for file in ran}, ran).items():
        recording.source.setdefault(names[file], {}).update(
            (line, parsed.line(line).text) for line in ran[file]
        )
    for function in recording.functions:
        function.file = names[function.file]
