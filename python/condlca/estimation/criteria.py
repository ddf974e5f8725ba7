"""Predictive criteria of a posterior, per subject, with class and effects integrated out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from condlca.arrays import Floats
from condlca.estimation.thinning import thinned
from condlca.model.layout import Layout, Objective
from condlca.progress import progress

_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Criterion:
    """`value` is on the deviance scale, where lower is better: -2 times `elpd`."""

    name: str
    elpd: float
    se: float  # of `elpd`
    effective_parameters: float
    unreliable: int = 0  # for LOO, the subjects whose Pareto k is above 0.7

    @property
    def value(self) -> float:
        return -2 * self.elpd

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        doubt = f"; unreliable for {self.unreliable:,} subjects (Pareto k > 0.7)"
        return (
            f"{self.name} {self.value:.1f} (se {2 * self.se:.1f}), "
            f"{self.effective_parameters:.1f} effective parameters{doubt * bool(self.unreliable)}"
        )


def _log_mean_exp(logs: Floats) -> Floats:
    top = logs.max(axis=1)
    return top + np.log(np.exp(logs - top[:, None]).mean(axis=1))


def _waic(logs: Floats, fitted: Floats) -> tuple[Floats, Floats]:
    return fitted - logs.var(axis=1, ddof=1), np.zeros(len(logs))


def _dic(logs: Floats, fitted: Floats) -> tuple[Floats, Floats]:
    """DIC3 of Celeux and others (2006): at the mean probabilities, as means lie between modes."""
    return 2 * logs.mean(axis=1) - fitted, np.zeros(len(logs))


def _loo(logs: Floats, _fitted: Floats) -> tuple[Floats, Floats]:
    """Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017)."""
    draws = logs.shape[1]
    size = int(np.ceil(min(draws / 5, 3 * np.sqrt(draws))))
    lowest = logs.min(axis=1, keepdims=True)
    ratios = np.sort(np.exp(np.maximum(lowest - logs, -600)), axis=1)
    cutoff = ratios[:, -size - 1, None]
    shape, scale = _pareto_fit(ratios[:, -size:] - cutoff + 1e-300)
    levels = (np.arange(size) + 0.5) / size
    with np.errstate(all="ignore"):
        tail = np.minimum(
            cutoff
            + scale[:, None] * np.expm1(-shape[:, None] * np.log1p(-levels)) / shape[:, None],
            1,
        )
    weights = np.hstack([ratios[:, :-size], np.where(np.isfinite(tail), tail, ratios[:, -size:])])
    return lowest[:, 0] + np.log((weights / ratios).sum(axis=1) / weights.sum(axis=1)), shape


def _pareto_fit(excess: Floats) -> tuple[Floats, Floats]:
    """Shape and scale of a generalised Pareto for each sorted row (Zhang and Stephens 2009)."""
    size = excess.shape[1]
    grid = 1 - np.sqrt(30 / (np.arange(30) + 0.5))
    with np.errstate(all="ignore"):
        rates = 1 / excess[:, -1:] + grid / (3 * excess[:, [max(int(size / 4 + 0.5) - 1, 0)]])
        shapes = np.column_stack(
            [np.log1p(-rate[:, None] * excess).mean(axis=1) for rate in rates.T]
        )
        logliks = size * (np.log(-rates / shapes) - shapes - 1)
        weights = np.exp(logliks - logliks.max(axis=1, keepdims=True))
        rate = (weights * rates).sum(axis=1) / weights.sum(axis=1)
        shape = np.log1p(-rate[:, None] * excess).mean(axis=1)
        return (size * shape + 5) / (size + 10), -shape / rate


_POINTWISE: dict[str, Callable[[Floats, Floats], tuple[Floats, Floats]]] = {
    "LOO": _loo,
    "WAIC": _waic,
    "DIC": _dic,
}


def criterion(name: str, layout: Layout, points: Floats) -> Criterion:
    patterns = layout.patterns
    points = thinned(
        points, layout.work + 0.03 * len(patterns), 10_000, budget=max(2e6, 30 * len(patterns))
    )
    step, parts = max(_CELLS_AT_ONCE // len(points), 1), []
    with progress(name) as bar:
        for first in range(0, len(patterns), step):
            density = layout.with_patterns(patterns[first : first + step]).density(
                Objective(precision=8)
            )
            logs = np.ascontiguousarray(density.log_probabilities(points, bar.batch(0)).T)
            fitted = _log_mean_exp(logs)
            parts.append([fitted, *_POINTWISE[name](logs, fitted)])
            bar.show(first, len(patterns))
    fitted, elpd, shape = np.hstack(parts)
    total, counts = float(patterns.counts @ elpd), patterns.counts
    se = np.sqrt(counts @ (elpd - total / layout.subjects) ** 2)
    return Criterion(
        name, total, float(se), float(counts @ fitted - total), int(counts[shape > 0.7].sum())
    )
