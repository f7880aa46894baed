"""Events as columns. numpy copies these many times faster than records that hold texts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Table(dict[str, Array]):
    @property
    def size(self) -> int:
        return len(self["stamp"])

    def at(self, rows: Array | slice) -> "Table":
        return Table({name: column[rows] for name, column in self.items()})

    def where(self, are_kept: Array) -> "Table":
        return self if are_kept.all() else self.at(are_kept)


def joined(tables: Sequence[Table]) -> Table:
    return Table({name: np.concatenate([table[name] for table in tables]) for name in tables[0]})


def merged(one: Iterator[Table], other: Iterator[Table]) -> Iterator[Table]:
    """Merges two streams of non-empty tables by their `stamp`, holding only one table of each."""
    ours, theirs = next(one, None), next(other, None)
    while ours is not None and theirs is not None:
        if ours["stamp"][-1] > theirs["stamp"][-1]:
            ours, theirs, one, other = theirs, ours, other, one
        taken = int(np.searchsorted(theirs["stamp"], ours["stamp"][-1]))
        both = joined((ours, theirs.at(slice(taken))))
        yield both.at(np.argsort(both["stamp"], kind="stable"))
        ours = next(one, None)
        theirs = theirs.at(slice(taken, None)) if taken < theirs.size else next(other, None)
    yield from (rest for rest in (ours, theirs) if rest is not None)
    yield from one
    yield from other
