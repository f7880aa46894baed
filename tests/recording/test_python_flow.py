"""Python's own ways of moving a value. In each, a 0 is made at `@made`, and another at `@other`."""

import textwrap

import pytest

from tests.recording.test_python import ask, record

CASES = {
    "unpacking": "first, (second, got) = other, (other, made)",
    "a swap": "got, spare = other, made\ngot, spare = spare, got",
    "keywords": "def pick(a, b): return b\ngot = pick(b=made, a=other)",
    "a wrapper": "def wrap(*args): return inner(*args)\ndef inner(a, b): return b\ngot = wrap(7, made)",
    "a dataclass": "@dataclass\nclass Pair:\n    a: int\n    b: int\npair = Pair(other, made)\ngot = pair.b",
    "a named tuple": "Pair = namedtuple('Pair', 'a b')\npair = Pair(other, b=made)\ngot = pair.b",
    "a property": "class Box:\n    size = property(lambda self: self.kept)\n"
    "box = Box()\nbox.kept = made\ngot = box.size",
    "slots": "class Box:\n    __slots__ = ('a', 'b')\nbox = Box()\nbox.a, box.b = made, other\ngot = box.a",
    "a private field": "class Box:\n    def put(self, n): self.__n = n\n    def get(self): return self.__n\n"
    "box = Box()\nbox.put(made)\ngot = box.get()",
    "a generator": "def both():\n    yield other\n    yield made\nfor got in both():\n    pass",
    "a round": "rows = []\nrows.append(made)\nrows.append(other)\nfor got in rows:\n    break",
    "a dict's items": "table = {}\ntable['a'] = made\ntable['b'] = other\n"
    "for key, got in table.items():\n    break",
    "a copy": "table = {'a': made, 'b': 1}\ncopied = {**table, 'c': other}\ngot = copied['a']",
    "get and pop": "rows = [other]\nrows.append(made)\ntable = {'a': rows.pop()}\ngot = table.get('a', 1)",
    "a sort": "rows = [5]\nrows.append(made)\nrows.sort()\ngot = rows[0]",
    "a choice": "got = made if len(sys.argv) else 5",
    "a comprehension": "def same(n): return n\nrows = [same(n) for n in [made]]\ngot = rows[0]",
    "await": "async def give(): return made\nasync def take():\n    got = await give()\nasyncio.run(take())",
    "clean-up": "def give():\n    try:\n        return made\n"
    "    finally:\n        spare = other\ngot = give()",
    "a reused address": "for turn in (0, 1):\n    row = None\n    row = {'n': made}\n"
    "    got = row['n']\n    row['n'] = other",
}


@pytest.mark.parametrize("case", CASES)
def test_origin(agent, project, case):
    start = """
        import asyncio, sys
        from collections import namedtuple
        from dataclasses import dataclass
        def main():
            made = len(sys.argv) - 1  # @made
            other = len(sys.argv) * 0  # @other
    """
    source = f"{textwrap.dedent(start)}{textwrap.indent(CASES[case], '    ')}\nmain()"
    assert "exited with code 0" in record(agent, source)
    origin = ask(agent, view="origin", variable="got")
    assert project.place("made") in origin.splitlines()[0] and project.place("other") not in origin, origin
