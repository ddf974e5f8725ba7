"""Standard errors and intervals at a maximum of the likelihood.

The delta method works on a scale that keeps each interval in range. An estimate on a boundary has no
standard error; its interval comes from the profile likelihood, which also widens whatever depends
on it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condlca.estimation.accuracy import Measures
from condlca.estimation.identification import differences, slopes
from condlca.model.assembly import Domain, Floats
from condlca.model.layout import Layout, Objective
from condlca.model.priors import Fixed
from condlca.native import core
from condlca.progress import progress

_Z = 1.959963984540054
_STEP = 1e-5
_FLAT = 1e-3  # a curvature that leaves a coordinate's sd above 30
_NEXT_TO_NONE = 0.2  # subjects
_MOST_PROFILE_WORK = 5e5


@dataclass(frozen=True, eq=False)
class Curvature:
    point: Floats
    on_boundary: NDArray[np.bool_]  # per coordinate
    run_off: NDArray[np.bool_]  # those of them that grow without limit
    root: Floats  # times its transpose, the covariance of the other coordinates
    flat: Floats  # the directions that have no curvature to speak of, a column each
    profile_ends: Floats

    @classmethod
    def at(cls, layout: Layout, objective: Objective, point: Floats) -> "Curvature":
        on_boundary, run_off = _boundaries(layout, point)
        inside, edge = np.flatnonzero(~on_boundary), np.flatnonzero(on_boundary)
        with progress("Standard errors") as bar:
            information = layout.density(objective).information(point, bar.batch(0))
            # Each profile heads for the other end of its range, except that a loading stops at 0.
            limits = np.where(run_off, 0, -4 * np.sign(point))[edge]
            rough = layout.density(Objective(objective.penalty, 6, objective.barrier))
            iterations = 200 if len(edge) * layout.work < _MOST_PROFILE_WORK else 0
            ends = rough.profile_bounds(
                point, edge.tolist(), limits, _Z**2 / 2, iterations, bar.batch(0)
            )
        curvatures, axes = np.linalg.eigh(np.nan_to_num(information[np.ix_(inside, inside)]))
        directions = np.zeros((len(point), len(inside)))
        directions[inside] = axes
        curved = curvatures > _FLAT
        return cls(
            point,
            on_boundary,
            run_off,
            directions[:, curved] / np.sqrt(curvatures[curved]),
            directions[:, ~curved],
            ends,
        )

    def estimate(
        self, measures: Measures
    ) -> tuple[pd.DataFrame, NDArray[np.bool_], NDArray[np.bool_]]:
        """The table; which of its rows are on a boundary; and which the likelihood leaves flat."""
        values = measures.compute(np.vstack([self.point, self.profile_ends]))
        estimate, scales = values[0], np.array(measures.scales)
        with np.errstate(all="ignore"):
            gradient = np.nan_to_num(
                slopes(measures.compute(differences(self.point, _STEP)), _STEP), posinf=0, neginf=0
            )
            sd = np.linalg.norm(self.root.T @ gradient, axis=0)
            lower, upper = _wald(estimate, sd, scales)
            # Taken alone, a profile may be far wider than the curvature of the rest suggests.
            reach = np.nan_to_num(np.abs(values - estimate)).max(axis=0)
            on_boundary = reach > 50 * sd + 1e-9
            on_boundary |= np.abs(gradient[self.on_boundary]).sum(axis=0) > 1e3 * np.abs(
                gradient[~self.on_boundary]
            ).sum(axis=0)
            flat = np.linalg.norm(self.flat.T @ gradient, axis=0) > _FLAT**0.5 * sd + 1e-9
        lower, upper = (
            np.fmin(lower, np.fmin.reduce(values)),
            np.fmax(upper, np.fmax.reduce(values)),
        )
        # The interval of an estimate on a boundary reaches that boundary.
        outward = (np.sign(self.point) * self.on_boundary) @ gradient
        endless = (np.abs(gradient[self.run_off]) > 0.5).any(axis=0) & on_boundary
        lower = np.where(
            on_boundary & (outward <= 0) & (scales == "logit") & (estimate < 0.5), 0, lower
        )
        upper = np.where(
            on_boundary & (outward >= 0) & (scales == "logit") & (estimate > 0.5), 1, upper
        )
        lower, upper = (
            np.where(endless & (outward < 0), -np.inf, lower),
            np.where(endless & (outward > 0), np.inf, upper),
        )
        table = np.column_stack([estimate, np.where(on_boundary, np.nan, sd), lower, upper])
        table[flat & ~on_boundary, 1:] = np.nan
        frame = pd.DataFrame(
            table, index=measures.names, columns=["estimate", "sd", "lower", "upper"]
        )
        return frame, on_boundary, flat & ~on_boundary


def _wald(estimate: Floats, sd: Floats, scales: NDArray[np.str_]) -> tuple[Floats, Floats]:
    signed = scales == "signed"  # between -1 and 1
    p, spread = np.where(signed, (estimate + 1) / 2, estimate), np.where(signed, sd / 2, sd)
    bounds = []
    for z in (-_Z, _Z):
        chance = 1 / (1 + (1 - p) / p * np.exp(-z * spread / (p * (1 - p))))
        choices = [chance, 2 * chance - 1, estimate * np.exp(z * sd / estimate)]
        bounds.append(
            np.select([scales == "logit", signed, scales == "log"], choices, estimate + z * sd)
        )
    return bounds[0], bounds[1]


def _boundaries(layout: Layout, point: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The coordinates at the end of their range, and those of them whose range has no end."""
    parameters, logit = layout.assembly.parameters, layout.model.link == "logit"
    free = np.array([not isinstance(p.prior, Fixed) for p in parameters])
    roles, domains = (
        np.array([p.role for p in layout.free]),
        np.array([p.domain for p in layout.free]),
    )
    shares, rates = layout.shares_and_rates(point[None])
    sizes = np.bincount(layout.patterns.population, layout.patterns.counts, shares.shape[1])
    subjects = np.full(len(parameters), 200.0)
    subjects[: rates[0].size] = np.repeat(sizes @ shares[0], rates.shape[2])
    if not layout.regression:
        subjects[layout.first_share :] = np.repeat(sizes, layout.model.classes - 1)

    tail = (
        1 / (1 + np.exp(np.minimum(np.abs(point), 700)))
        if logit
        else core.normal_cdf(-np.abs(point))
    )
    at_end = (
        (domains == Domain.PROBABILITY) & (tail * subjects[free] < _NEXT_TO_NONE) & (tail < 0.02)
    )
    value = np.abs(layout.report(point[None])[0, : len(parameters)][free])
    at_end |= (domains == Domain.POSITIVE) & (value < 0.02)
    run_off = np.isin(roles, ("loading", "tau", "coefficient")) & (
        value > np.where(logit | (roles == "coefficient"), 10, 6)
    )
    return at_end | run_off, run_off
