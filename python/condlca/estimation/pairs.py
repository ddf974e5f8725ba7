"""Correlations of pairs of tests: what the model leaves unexplained, and what it implies."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condlca import limits
from condlca.arrays import Floats
from condlca.estimation.thinning import cost_of_cells, thinned
from condlca.model.layout import Layout
from condlca.model.patterns import MISSING, Integers, Patterns, Results


def residual_correlations(layout: Layout, points: Floats, tests: int | None = None) -> pd.DataFrame:
    """Among the first `tests` tests, or all."""
    names = layout.assembly.tests[:tests]
    limits.check("tests for residual correlations", len(names), limits.PAIRED_TESTS)
    a, b, pairs = _pairs_then_singles(layout, len(names))
    observed, expected = _moments(layout, points, a, b, pairs)
    together = observed[0] > 0
    subjects = observed[0, together]
    seen, rates = _phi(*observed[1:, together] / subjects), expected[1:, together] / subjects
    fitted, error = _phi(*rates), _phi_sd(*rates) / np.sqrt(subjects)
    residual = seen - fitted
    index = pd.MultiIndex.from_arrays(
        [np.array(names)[a[together]], np.array(names)[b[together]]], names=["first", "second"]
    )
    columns = {
        "observed": seen,
        "expected": fitted,
        "residual": residual,
        "lower": residual - 1.96 * error,
        "upper": residual + 1.96 * error,
    }
    return pd.DataFrame(columns, index=index)


def _moments(
    layout: Layout, points: Floats, a: Integers, b: Integers, cells: Results
) -> tuple[Floats, Floats]:
    """Observed and expected: of the subjects with both results, all of them, those positive on
    `a`, those positive on `b`, and those positive on both."""
    copies = len(layout.populations) if layout.model.varying else 1
    points = thinned(points, cost_of_cells(layout, len(cells)) * copies, 200)
    shares = layout.shares_and_rates(points)[0]
    observed, expected, given = np.zeros((4, len(a))), np.zeros((4, len(a))), None
    for rows in layout.patterns.by_population():
        p = layout.patterns.population[rows[0]]
        if given is None or layout.model.varying:
            given = layout.given_class(points, cells, np.full(len(cells), p, dtype=np.int32))
        both, single = np.split(np.einsum("dnc,dc->n", given, shares[:, p]) / len(points), [len(a)])
        sums = _pair_sums(layout.patterns, rows, len(single))
        observed += [sums[0, a, b], sums[1, a, b], sums[1, b, a], sums[2, a, b]]
        expected += sums[0, a, b] * np.array([np.ones(len(a)), single[a], single[b], both])
    return observed, expected


def correlations_within_classes(
    layout: Layout, points: Floats
) -> tuple[Integers, Integers, Floats]:
    """Each pair's two tests, and their correlation as points by pairs by classes."""
    a, b, pairs = _pairs_then_singles(layout, len(layout.assembly.tests))
    points = thinned(points, cost_of_cells(layout, len(pairs)), 2000, budget=1e6)
    population, parts = np.zeros(len(pairs), dtype=np.int32), []
    for batch in np.array_split(points, min(len(points), 1 + len(points) * len(pairs) // 200_000)):
        both, single = np.split(layout.given_class(batch, pairs, population), [len(a)], axis=1)
        parts.append(_phi(single[:, a], single[:, b], both))
    return a, b, np.concatenate(parts)


def _pairs_then_singles(layout: Layout, tests: int) -> tuple[Integers, Integers, Results]:
    """Patterns that are positive on two tests, then on one, and missing on the rest."""
    a, b = np.array(np.triu_indices(tests, 1), dtype=np.int32)
    cells = np.full((len(a) + tests, len(layout.assembly.tests)), MISSING, dtype=np.int8)
    cells[np.arange(len(a)), a] = cells[np.arange(len(a)), b] = 1
    cells[len(a) + np.arange(tests), np.arange(tests)] = 1
    return a, b, cells


def _pair_sums(patterns: Patterns, rows: NDArray[np.intp], tests: int) -> Floats:
    """For each pair, subjects with both results; those positive on the first; and on both."""
    sums = np.zeros((3, tests, tests))
    for some in np.array_split(rows, 1 + len(rows) // 2000):
        results, counts = patterns.results[some, :tests], patterns.counts[some]
        done, positive = (results != MISSING).astype(float), (results == 1).astype(float)
        weighted = positive.T * counts
        sums += [done.T * counts @ done, weighted @ done, weighted @ positive]
    return sums


def _spread(p: Floats) -> Floats:
    return np.sqrt(np.maximum(p * (1 - p), 1e-18))


def _phi(p: Floats, q: Floats, both: Floats) -> Floats:
    """The correlation of two results with positive rates p and q; 0 if one never varies."""
    spreads = _spread(p) * _spread(q)
    return np.where(spreads > 2e-9, (both - p * q) / spreads, 0)


def _phi_sd(p: Floats, q: Floats, both: Floats) -> Floats:
    """Its sd in a sample of one (Yule 1912)."""
    phi, skew_p, skew_q = _phi(p, q, both), (1 - 2 * p) / _spread(p), (1 - 2 * q) / _spread(q)
    variance = (
        1 - phi**2 + (phi + phi**3 / 2) * skew_p * skew_q - 0.75 * phi**2 * (skew_p**2 + skew_q**2)
    )
    return np.sqrt(np.maximum(variance, 1e-6))
