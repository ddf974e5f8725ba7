"""Rows of data collapsed to patterns, so that the cost does not follow the subjects."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from condlca.native import core

Integers = NDArray[np.int32]
Results = NDArray[np.int8]
MISSING = -1


@dataclass(frozen=True, eq=False)
class Patterns:
    results: Results
    counts: NDArray[np.float64]
    population: Integers
    group: Integers  # whose class shares apply; MISSING conditions on `truth` instead
    truth: Integers

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: NDArray[np.integer | np.bool_] | slice) -> "Patterns":
        return Patterns(*(getattr(self, field.name)[rows] for field in fields(self)))

    def collapsed(self) -> tuple["Patterns", Integers]:
        """The distinct patterns, and which of them each row is."""
        kind = self.group * (self.truth.max(initial=0) + 2) + self.truth + 1
        index, first = core.distinct_rows(self.results, kind)
        if len(first) == len(self):
            return self, index
        return replace(self[first], counts=np.bincount(index, self.counts).astype(float)), index

    def occupied(self) -> "Patterns":
        return self if self.counts.all() else self[self.counts > 0]

    def by_population(self) -> list[NDArray[np.intp]]:
        """The rows of each population that has any."""
        order = np.argsort(self.population, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.population[order])) + 1)

    def designs(self) -> tuple[Integers, Integers]:
        """Patterns alike in all but their results: each one's set, and the first of each set."""
        with_gaps = self.results.min(axis=0, initial=0) == MISSING
        done = (self.results[:, with_gaps] != MISSING).view(np.int8)
        return core.distinct_rows(done, 2 * self.group + (self.truth != MISSING))


def all_results(done: NDArray[np.bool_]) -> Results:
    """Every combination of results on the tests that were done."""
    count = int(done.sum())
    cells = np.full((2**count, len(done)), MISSING, dtype=np.int8)
    cells[:, done] = np.arange(2**count)[:, None] >> np.arange(count)[::-1] & 1
    return cells
