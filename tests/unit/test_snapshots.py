"""A snapshot that is carried from line to line, with its short cuts, must agree with a new one."""

import collections
import decimal
import random
import types

import pytest

from broker.languages.python.debuggee.recording.snapshots import snapshot, text_of


class Slotted:
    __slots__ = ("count", "rest")


class Plain:
    pass


def make():
    plain, slotted, shared = Plain(), Slotted(), {"k": 1.5}
    plain.price, plain.waiting, plain.done = decimal.Decimal(1), [1, 2], []
    slotted.count, slotted.rest = 1000, (collections.deque([1]), {2})
    ordered = collections.OrderedDict(a=1, b=2)
    return [plain, slotted, {"old": 1}, ordered, types.MappingProxyType(shared), shared.values()], shared


def change(value, shared, chance):
    plain, slotted, keyed, ordered, *_ = value
    source, target = (plain.waiting, plain.done) if plain.waiting else (plain.done, plain.waiting)
    key = next(iter(keyed))
    # Twice over, so that a new number may be given the address of the one that was last seen.
    chance.choice(
        [
            lambda: [setattr(plain, "price", plain.price + 1) for _ in range(2)],
            lambda: [setattr(slotted, "count", slotted.count + 1) for _ in range(2)],
            lambda: [shared.update(k=shared["k"] + 1) for _ in range(2)],
            lambda: target.append(source.pop()),
            lambda: target.insert(0, source.pop(0)),
            lambda: keyed.update({f"key{chance.random():.3}": keyed.pop(key)}),
            lambda: ordered.move_to_end(next(iter(ordered))),
            lambda: slotted.rest[0].append(slotted.rest[0].pop() + 1),
            lambda: slotted.rest[1].add(slotted.rest[1].pop() + 1),
            lambda: vars(plain).update(extra=chance.random()),
        ]
    )()


@pytest.mark.parametrize("seed", range(5))
def test_no_change_is_missed_after_a_value_has_long_been_still(seed):
    chance, (value, shared) = random.Random(seed), make()
    carried, proved = snapshot(value), 0
    for _ in range(200):
        for _ in range(chance.randrange(12)):
            assert snapshot(value, carried) is carried
        proved += carried.proof is not None
        change(value, shared, chance)
        carried = snapshot(value, carried)
        assert text_of(carried, 10_000) == text_of(snapshot(value), 10_000)
    assert proved > 50


def test_a_buffer_is_never_taken_to_be_still():
    value = [[bytearray(b"a")], [], [], []]
    carried = snapshot(value)
    assert all(snapshot(value, carried) is carried for _ in range(20))
    value[0][0][0] = ord("b")
    assert "b'b'" in text_of(snapshot(value, carried))
