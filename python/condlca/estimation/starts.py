"""Starts that differ in kind: in the split of the classes, the size of loadings, and who loads."""

import numpy as np

from condlca.arrays import Floats
from condlca.model.assembly import Domain
from condlca.model.layout import Layout
from condlca.model.patterns import MISSING
from condlca.native import core


class Starts:
    """Works on the probit scale, with a column for every parameter, fixed or not."""

    def __init__(self, layout: Layout, rng: np.random.Generator) -> None:
        self._layout, self._rng = layout, rng
        parameters, patterns = layout.assembly.parameters, layout.patterns
        self._free = layout.is_free
        self._roles = np.array([p.role for p in parameters])
        self._positive = np.array([p.domain == Domain.POSITIVE for p in parameters])
        self._tests = [column.test for column in layout.assembly.columns]
        rates = (patterns.counts @ (patterns.results == 1) + 0.5) / (
            patterns.counts @ (patterns.results != MISSING) + 1
        )
        self._centre = core.normal_quantile(rates)[self._tests]
        self._stretch = 1.7 if layout.model.link == "logit" else 1

    def fresh(self, count: int) -> Floats:
        points = self._rng.normal(0, 0.5, (count, len(self._free)))
        points[:, self._roles == "rate"] = self._rates(count).reshape(count, -1)
        loadings = self._roles == "loading"
        points[:, loadings] = self._loadings(count, int(loadings.sum()))
        shares = self._roles == "share"
        if shares.any():
            points[:, shares] = self._shares(count, int(shares.sum()))
        points[:, (self._roles == "rate") | shares | (self._roles == "covariance")] *= self._stretch
        points[:, self._positive] = np.log(np.expm1(np.abs(points[:, self._positive]) + 0.05))
        return points[:, self._free]

    def near(self, optima: Floats, count: int) -> Floats:
        """Good optima with one part drawn afresh: a class, or the dependence."""
        classes, rates = self._layout.model.classes, self._roles == "rate"
        part = np.where(rates, np.cumsum(rates) - 1, 0) // len(self._tests)
        dependence = np.isin(self._roles, ("loading", "tau", "covariance"))
        part = np.select([rates, dependence], [part, classes], -1)[self._free]
        chosen = self._rng.integers(classes + dependence.any(), size=(count, 1))
        # Estimates on a boundary are drawn in, or they would never leave it.
        kept = optima[self._rng.integers(len(optima), size=count)]
        kept = np.clip(kept, -2 * self._stretch, 2 * self._stretch)
        return np.where(part == chosen, self.fresh(count), kept)

    def _rates(self, count: int) -> Floats:
        rng, patterns = self._rng, self._layout.patterns
        shape = (count, self._layout.model.classes, len(self._tests))
        kind = rng.integers(3, size=(count, 1, 1))
        graded = rng.normal(size=(*shape[:2], 1)) + rng.normal(0, 0.25, shape)
        scattered = rng.normal(size=shape)
        results = patterns.results[rng.integers(len(patterns), size=shape[:2])][..., self._tests]
        seeded = np.where(results == MISSING, 0, 2.0 * results - 1 - self._centre) + rng.normal(
            0, 0.3, shape
        )
        rates = self._centre + np.choose(kind, [graded, scattered, seeded]) * rng.uniform(
            0.4, 1.3, (count, 1, 1)
        )
        order = core.normal_cdf(rates.ravel()).reshape(shape).mean(axis=2).argsort(axis=1)
        return np.take_along_axis(rates, order[..., None], axis=1)

    def _shares(self, count: int, width: int) -> Floats:
        fractions = self._layout.model.classes - 1
        even = core.normal_quantile(1 / np.arange(2, fractions + 2))
        drawn = even + self._rng.normal(size=(count, fractions)) * self._rng.uniform(
            0.2, 1.2, (count, 1)
        )
        return np.resize(drawn.T, (width, count)).T + self._rng.normal(0, 0.2, (count, width))

    def _loadings(self, count: int, width: int) -> Floats:
        rng, shape = self._rng, (count, width)
        size = np.exp(rng.uniform(np.log(0.3), np.log(3), (count, 1))) * self._stretch
        alike, some, signed = (
            rng.normal(1, 0.2, shape),
            (rng.random(shape) < 0.5) + rng.normal(0, 0.1, shape),
            rng.normal(size=shape),
        )
        loadings = size * np.choose(rng.integers(3, size=(count, 1)), [alike, some, signed])
        return np.arcsinh(loadings * np.sign(loadings.sum(axis=1, keepdims=True)))
