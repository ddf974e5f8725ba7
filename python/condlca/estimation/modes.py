"""Where a posterior's mass lies, roughly: normal approximations for the sampler to start from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from condlca.arrays import Floats
from condlca.estimation.search import climb, search
from condlca.estimation.starts import Starts
from condlca.model.layout import Layout, Objective
from condlca.model.priors import UNIFORM, Beta
from condlca.progress import Bar

_OBJECTIVE = Objective(penalty=None, precision=10, barrier=1)
_MOST_DENSE_PARAMETERS = 1000
_MOST_MODES = 8


class Mode(NamedTuple):
    mass: float  # against the heaviest
    centre: Floats
    root: Floats  # of the covariance: lower triangular, or one column for a diagonal


def laplace_modes(
    layout: Layout, rng: np.random.Generator, bar: Bar, starts: int | None = None
) -> list[Mode]:
    """Those that may hold mass, heaviest first."""
    found = search(layout, _OBJECTIVE, rng, bar, starts=starts, margin=5)
    density = layout.density(_OBJECTIVE)
    if density.size > _MOST_DENSE_PARAMETERS:
        return [diagonal_mode(layout, found.points[0], bar)]
    lowest = found.values[0] - 15 - density.size / 4
    points = np.vstack([found.points[: _MOST_MODES + 4], *_with_a_rare_class(layout, rng, bar)])
    modes: list[tuple[float, Floats, Floats]] = []
    for point, value in zip(points, density.evaluate(points, bar.batch(0))[0], strict=True):
        if value < lowest and modes:
            continue
        curvatures, axes = np.linalg.eigh(np.nan_to_num(density.information(point, bar.batch(0))))
        # No direction is taken to be much wider than a prior, even along a ridge or at a kink.
        curvatures = np.clip(np.abs(curvatures), 0.3, 1e13)
        root = np.linalg.qr((axes / np.sqrt(curvatures)).T)[1].T
        modes.append((value - np.log(curvatures).sum() / 2, point, root * np.sign(np.diag(root))))
    modes.sort(key=lambda mode: -mode[0])
    top = modes[0][0]
    return [
        Mode(np.exp(log_mass - top), point, root)
        for log_mass, point, root in modes[:_MOST_MODES]
        if log_mass >= top - 12
    ]


def diagonal_mode(layout: Layout, point: Floats, bar: Bar) -> Mode:
    return Mode(
        1, point, layout.density(_OBJECTIVE).guess_curvature(point, bar.batch(0))[:, None] ** -0.5
    )


def _with_a_rare_class(layout: Layout, rng: np.random.Generator, bar: Bar) -> list[Floats]:
    """The best points with the prevalence held at low values, and at high ones.

    A random effect can explain most of the data by itself. The posterior then has a broad shelf
    where one class is nearly empty, which no search for maxima finds.
    """
    parameters, first = layout.assembly.parameters, layout.first_share
    if layout.model.classes != 2 or not layout.assembly.effects or layout.work > 100:
        return []
    if any(share.prior != UNIFORM for share in parameters[first:]):
        return []
    points = []
    for prior in (Beta(40, 600), Beta(600, 40), Beta(130, 510), Beta(510, 130)):
        held = parameters[:first] + [share._replace(prior=prior) for share in parameters[first:]]
        other = replace(
            layout, assembly=replace(layout.assembly, parameters=held, symmetric_priors=False)
        )
        found = climb(other, _OBJECTIVE, Starts(other, rng).fresh(5), bar, rough=True)
        points += list(found.merged(by_place=True).points[:1])
    return points
