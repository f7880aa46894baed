"""Gives a recording the text of its statements, so that it can be read with no sandbox."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from broker.recording.store.site_files import SiteTable
from broker.syntax.files import parse

_WHERE_PACKAGES_ARE = re.compile(r"\A/.*/(\w+-packages|node_modules|pkg/mod|gems|registry/src/[^/]+)/")

# The text of each statement, by file and line.
Statements = dict[str, dict[int, str]]


def short_names(files: set[str], workspace: str) -> dict[str, str]:
    """A dependency's file is named from its package folder, which is short and the same in every sandbox."""
    own = {file: file.removeprefix(f"{workspace}/") for file in files}
    endings = {file: _WHERE_PACKAGES_ARE.sub("", name) for file, name in own.items()}
    uses = Counter(endings.values())
    return {file: ending if uses[ending] == 1 else own[file] for file, ending in endings.items()}


def statements(table: SiteTable, texts: Mapping[str, Sequence[str]]) -> Statements:
    functions, wanted = list(table.functions), dict[str, set[int]]()
    for site in table.sites:
        if site.line:
            wanted.setdefault(functions[site.function].file, set()).add(site.line)
    parsed = parse({file: texts.get(file, ()) for file in wanted}, wanted)
    return {file: {line: parsed[file].line(line).text for line in lines} for file, lines in wanted.items()}
