"""How much the accuracies owe to the priors."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from condlca.arrays import Floats
from condlca.data import Data
from condlca.errors import InputError
from condlca.estimation.chains import COARSE, rough_draws
from condlca.estimation.modes import laplace_modes
from condlca.estimation.search import BATCH, search
from condlca.estimation.thinning import thinned
from condlca.model.layout import Layout, Objective
from condlca.model.priors import UNIFORM, Beta, Fixed, Normal, Prior, Priors, Stated, StudentT
from condlca.progress import progress

MARGIN = 0.01  # a maximum at 0 or 1 is always a little outside an interval
_WIDER = 5


def _mapped(stated: Stated, change: Callable[[Prior], Prior]) -> Stated:
    if isinstance(stated, Mapping):
        return {name: change(prior) for name, prior in stated.items()}
    return stated and change(stated)


def _wider(prior: Prior) -> Prior:
    if isinstance(prior, Normal):
        return Normal(prior.mean, min(_WIDER * prior.sd, 1e6))
    return (
        StudentT(prior.df, min(_WIDER * prior.scale, 1e6)) if isinstance(prior, StudentT) else prior
    )


def _half_weight(prior: Prior) -> Prior:
    return (
        replace(prior, a=(prior.a + 1) / 2, b=(prior.b + 1) / 2)
        if isinstance(prior, Beta)
        else prior
    )


def _uniform(prior: Prior) -> Prior:
    return prior if isinstance(prior, Fixed) else UNIFORM


def alternatives(layout: Layout) -> dict[str, Priors]:
    """Other priors worth trying, of those that differ from the stated ones. Fixed values stay."""
    priors, found = layout.assembly.priors, {}
    loadings = {p.name: p.prior for p in layout.assembly.parameters if p.role == "loading"}
    if "loading" in loadings:
        found["wider loadings"] = replace(priors, loading=_wider(loadings["loading"]))
    elif loadings:
        found["wider loadings"] = replace(
            priors, loading={name[8:-1]: _wider(prior) for name, prior in loadings.items()}
        )
    for name, change in (("half weight", _half_weight), ("uniform", _uniform)):
        changed = {
            field: _mapped(getattr(priors, field), change) for field in ("prevalence", "se", "sp")
        }
        found[name] = replace(
            priors, intercept=None if change is _uniform else priors.intercept, **changed
        )
    return {name: other for name, other in found.items() if other != priors}


def likelihood_maximum(layout: Layout, seed: int) -> Floats | None:
    with progress("Checking the priors") as bar, suppress(InputError):  # no start was in order
        optima = search(
            layout, Objective(0.01, 8, 0.01), np.random.default_rng(seed), bar, starts=BATCH
        )
        return layout.quantities(optima.points[:1])[0]
    return None


def rough_estimates(
    data: Data, layout: Layout, points: Floats, priors: Priors, seed: int
) -> Iterator[Floats]:
    """Where wider priors would put the quantities, by three routes, the cheapest first.

    Reweighting the draws shows a shift among them, the heaviest mode a rival explanation, and the
    mean of a short run the mass that lies far from any mode.
    """
    other, rng = Layout.of(data, layout.model, priors), np.random.default_rng(seed)
    points = thinned(points, layout.work, 8000, budget=5e4)
    with progress("Checking the priors") as bar:
        stated, wider = (
            each.density(COARSE).evaluate_proposals(points, bar.batch(0))
            for each in (layout, other)
        )
    log_weights = wider - np.where(np.isfinite(stated), stated, 0)  # a draw can round out of order
    yield np.average(
        layout.quantities(points), axis=0, weights=np.exp(log_weights - log_weights.max())
    )
    try:
        with progress("Checking the priors") as bar:
            modes = laplace_modes(other, rng, bar, BATCH)
    except InputError:  # no start was in order
        return
    yield other.quantities(modes[0].centre[None])[0]
    with progress("Checking the priors") as bar:
        draws = rough_draws(other, modes, 1000, rng, bar)
    yield draws.mean(axis=0)
