import pytest

from broker.api.console import highlighting
from broker.api.console.highlighting import Highlighter

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("file", ["a.ts", "a.go", "a.rs", "a.cpp", "a.kt", "a.cs", "a.php"])
async def test_each_line_keeps_its_text_and_a_comment_its_colour_across_lines(file):
    lines = ["", "/* one", "two */", '\treturn "é";', ""]
    tokens = await Highlighter().lines(file, [lines])
    assert ["".join(text for _, text in line) for line in tokens] == lines
    assert tokens[2] == (("comment", "two */"),)
    assert ("keyword", "return") in tokens[3]


async def test_what_cannot_be_lexed_faithfully_or_in_time_is_plain(monkeypatch):
    assert await Highlighter().lines("notes.unheard-of", [["if x"]]) == [(("", "if x"),)]
    assert await Highlighter().lines("a.py", [["if\rx"]]) == [(("", "if\rx"),)]
    monkeypatch.setattr(highlighting, "_SECONDS", 0)
    assert await Highlighter().lines("a.py", [["if x"]]) == [(("", "if x"),)]
