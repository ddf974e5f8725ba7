"""Restarts that decide for themselves when to stop."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from condlca.arrays import Floats
from condlca.errors import InputError
from condlca.estimation.starts import Starts
from condlca.model.layout import Layout, Objective
from condlca.progress import Bar

BATCH = 32
MOST_STARTS = 1024
ENOUGH_HITS = 6
_ROUGH_PRECISION = 3.5
_MOST_SEARCHED_PATTERNS = 20_000
_SAME_VALUE = 0.01


@dataclass(frozen=True, eq=False)
class Optima:
    """Distinct local maxima, the best first."""

    points: Floats
    values: Floats
    hits: NDArray[np.int64]  # how many starts reached each
    converged: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: NDArray[np.integer | np.bool_] | slice) -> "Optima":
        return Optima(self.points[rows], self.values[rows], self.hits[rows], self.converged[rows])

    def __add__(self, other: "Optima") -> "Optima":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Optima(*(np.concatenate(pair) for pair in pairs))

    def merged(self, by_place: bool) -> "Optima":
        """Optima of one height count as one; if `by_place`, only where they are also close."""
        ranked = self[np.argsort(-self.values, kind="stable")[: np.isfinite(self.values).sum()]]
        place = np.tanh(ranked.points / 2)
        leader = np.full(len(ranked), -1)
        while (unplaced := leader < 0).any():
            k = int(unplaced.argmax())
            # Not strict, since beside a vast value the tolerance rounds to nothing.
            same = unplaced & (ranked.values >= ranked.values[k] - _SAME_VALUE)
            if by_place:
                same[same] = np.abs(place[same] - place[k]).max(axis=1) < 0.15
            leader[same] = k
        kept = np.unique(leader)
        hits = np.bincount(leader, ranked.hits).astype(np.int64)[kept]
        return replace(
            ranked[kept], hits=hits, converged=np.bincount(leader, ranked.converged)[kept] > 0
        )


def climb(
    layout: Layout, objective: Objective, starts: Floats, bar: Bar, *, rough: bool = False
) -> Optima:
    """One optimum for each start, in their order."""
    if rough:
        objective = replace(objective, precision=_ROUGH_PRECISION)
    tolerance, iterations = (1e-4, 400) if rough else (1e-10, 3000)
    points, values, converged = layout.density(objective).climb(
        starts, tolerance, iterations, bar.batch(len(starts))
    )
    return Optima(points, values, np.ones(len(starts), dtype=np.int64), converged)


def search(
    layout: Layout,
    objective: Objective,
    rng: np.random.Generator,
    bar: Bar,
    *,
    starts: int | None = None,
    known: Floats | None = None,
    margin: float = 1,
) -> Optima:
    """Climb roughly from many starts, and from any `known` points, then finish the optima that are
    within `margin` of the best."""
    sample = _subsample(layout, rng)
    source, by_place = Starts(sample, rng), objective.penalty is None
    first = source.fresh(starts or _first_batch(layout))
    found = climb(
        sample, objective, first if known is None else np.vstack([known, first]), bar, rough=True
    ).merged(by_place)
    tried = improved_at = len(first)
    while (
        starts is None and tried < MOST_STARTS and not _settled(sample, found, tried, improved_at)
    ):
        best = found.values[0] if len(found) else -np.inf
        batch = source.fresh(BATCH)
        if len(found) > 1:
            batch[BATCH // 2 :] = source.near(found.points[:4], BATCH // 2)
        found = (found + climb(sample, objective, batch, bar, rough=True)).merged(by_place)
        tried += BATCH
        if len(found) and found.values[0] > best + _SAME_VALUE:
            improved_at = tried
    if not len(found):
        raise InputError(
            "No values fit the model with its classes in order of their positive rates. Check that "
            "the priors and the coding let diseased subjects test positive more often than "
            "healthy ones."
        )
    if sample is not layout:
        found = replace(
            found, values=layout.density(objective).evaluate(found.points, bar.batch(0))[0]
        )
        found = found[np.argsort(-found.values, kind="stable")]
        margin += len(layout.free) * layout.subjects / _MOST_SEARCHED_PATTERNS
    contenders = min(
        int((found.values > found.values[0] - margin).sum()), 12 if sample is layout else 3
    )
    finished = replace(
        climb(layout, objective, found.points[:contenders], bar), hits=found.hits[:contenders]
    )
    return (finished + found[contenders:]).merged(by_place)


def _first_batch(layout: Layout) -> int:
    if layout.model.classes == 1 and not layout.model.dependence:
        return 2
    return BATCH if layout.model.classes > 1 and layout.work < 2000 else BATCH // 2


def _settled(layout: Layout, found: Optima, tried: int, improved_at: int) -> bool:
    """A surface with one optimum needs few starts. One with several may hide a rare, better one."""
    if len(found) == 0 or found.hits.sum() < tried / 4:
        return tried >= 4 * BATCH and len(found) > 0
    if len(found) == 1:
        return (
            tried >= 2 * BATCH
            or layout.model.classes == 1
            or (layout.model.classes == 2 and not layout.model.dependence)
            or layout.work > 100
        )
    effort = tried * layout.work  # where starts are dear, fewer must do
    least = 4 * BATCH if effort < 8_000 and layout.model.classes > 1 else BATCH
    confirmed = found.hits[0] >= ENOUGH_HITS and tried >= 2 * improved_at - BATCH
    return bool(tried >= least and (confirmed or effort > 200_000))


def _subsample(layout: Layout, rng: np.random.Generator) -> Layout:
    """Of very many patterns, a random few show where the optima are."""
    patterns = layout.patterns
    if len(patterns) <= 1.5 * _MOST_SEARCHED_PATTERNS:
        return layout
    chance = np.minimum(patterns.counts * _MOST_SEARCHED_PATTERNS / len(patterns), 1)
    kept = rng.random(len(patterns)) < chance
    counts = patterns.counts[kept] / chance[kept] * _MOST_SEARCHED_PATTERNS / len(patterns)
    return layout.with_patterns(replace(patterns[kept], counts=counts))
