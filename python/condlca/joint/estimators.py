"""The three estimators. Each starts from the best optimum that the search finds."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from condlca.arrays import Floats
from condlca.data.cells import listing, quoted
from condlca.errors import InputError
from condlca.joint.encoding import ALPHA0, ALPHA1, RHO, SIGMA0, SIGMA1, Encoding
from condlca.joint.likelihood import MARGINS, paired_items
from condlca.joint.native import core
from condlca.joint.starts import search
from condlca.joint.weights import Sample, sample_effects
from condlca.native import next_seed
from condlca.options import choice
from condlca.progress import Bar

METHODS = ("laplace", "mcem", "composite")
SCORE_REPLICATES = 200
_MOST_SWEEPS, _SWEEP_WORK = 12_000, 1e10


@dataclass(frozen=True)
class Estimate:
    """An estimate in the core's coordinates, with the classes in the reported order."""

    point: Floats
    effects: Floats
    covariance: Floats  # NaN for a parameter whose error is unknown
    sample: Sample
    converged: bool
    account: str  # how it was reached
    laplace_point: Floats  # where the other estimators began
    starts: int
    times_found: int
    rivals: tuple[tuple[float, Floats], ...]  # other optima: the drop in height, and the point


def margins_for(method: str, margins: str) -> str | None:
    """Checks both options. Only a composite likelihood has margins."""
    choice("margins", margins, MARGINS)
    if choice("method", method, METHODS) != "composite" and margins != MARGINS[0]:
        raise InputError(f'margins="{margins}" needs method="composite".')
    return margins if method == "composite" else None


def estimate(
    encoding: Encoding,
    method: str,
    margins: str | None,
    rng: np.random.Generator,
    bar: Bar,
    *,
    errors: bool = True,
) -> Estimate:
    _require_information(encoding)
    study, free = encoding.study(), encoding.free
    found = search(encoding, study, rng, bar)
    optima = core.maximise_laplace(study, free, found.rivals, bar.batch(0))
    optima.sort(key=lambda optimum: (not optimum.converged, -optimum.state.value))
    best, information, variance = optima[0], None, None
    account = "Laplace maximum likelihood"

    def sample() -> Sample:
        return sample_effects(study, best.state, encoding.work, rng, bar)

    drawn = sample() if method == "laplace" else None
    if margins is not None:
        best, account = _composite(encoding, best.state, margins, errors, rng, bar)
        information, variance = best.information, best.score_variance
    elif drawn is None or drawn.degenerate or not best.converged:
        most = int(np.clip(_SWEEP_WORK / encoding.work, 2_000, _MOST_SWEEPS))
        start = best.state if best.converged else found.rivals[0]
        best, draws, iterations, sweeps = core.mcem(
            study, free, start, most, next_seed(rng), bar.batch(most)
        )
        prefix = "" if drawn is None else f"{account}, finished by "
        account = f"{prefix}Monte Carlo EM ({iterations} iterations, {sweeps:,} sweeps)"
        information = best.information
        if errors and np.isnan(_covariance(encoding, information, None)[ALPHA0, ALPHA0]):
            # Where nearly all information is missing, Monte Carlo error swamps Louis's difference.
            information = core.laplace_information(study, free, best.state, bar.batch(0))
        drawn = replace(sample(), draws=np.array(draws), shares=np.full(len(draws), 1 / len(draws)))
    elif errors:
        information = core.laplace_information(study, free, best.state, bar.batch(0))
    result = Estimate(
        best.state.point,
        best.state.effects,
        _covariance(encoding, information if errors else None, variance),
        drawn or sample(),
        best.converged,
        account,
        oriented(encoding, optima[0].state.point),
        found.starts,
        found.times_found,
        tuple(
            (optima[0].state.value - other.state.value, oriented(encoding, other.state.point))
            for other in optima[1:]
            if other.converged
        ),
    )
    return _mirrored(encoding, result) if result.point[ALPHA1] < 0 else result


def _require_information(encoding: Encoding) -> None:
    data, classes = encoding.data, encoding.model.classes
    if not 0 < np.nansum(data.outcome) < np.isfinite(data.outcome).sum():
        raise InputError(f"The outcome {quoted(data.outcome_name)} never varies.")
    if data.n < 2 * classes:
        raise InputError(f"classes={classes} needs at least {2 * classes} subjects, not {data.n}.")
    highest = np.fmax.reduce(data.concentrations, axis=0)
    if not ((data.concentrations > 0) & (data.concentrations < highest)).any():
        raise InputError(
            f"No biomarker ({listing(data.biomarkers, 5)}) has two different detected values."
        )


def oriented(encoding: Encoding, point: Floats) -> Floats:
    return encoding.mirrored(point) if point[ALPHA1] < 0 else point


def _composite(
    encoding: Encoding,
    start: core.State,
    margins: str,
    errors: bool,
    rng: np.random.Generator,
    bar: Bar,
) -> tuple[core.Estimate, str]:
    data = encoding.data
    items = paired_items(data, margins)
    lag = int(np.clip(1000 // items, 1, 5)) if margins == "subject_pairs" else 30
    # Neighbours in a sorted file are not a random pair, and the order must not matter.
    levels = np.sort(np.nan_to_num(data.concentrations, nan=-1))
    ranked = np.lexsort((data.outcome, *levels.T[-8:]))
    study = encoding.of_subjects(ranked[np.random.default_rng(0).permutation(data.n)]).study()
    replicates = SCORE_REPLICATES if errors else 0
    best = core.maximise_composite(
        study,
        encoding.free,
        start,
        MARGINS.index(margins),
        lag,
        replicates,
        next_seed(rng),
        bar.batch(0),
    )
    subset = f", each with the next {lag}" if margins != "subjects" and 2 * lag + 1 < items else ""
    return best, f"composite likelihood of {margins.replace('_', ' ')}{subset}"


def _covariance(encoding: Encoding, information: Floats | None, variance: Floats | None) -> Floats:
    """The inverse information, or Godambe's sandwich given the score's variance. A spread on its
    bound can spoil the curvature; the others' errors are then taken with it held still."""
    free = np.array(encoding.free)
    covariance = np.zeros((encoding.size, encoding.size))
    covariance[free, free] = np.nan
    if information is None or (variance is not None and variance.size == 0):
        return covariance
    for held in ((), (RHO,), (RHO, SIGMA1), (RHO, SIGMA1, SIGMA0)):
        kept = ~np.isin(free, held)
        block = information[np.ix_(kept, kept)]
        if not np.isfinite(block).all():
            continue
        try:
            root = np.linalg.inv(np.linalg.cholesky(block))
        except np.linalg.LinAlgError:
            continue
        inverse = root.T @ root
        if variance is not None:
            inverse = inverse @ variance[np.ix_(kept, kept)] @ inverse
        covariance[np.ix_(free[kept], free[kept])] = inverse
        break
    return covariance


def carried(function: Callable[[Floats], Floats], point: Floats, covariance: Floats) -> Floats:
    """The covariance of `function` by the delta method. Unknown variances stay NaN."""
    steps = 1e-6 * np.eye(len(point))
    slopes = (function(point + steps) - function(point - steps)) / 2e-6
    result = slopes.T @ np.nan_to_num(covariance) @ slopes
    unknown = np.flatnonzero((np.abs(slopes[np.isnan(covariance.diagonal())]) > 1e-6).any(axis=0))
    result[unknown, unknown] = np.nan
    return result


def _mirrored(encoding: Encoding, result: Estimate) -> Estimate:
    return replace(
        result,
        point=encoding.mirrored(result.point),
        effects=encoding.mirrored_effects(result.effects),
        covariance=carried(encoding.mirrored, result.point, result.covariance),
        sample=replace(result.sample, draws=encoding.mirrored_effects(result.sample.draws)),
    )
