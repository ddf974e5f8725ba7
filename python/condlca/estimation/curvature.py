"""Standard errors and intervals at a maximum of the likelihood.

The delta method works on a scale that keeps each interval in range. Where the likelihood is far
from quadratic on that scale, the interval comes from the profile likelihood, which also widens
whatever depends on it. An estimate on a boundary has such an interval, and no standard error.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condlca.arrays import Floats
from condlca.estimation.accuracy import Measures
from condlca.estimation.identification import slopes
from condlca.model.assembly import Domain
from condlca.model.layout import Layout, Objective
from condlca.model.priors import Fixed
from condlca.native import core
from condlca.progress import progress

Flags = NDArray[np.bool_]

_Z = 1.959963984540054
_FLAT = 1e-3  # a curvature that leaves a coordinate's sd above 30
_NEXT_TO_NONE = 0.2  # subjects
_WIDE = 0.7  # an sd of log odds, which two subjects give
_MOST_PROFILE_WORK = 4e4  # of one evaluation for each profile
_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Curvature:
    point: Floats
    on_boundary: Flags  # per coordinate
    profiled: Flags  # those, and the ones whose likelihood is far from quadratic
    unbounded: Flags  # whether each coordinate may fall (row 0) or rise (row 1) without limit
    root: Floats  # times its transpose, the covariance of the coordinates off the boundary
    flat: Floats  # the directions that have no curvature to speak of, a column each
    ends: Floats  # of the profile intervals

    @classmethod
    def at(cls, layout: Layout, objective: Objective, point: Floats) -> "Curvature":
        domains = np.array([parameter.domain for parameter in layout.free])
        logit, is_chance = layout.model.link == "logit", domains == Domain.PROBABILITY
        tail, per_coordinate = _tails(point, logit)
        at_end, run_off = _boundaries(layout, point, tail)
        with progress("Standard errors") as bar:

            def roots(held: Flags) -> tuple[Floats, Floats]:
                return _roots(layout.density(objective).information(point, bar.batch(0)), held)

            root, flat = roots(at_end | run_off)
            spread = np.sqrt(np.einsum("ij,ij->i", root, root))
            spread *= np.where(is_chance, per_coordinate, 1)
            # The latent classes can hide so much that a small rate rests on next to no subject.
            if (faint := is_chance & (tail < 0.02) & (spread**2 * _NEXT_TO_NONE > 1)).any():
                at_end |= faint
                del root
                root, flat = roots(at_end | run_off)
            on_boundary = at_end | run_off
            wide = (spread > _WIDE) & ~on_boundary & (domains != Domain.REAL)
            wide &= np.abs(flat).max(axis=1, initial=0) < 1e-3
            wide &= (on_boundary.sum() + 2 * wide.sum()) * layout.work < _MOST_PROFILE_WORK

            heading = np.array(
                [wide | (on_boundary & (point > 0)), wide | on_boundary & (point < 0)]
            )
            rising, coordinates = np.nonzero(heading)
            farthest = np.where(is_chance, 20 if logit else 6, 4.7)[coordinates]
            limits = np.where(rising, farthest, -farthest)
            limits[(run_off & (domains != Domain.POSITIVE))[coordinates]] = 0
            rough = layout.density(Objective(objective.penalty, 6, objective.barrier))
            iterations = 200 if len(limits) * layout.work < _MOST_PROFILE_WORK else 0
            ends = rough.profile_bounds(
                point, coordinates.tolist(), limits, _Z**2 / 2, iterations, bar.batch(0)
            )
        unbounded = on_boundary & ~heading
        reached = ends[np.arange(len(ends)), coordinates]
        unbounded[rising, coordinates] = (np.abs(reached - limits) < 0.01) & (limits != 0)
        roles = np.array([parameter.role for parameter in layout.free])
        unbounded &= roles != "covariance"  # the accuracies bound it
        return cls(point, on_boundary, on_boundary | wide, unbounded, root, flat, ends)

    def estimate(self, measures: Measures) -> tuple[pd.DataFrame, Flags, Flags]:
        """The table; which of its rows are on a boundary; and which the likelihood leaves flat."""
        from scipy.sparse import csr_array, vstack

        estimate, scale = measures.compute(self.point[None])[0], _Scale(np.array(measures.scales))
        with np.errstate(all="ignore"):
            parts = (slopes(measures.compute, self.point, part) for part in _parts(len(self.point)))
            finite = (np.nan_to_num(part, posinf=0, neginf=0) for part in parts)
            gradient = vstack([csr_array(part) for part in finite]).T.tocsr()
            span = np.array([estimate, estimate])
            for part in _parts(len(self.ends)):
                values = np.vstack([span, measures.compute(self.ends[part])])
                span = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])

            sd, held_sd = self._spreads(gradient)
            size, signs = abs(gradient), np.array([[-1], [1]])
            on_boundary = np.fmax.reduce(np.abs(span - estimate)) > 50 * sd + 1e-9
            on_boundary |= size @ self.on_boundary > 1e3 * (size @ ~self.on_boundary)
            on_boundary &= self.on_boundary.any()
            flat = np.linalg.norm(gradient @ self.flat, axis=1) > _FLAT**0.5 * sd + 1e-9

            # Profiles give the part of the spread that is theirs, and the delta method the rest.
            centre, stretch = scale.forward(estimate), scale.slope(estimate)
            joined = np.hypot(_Z * held_sd * stretch, scale.forward(span) - centre)
            skewed = (held_sd < 1e-3 * sd) | ((sd * stretch > _WIDE) & (scale.kinds != "plain"))
            reach = np.where(skewed, joined, _Z * sd * stretch)
            bounds = np.where(
                on_boundary & (sd * stretch > 3), span, scale.back(centre + signs * reach)
            )
            lower, upper = np.fmin(bounds[0], span[0]), np.fmax(bounds[1], span[1])

        # What follows a single coordinate is open at the end where that coordinate is.
        leader = np.ravel(size.argmax(axis=1))
        follows = (size > 0) @ np.ones(len(self.point)) == 1
        falls = np.ravel(gradient.sum(axis=1) < 0).astype(int)
        least, most = scale.back(np.full((2, len(estimate)), signs * np.inf))
        at_edge = on_boundary & np.isin(scale.kinds, ("logit", "log"))
        open_below = follows & self.unbounded[falls, leader]
        open_above = follows & self.unbounded[1 - falls, leader]
        open_below |= at_edge & (estimate < 0.02)
        open_above |= at_edge & np.where(scale.kinds == "log", upper > 1e3, estimate > 0.98)
        lower, upper = np.where(open_below, least, lower), np.where(open_above, most, upper)

        table = np.column_stack([estimate, np.where(on_boundary, np.nan, sd), lower, upper])
        table[flat & ~on_boundary, 1:] = np.nan
        columns = ["estimate", "sd", "lower", "upper"]
        return pd.DataFrame(table, measures.names, columns), on_boundary, flat & ~on_boundary

    def _spreads(self, gradient: Any) -> Floats:
        """Each measure's sd, and its sd were the profiled coordinates known."""
        known = np.linalg.qr(self.root[self.profiled & ~self.on_boundary].T)[0]
        spreads = []
        for part in _parts(gradient.shape[0]):
            whole = gradient[part] @ self.root
            spreads.append(np.linalg.norm([whole, whole - whole @ known @ known.T], axis=2))
        return np.hstack(spreads)


@dataclass(frozen=True, eq=False)
class _Scale:
    """Maps each measure's range onto the whole line."""

    kinds: NDArray[np.str_]

    def forward(self, x: Floats) -> Floats:
        return self._choose(np.log(x / (1 - x)), 2 * np.arctanh(x), np.log(x), x)

    def slope(self, x: Floats) -> Floats:
        return self._choose(1 / (x * (1 - x)), 2 / (1 - x**2), 1 / x, np.ones_like(x))

    def back(self, t: Floats) -> Floats:
        return self._choose(1 / (1 + np.exp(-t)), np.tanh(t / 2), np.exp(t), t)

    def _choose(self, logit: Floats, signed: Floats, log: Floats, plain: Floats) -> Floats:
        kinds = [self.kinds == kind for kind in ("logit", "signed", "log")]
        return np.select(kinds, [logit, signed, log], plain)


def _parts(count: int) -> list[NDArray[np.intp]]:
    return [np.arange(first, min(first + _BLOCK, count)) for first in range(0, count, _BLOCK)]


def _roots(information: Floats, held: Flags) -> tuple[Floats, Floats]:
    """A root of the inverse, and the flat directions, with the `held` coordinates fixed.

    Block by block and in place, so that thousands of parameters fit in memory and Ctrl-C is heard.
    """
    root, flat = np.nan_to_num(information, copy=False), []
    root[held], root[:, held] = 0, 0
    for first in range(0, len(root), _BLOCK):
        block = slice(first, first + _BLOCK)
        free, earlier = ~held[block], root[:first, :first]
        root[:, block][np.abs(root[:, block]) < 1e-14] = 0  # subnormal products are very slow
        explained = earlier.T @ root[:first, block]
        rest = root[block, block] - explained.T @ explained
        curvatures, axes = np.linalg.eigh(rest[np.ix_(free, free)])
        directions = np.zeros((len(root), len(curvatures)))
        directions[block][free] = axes
        directions[:first] = earlier @ (explained[:, free] @ -axes)
        curved = curvatures > _FLAT
        root[:, block] = 0
        root[:, first : first + curved.sum()] = directions[:, curved] / np.sqrt(curvatures[curved])
        flat.append(directions[:, ~curved])
    return root, np.hstack(flat)


def _tails(point: Floats, logit: bool) -> tuple[Floats, Floats]:
    """Of coordinates that are probabilities: the lesser of p and 1 - p, and the log odds' slope."""
    depth = np.minimum(np.abs(point), 30)
    if logit:
        return 1 / (1 + np.exp(depth)), np.ones(len(point))
    tail = core.normal_cdf(-depth)
    return tail, np.exp(-(depth**2) / 2) / np.sqrt(2 * np.pi) / (tail * (1 - tail))


def _boundaries(layout: Layout, point: Floats, tail: Floats) -> tuple[Flags, Flags]:
    """The coordinates at the end of their range, and those that run off along an endless one."""
    parameters, logit = layout.assembly.parameters, layout.model.link == "logit"
    free = np.array([not isinstance(p.prior, Fixed) for p in parameters])
    roles = np.array([p.role for p in layout.free])
    domains = np.array([p.domain for p in layout.free])
    shares, rates = layout.shares_and_rates(point[None])
    sizes = np.bincount(layout.patterns.population, layout.patterns.counts, shares.shape[1])
    subjects = np.full(len(parameters), 200.0)
    subjects[: rates[0].size] = np.repeat(sizes @ shares[0], rates.shape[2])
    if not layout.regression:
        subjects[layout.first_share :] = np.repeat(sizes, layout.model.classes - 1)

    value = np.abs(layout.report(point[None])[0, : len(parameters)][free])
    rare = (tail * subjects[free] < _NEXT_TO_NONE) & (tail < 0.02)
    at_end = np.where(
        domains == Domain.POSITIVE, value < 0.02, (domains == Domain.PROBABILITY) & rare
    )
    large = value > np.where(logit | (roles == "coefficient"), 10, 6)
    return at_end, np.isin(roles, ("loading", "tau", "coefficient")) & large
