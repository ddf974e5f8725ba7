"""Whether the data's design can tell the parameters apart."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from condlca.model.assembly import Floats
from condlca.model.layout import Layout, Objective
from condlca.model.patterns import MISSING, Patterns
from condlca.native import next_seed
from condlca.progress import runner

_MOST_PARAMETERS = (
    500  # beyond it the Jacobian is too dear, and the data are far richer than the model
)


def degrees_of_freedom(layout: Layout) -> float:
    """Free cell probabilities. Where designs overlap within a group, an upper bound."""
    patterns = layout.patterns
    designs = patterns[patterns.designs()[1]]
    done = designs.results != MISSING
    classes = np.where(designs.truth == MISSING, 1, layout.model.classes)
    groups = len(layout.groups.weights)
    apart = np.bincount(
        designs.group, classes * 2.0 ** np.minimum(done.sum(axis=1), 200) - 1, groups
    )
    ever, most_classes = np.zeros((groups, done.shape[1]), dtype=bool), np.ones(groups)
    np.logical_or.at(ever, designs.group, done)
    np.maximum.at(most_classes, designs.group, classes)
    return float(
        np.minimum(apart, most_classes * 2.0 ** np.minimum(ever.sum(axis=1), 200) - 1).sum()
    )


def differences(point: Floats, step: float) -> Floats:
    """The points for central differences: each coordinate raised, then each lowered."""
    steps = step * np.eye(len(point))
    return np.vstack([point + steps, point - steps])


def slopes(values: Floats, step: float) -> Floats:
    """From values at `differences`: a row per coordinate."""
    raised, lowered = np.split(values, 2)
    return (raised - lowered) / (2 * step)


def unidentified(layout: Layout) -> NDArray[np.bool_]:
    """Which of the summary's rows can change while no pattern's probability does.

    They move along the null space of the Jacobian of the pattern probabilities at a generic point.
    """
    size, step = len(layout.free), 1e-5
    if not 0 < size <= _MOST_PARAMETERS:
        return np.zeros(len(layout.names), dtype=bool)
    rng = np.random.default_rng(0)
    point = _generic_point(layout, rng)
    around = differences(point, step)
    cells = layout.with_patterns(_possible_patterns(layout, point, rng))
    jacobian = slopes(
        cells.density(Objective(precision=22)).log_probabilities(around, runner()), step
    )
    padded = np.vstack([jacobian.T, np.zeros((max(size - len(cells.patterns), 0), size))])
    _, sizes, directions = np.linalg.svd(padded, full_matrices=False)
    null = directions[sizes <= 2e-8 * sizes[0]]
    if not len(null):
        return np.zeros(len(layout.names), dtype=bool)
    return np.linalg.norm(null @ slopes(layout.quantities(around), step), axis=0) > 1e-5


def _generic_point(layout: Layout, rng: np.random.Generator) -> Floats:
    roles = np.array([parameter.role for parameter in layout.free])
    point = rng.uniform(-1.2, 1.2, len(roles))
    loadings = roles == "loading"
    point[loadings] = rng.uniform(0.5, 1.3, loadings.sum())
    point[~loadings & (roles != "rate")] *= 0.7
    return point


def _possible_patterns(layout: Layout, point: Floats, rng: np.random.Generator) -> Patterns:
    """Results that the design could give: nearly all of them if they are few."""
    enough = 8 * len(point) + 200
    designs = layout.patterns.designs()[1]
    designs = rng.permutation(designs)[: 5 * enough]
    cells = 2.0 ** layout.patterns.results.shape[1]
    templates = np.repeat(designs, -(-int(enough * (10 if cells < enough else 1)) // len(designs)))
    drawn = layout.density().simulate(point, templates, next_seed(rng), runner())
    like = layout.patterns[templates]
    truth = np.where(like.truth == MISSING, MISSING, drawn.classes).astype(np.int32)
    return replace(like, results=layout.by_test(drawn.results), truth=truth).collapsed()[0]
