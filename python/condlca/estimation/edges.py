"""Which coordinates of an optimum lie at the edge of their range."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from condlca.arrays import Flags, Floats
from condlca.model.assembly import Domain
from condlca.model.layout import Layout
from condlca.native import core

_SMALL = 0.02  # a probability, or a positive parameter, that is near enough to zero to look into
_NEXT_TO_NONE = 0.2  # subjects
_USUAL_SUBJECTS = 200.0  # behind a parameter that has no count of its own


@dataclass(frozen=True, eq=False)
class Edges:
    """Arrays have an entry for each coordinate of `point`."""

    layout: Layout
    point: Floats

    @cached_property
    def roles(self) -> NDArray[np.str_]:
        return np.array([parameter.role for parameter in self.layout.free])

    def within(self, domain: Domain) -> Flags:
        return np.array([parameter.domain == domain for parameter in self.layout.free])

    @cached_property
    def at_end(self) -> Flags:
        """Probabilities that rest on next to no subject, and positive parameters at zero."""
        rare = self._extreme & (self._tail * self._subjects < _NEXT_TO_NONE)
        return rare | (self.within(Domain.POSITIVE) & (self._size < _SMALL))

    @cached_property
    def run_off(self) -> Flags:
        """Those that have gone far along an endless range."""
        large = self._size > np.where(self._is_logit | (self.roles == "coefficient"), 10, 6)
        return np.isin(self.roles, ("loading", "tau", "coefficient")) & large

    def faint(self, sd: Floats) -> Flags:
        """The latent classes can hide so much that a small rate rests on next to no subject."""
        return self._extreme & (self.in_log_odds(sd) ** 2 * _NEXT_TO_NONE > 1)

    def in_log_odds(self, sd: Floats) -> Floats:
        """The coordinates' sd, with those of probabilities carried to their log odds."""
        if self._is_logit:
            return sd
        density = np.exp(-(self._depth**2) / 2) / np.sqrt(2 * np.pi)
        slope = density / (self._tail * (1 - self._tail))
        return sd * np.where(self.within(Domain.PROBABILITY), slope, 1)

    @property
    def farthest(self) -> Floats:
        """How far from zero a coordinate goes before it is as good as at its end."""
        return np.where(self.within(Domain.PROBABILITY), 20 if self._is_logit else 6, 4.7)

    @property
    def _is_logit(self) -> bool:
        return self.layout.model.link == "logit"

    @property
    def _depth(self) -> Floats:
        return np.minimum(np.abs(self.point), 30)

    @cached_property
    def _tail(self) -> Floats:
        """Of a probability p: the lesser of p and 1 - p."""
        return 1 / (1 + np.exp(self._depth)) if self._is_logit else core.normal_cdf(-self._depth)

    @property
    def _extreme(self) -> Flags:
        return self.within(Domain.PROBABILITY) & (self._tail < _SMALL)

    @cached_property
    def _size(self) -> Floats:
        """The parameter's absolute value."""
        return np.abs(self.layout.report(self.point[None])[0, np.flatnonzero(self.layout.is_free)])

    @property
    def _subjects(self) -> Floats:
        """Those in a rate's class, or in a share's population."""
        layout = self.layout
        shares, rates = layout.shares_and_rates(self.point[None])
        sizes = np.bincount(layout.patterns.population, layout.patterns.counts, shares.shape[1])
        subjects = np.full(len(layout.assembly.parameters), _USUAL_SUBJECTS)
        subjects[: rates[0].size] = np.repeat(sizes @ shares[0], rates.shape[2])
        if not layout.regression:
            subjects[layout.first_share :] = np.repeat(sizes, layout.model.classes - 1)
        return subjects[layout.is_free]
