"""The three estimators. Each starts from the best optimum that the search finds."""

from dataclasses import dataclass, replace

import numpy as np

from condlca.arrays import Floats
from condlca.data.cells import listing, quoted
from condlca.errors import InputError
from condlca.joint.encoding import ALPHA1, Encoding
from condlca.joint.likelihood import MARGINS, paired_items
from condlca.joint.native import core
from condlca.joint.starts import search
from condlca.joint.uncertainty import carried, covariance_from, likelihood_covariance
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
    laplace = optima[0]
    best, account, drawn = laplace, "Laplace maximum likelihood", None

    def sample() -> Sample:
        return sample_effects(study, best.state, encoding.work, rng, bar)

    if method == "laplace":
        drawn = sample()
    if margins is not None:
        best, account = _composite(encoding, best.state, margins, errors, rng, bar)
        drawn = sample()
    elif drawn is None or drawn.degenerate or not best.converged:
        start = best.state if best.converged else found.rivals[0]
        best, draws, by_em = _monte_carlo_em(encoding, study, start, rng, bar)
        account = by_em if drawn is None else f"{account}, finished by {by_em}"
        drawn = replace(sample(), draws=draws, shares=np.full(len(draws), 1 / len(draws)))
    covariance = covariance_from(encoding, None)
    if errors and margins is not None:
        covariance = covariance_from(encoding, best.information, best.score_variance)
    elif errors:
        own = None if best is laplace else best.information
        covariance = likelihood_covariance(encoding, study, best.state, own, bar)
    result = Estimate(
        best.state.point,
        best.state.effects,
        covariance,
        drawn,
        best.converged,
        account,
        oriented(encoding, laplace.state.point),
        found.starts,
        found.times_found,
        _rivals(encoding, optima),
    )
    return _mirrored(encoding, result) if result.point[ALPHA1] < 0 else result


def _rivals(encoding: Encoding, optima: list[core.Estimate]) -> tuple[tuple[float, Floats], ...]:
    return tuple(
        (optima[0].state.value - other.state.value, oriented(encoding, other.state.point))
        for other in optima[1:]
        if other.converged
    )


def _monte_carlo_em(
    encoding: Encoding, study: core.Study, start: core.State, rng: np.random.Generator, bar: Bar
) -> tuple[core.Estimate, Floats, str]:
    """The estimate, its last draws of the effects, and its account."""
    most = int(np.clip(_SWEEP_WORK / encoding.work, 2_000, _MOST_SWEEPS))
    best, draws, iterations, sweeps = core.mcem(
        study, encoding.free, start, most, next_seed(rng), bar.batch(most)
    )
    return best, np.array(draws), f"Monte Carlo EM ({iterations} iterations, {sweeps:,} sweeps)"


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


def _mirrored(encoding: Encoding, result: Estimate) -> Estimate:
    return replace(
        result,
        point=encoding.mirrored(result.point),
        effects=encoding.mirrored_effects(result.effects),
        covariance=carried(encoding.mirrored, result.point, result.covariance),
        sample=replace(result.sample, draws=encoding.mirrored_effects(result.sample.draws)),
    )
