"""Records itself as it handles values of every shape, and prints the events.

It runs in the Python image. With the argument `python`, the recorder does without its C code.
"""

import collections
import dataclasses
import datetime
import enum
import gc
import importlib
import itertools
import json
import math
import random
import struct
import sys
import tempfile
from pathlib import Path

DEBUGGEE = "broker.languages.python.debuggee"
Pair = collections.namedtuple("Pair", "left right")
Colour = enum.Enum("Colour", "RED")
LEAVES = [
    0, -7, 2**63 - 1, -(2**63), 2**63, 10**70, -0.5, math.inf, 1j, True, False, None, "", "é\n'", "\ud800",
    "x" * 24, "x" * 41, "語" * 61, "\0" * 120, "x" * 121, b"\xff" * 30, Colour.RED, len, Pair, math, range(3),
    datetime.date(2020, 1, 2), bytearray(2),
]  # fmt: skip
NAMES = ["own", "_private", "__hidden", "_", "", "é", "\ud800", "long" * 50, 7, *map(str, range(120))]
last = None


class Bare:
    shared = "for all"


@dataclasses.dataclass(slots=True)
class Slotted:
    own: object


class Stack(list):
    pass


def make(chance, depth):
    if depth == 0 or chance.random() < 0.3:
        return chance.choice(LEAVES)
    size = chance.choice([0, 1, 1, 2, 3, 7] + ([60, 110] if depth == 1 else []))
    items = [make(chance, depth - 1) for _ in range(size)]
    bare, cycle = Bare(), list(items)
    vars(bare).update(zip(chance.sample(NAMES[: size + 9], size), items, strict=True))
    cycle.append(Pair(cycle, [cycle]))
    keyed = dict(zip(chance.sample([*LEAVES[:-1], (1, "a"), *range(9, 120)], size), items, strict=True))
    others = [Stack(items), Slotted(items), set(range(size)), ValueError(*items), collections.Counter("ab")]
    return chance.choice([items, tuple(items), keyed, bare, bare, cycle, chance.choice(others)])


def handle(value, holder, table, key):
    global last
    last = holder.own = table[key] = value
    row = table["row"]
    row[0] = last
    try:
        return holder.own, table[key], row[0], row[-1], "text"[1], math.pi, holder.shared, row[9], holder.gone
    except (AttributeError, IndexError):
        return value


def record(folder):
    """Returns the objects whose count of references it has changed."""
    chance = random.Random(1)
    # All stay alive, so that no address is used twice.
    values = [*LEAVES, *(make(chance, chance.choice([1, 1, 2, 3, 7])) for _ in range(1500))]
    holders, table, keys = (
        [Bare(), Slotted(0)],
        {"row": [0, 1]},
        ["k", 3, "k" * 70, "\ud800", (1, 2), -(2**70)],
    )
    sizes = {"segment_bytes": 2**24, "head": 9, "tail": 9}
    chosen = {"workspace": False, "paths": {"*": __file__}, "names": [], "tests": False}
    recorder = importlib.import_module(f"{DEBUGGEE}.recording.recorder").Recorder(
        {"folder": folder, **sizes, **chosen}
    )
    # The recorder holds on to some texts and numbers.
    objects = [one for one in gc.get_objects() if isinstance(one, Bare | Slotted | Stack | Pair)]
    objects += [*gc.get_referents(*objects), *values, table]
    objects = [one for one in objects if isinstance(one, Bare | Slotted | list | dict | Pair)]
    before = counts(objects, holders, table, keys)
    importlib.import_module(f"{DEBUGGEE}.recording.monitoring").install(recorder)
    for number, value in enumerate(values * 2):
        handle(value, holders[number % 2], table, keys[number % 5 + number % 2])
    recorder.log.is_open = value = False
    after = counts(objects, holders, table, keys)
    return [type(one).__name__ for one, was, now in zip(objects, before, after, strict=True) if was != now]


def counts(objects, holders, table, keys):
    for holder, key in itertools.product(holders, keys):
        handle(None, holder, table, key)
    gc.collect()
    return list(map(sys.getrefcount, objects))


def events(segment, identities):
    end = len(segment)
    for site, call, *objects, stamp in struct.iter_unpack("<IIIIQ", segment[: end - end % 24]):
        if not site:
            return
        text = segment[(end := end - (size := stamp & 0xFFFF)) : end + size].decode("latin-1")
        yield stamp >> 16, site, call, *(identities.setdefault(one, len(identities)) for one in objects), text


if __name__ == "__main__":
    if "python" in sys.argv:
        sys.modules[f"{DEBUGGEE}.recording.speedups"] = None
    miscounted = record(folder := tempfile.mkdtemp())
    seen = {0: 0}
    found = [event for file in sorted(Path(folder).glob("*.0")) for event in events(file.read_bytes(), seen)]
    has_c = bool(sys.modules[f"{DEBUGGEE}.recording.speedups"])
    json.dump({"has_c": has_c, "miscounted": miscounted, "events": sorted(found)}, sys.stdout)
