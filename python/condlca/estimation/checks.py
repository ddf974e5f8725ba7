"""Observed against expected: whole patterns, pairs of tests, and a p-value for the two together."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from condlca import limits
from condlca.errors import Problem
from condlca.model.assembly import Floats
from condlca.model.layout import Layout
from condlca.model.patterns import MISSING, Integers, Patterns, Results, all_results

REPLICATES = 1000
POOR_FIT = 0.025
_MOST_TABULATED_TESTS = 10
_MOST_CELLS = 20_000


def thinned(points: Floats, cost: float, most: int = 1000, budget: float = 3e5) -> Floats:
    """Evenly spaced draws, as many as the budget allows at about `cost` microseconds each."""
    count = int(np.clip(budget / cost, min(30, most), most))
    return (
        points
        if len(points) <= count
        else points[np.linspace(0, len(points) - 1, count).astype(int)]
    )


def _cost(layout: Layout, cells: int) -> float:
    return layout.work * (1 + layout.model.classes * cells / (len(layout.patterns) + 20))


def _probabilities(
    layout: Layout, points: Floats, results: Results, population: Integers
) -> Floats:
    """Points by cells, under each population's mean class shares."""
    shares = layout.shares_and_rates(points)[0]
    return np.einsum(
        "dnc,dnc->dn", layout.given_class(points, results, population), shares[:, population]
    )


def _by_population(layout: Layout) -> Patterns:
    """The patterns, whatever their covariates and whether or not they were verified."""
    p = layout.patterns
    return Patterns(
        p.results, p.counts, p.population, p.population, np.full_like(p.truth, MISSING)
    ).collapsed()[0]


def expected_counts(layout: Layout, points: Floats) -> pd.DataFrame:
    cells = _by_population(layout)
    first = cells.designs()[1]
    done = cells.results[first] != MISSING
    if (2.0 ** np.minimum(done.sum(axis=1), 50)).sum() <= 2**_MOST_TABULATED_TESTS * min(
        len(first), 8
    ):
        tables = [all_results(row) for row in done]
        population = np.concatenate(
            [np.repeat(cells.population[first], [len(t) for t in tables]), cells.population]
        )
        counts = np.concatenate([np.zeros(len(population) - len(cells)), cells.counts])
        cells = Patterns(
            np.vstack([*tables, cells.results]),
            counts,
            population,
            population,
            np.full_like(population, MISSING),
        ).collapsed()[0]
    design = cells.designs()[0]
    sizes = np.bincount(design, cells.counts)[design]
    points = thinned(points, _cost(layout, len(cells)))
    batches = np.array_split(points, min(len(points), 1 + len(points) * len(cells) // 2_000_000))
    chance = sum(
        _probabilities(layout, batch, cells.results, cells.population).sum(axis=0)
        for batch in batches
    ) / len(points)
    # The arcsine makes a binomial count's spread the same at every size.
    angle, reach = np.arcsin(np.sqrt(np.clip(chance, 0, 1))), 0.98 / np.sqrt(sizes)
    bounds = sizes * np.sin(np.clip([angle - reach, angle + reach], 0, np.pi / 2)) ** 2
    symbols = np.ascontiguousarray(np.frombuffer(b"01.", dtype="S1")[cells.results])
    index = pd.Index(symbols.view(f"S{symbols.shape[1]}").ravel().astype(str), name="pattern")
    if layout.populations:
        names = pd.Index(layout.populations, name="population")[cells.population]
        index = pd.MultiIndex.from_arrays([names, index])
    columns = {
        "observed": cells.counts.astype(np.int64),
        "expected": sizes * chance,
        "lower": np.floor(bounds[0]),
        "upper": np.ceil(bounds[1]),
    }
    return pd.DataFrame(columns, index=index).iloc[np.argsort(cells.population, kind="stable")]


def residual_correlations(layout: Layout, points: Floats, tests: int | None = None) -> pd.DataFrame:
    """Among the first `tests` tests, or all."""
    names = layout.assembly.tests[:tests]
    limits.check("tests for residual correlations", len(names), limits.PAIRED_TESTS)
    a, b, pairs = _pairs_then_singles(layout, len(names))
    points = thinned(
        points,
        _cost(layout, len(pairs)) * (len(layout.populations) if layout.model.varying else 1),
        200,
    )
    shares = layout.shares_and_rates(points)[0]

    observed, expected, given = np.zeros((4, len(a))), np.zeros((4, len(a))), None
    for p in range(shares.shape[1]):
        if given is None or layout.model.varying:
            given = layout.given_class(points, pairs, np.full(len(pairs), p, dtype=np.int32))
        both, single = np.split(np.einsum("dnc,dc->n", given, shares[:, p]) / len(points), [len(a)])
        sums = _pair_sums(layout.patterns[layout.patterns.population == p], len(names))
        observed += [sums[0, a, b], sums[1, a, b], sums[1, b, a], sums[2, a, b]]
        expected += sums[0, a, b] * np.array([np.ones(len(a)), single[a], single[b], both])

    together = observed[0] > 0
    seen, fitted = _correlation(observed[:, together])[0], _correlation(expected[:, together])
    residual, error = seen - fitted[0], fitted[1] / np.sqrt(observed[0, together])
    index = pd.MultiIndex.from_arrays(
        [np.array(names)[a[together]], np.array(names)[b[together]]], names=["first", "second"]
    )
    columns = {
        "observed": seen,
        "expected": fitted[0],
        "residual": residual,
        "lower": residual - 1.96 * error,
        "upper": residual + 1.96 * error,
    }
    return pd.DataFrame(columns, index=index)


def correlations_within_classes(
    layout: Layout, points: Floats
) -> tuple[Integers, Integers, Floats]:
    """Each pair's two tests, and their correlation as points by pairs by classes."""
    a, b, pairs = _pairs_then_singles(layout, len(layout.assembly.tests))
    points = thinned(points, _cost(layout, len(pairs)), 2000, budget=1e6)
    both, single = np.split(
        layout.given_class(points, pairs, np.zeros(len(pairs), dtype=np.int32)), [len(a)], axis=1
    )
    return a, b, _correlation(np.array([np.ones_like(both), single[:, a], single[:, b], both]))[0]


def _pairs_then_singles(layout: Layout, tests: int) -> tuple[Integers, Integers, Results]:
    """Patterns that are positive on two tests, then on one, and missing on the rest."""
    a, b = np.array(np.triu_indices(tests, 1), dtype=np.int32)
    cells = np.full((len(a) + tests, len(layout.assembly.tests)), MISSING, dtype=np.int8)
    cells[np.arange(len(a)), a] = cells[np.arange(len(a)), b] = 1
    cells[len(a) + np.arange(tests), np.arange(tests)] = 1
    return a, b, cells


def _pair_sums(patterns: Patterns, tests: int) -> Floats:
    """For each pair, subjects with both results; those positive on the first; and on both."""
    sums = np.zeros((3, tests, tests))
    for first in range(0, len(patterns), 20_000):
        results, counts = (
            patterns.results[first : first + 20_000, :tests],
            patterns.counts[first : first + 20_000],
        )
        done, positive = (results != MISSING).astype(float), (results == 1).astype(float)
        sums += [done.T * counts @ done, positive.T * counts @ done, positive.T * counts @ positive]
    return sums


def _correlation(sums: Floats) -> tuple[Floats, Floats]:
    """The phi coefficient (0 if a test never varies), and its sd in a sample of one (Yule 1912)."""
    p, q, both = sums[1:] / sums[0]
    spread_p, spread_q = (
        np.sqrt(np.maximum(p * (1 - p), 1e-18)),
        np.sqrt(np.maximum(q * (1 - q), 1e-18)),
    )
    phi = np.where(spread_p * spread_q > 2e-9, (both - p * q) / (spread_p * spread_q), 0)
    skew_p, skew_q = (1 - 2 * p) / spread_p, (1 - 2 * q) / spread_q
    variance = (
        1 - phi**2 + (phi + phi**3 / 2) * skew_p * skew_q - 0.75 * phi**2 * (skew_p**2 + skew_q**2)
    )
    return phi, np.sqrt(np.maximum(variance, 1e-6))


def table_p_value(
    layout: Layout, points: Floats, fitted_parameters: int, rng: np.random.Generator
) -> float:
    """How often a replicated table's G-squared exceeds the data's; NaN if the table is too large.

    Missing results are first drawn from the model, so it holds when they depend on the other
    results. A single optimum fits its own data better than it would a replicate, by a chi-square.
    """
    patterns = _by_population(layout)
    parts = [patterns[patterns.population == p] for p in np.unique(patterns.population)]
    ever = [(part.results != MISSING).any(axis=0) for part in parts]
    sizes = [2.0 ** min(done.sum(), 50) for done in ever]
    if max(sizes) > 2**_MOST_TABULATED_TESTS or sum(sizes) > _MOST_CELLS:
        return np.nan
    replicates = int(np.clip(1e5 / sum(sizes), 200, REPLICATES))
    points = thinned(points, _cost(layout, int(sum(sizes))), replicates)
    tables = [all_results(done) for done in ever]
    population = np.repeat([part.population[0] for part in parts], np.array(sizes, dtype=int))
    chances = _probabilities(layout, points, np.vstack(tables), population)[
        np.arange(replicates) % len(points)
    ]
    excess = (
        -rng.chisquare(fitted_parameters, replicates) if fitted_parameters else np.zeros(replicates)
    )
    for part, table, chance in zip(
        parts, tables, np.split(chances, np.cumsum(sizes[:-1], dtype=int), axis=1), strict=True
    ):
        chance = chance / chance.sum(axis=1, keepdims=True)
        replicated = rng.multinomial(int(part.counts.sum()), chance)
        excess += _g_squared(replicated, chance) - _g_squared(
            _completed(part, table, chance, rng), chance
        )
    return float(np.mean(excess >= -1e-9))


def _completed(part: Patterns, table: Results, chance: Floats, rng: np.random.Generator) -> Floats:
    counts, done = np.zeros(chance.shape), table[0] != MISSING
    whole = (part.results[:, done] != MISSING).all(axis=1)
    counts[:, part.results[whole][:, done] @ 2 ** np.arange(done.sum())[::-1]] = part.counts[whole]
    for results, count in zip(part.results[~whole], part.counts[~whole], strict=True):
        cells = ((table == results) | (results == MISSING)).all(axis=1)
        weights = chance[:, cells] + 1e-300
        counts[:, cells] += rng.multinomial(
            int(count), weights / weights.sum(axis=1, keepdims=True)
        )
    return counts


def _g_squared(counts: Floats | np.ndarray, chance: Floats) -> Floats:
    expected = counts.sum(axis=1, keepdims=True) * chance
    return 2 * (counts * np.log(np.maximum(counts, 1) / np.maximum(expected, 1e-200))).sum(axis=1)


def poor_fit(layout: Layout, points: Floats, p_value: float) -> list[Problem]:
    """By the table's p-value, and by pairs of tests, which keep their power in a sparse table."""
    incomplete = (layout.patterns.results == MISSING).any()
    if p_value >= (POOR_FIT if incomplete else 0.3):
        return []
    pairs = residual_correlations(layout, points, 60)
    scores = (pairs["residual"] / (pairs["upper"] - pairs["residual"]) * 1.96).to_numpy()
    outlying = len(pairs) > 0 and np.abs(scores).max() > -NormalDist().inv_cdf(0.001 / len(pairs))
    if not (p_value < POOR_FIT or outlying):
        return []
    evidence = f" (p = {p_value:.3f})" if p_value < POOR_FIT else ""
    cause, table = "", "expected counts (in the report, or from .expected() in Python)"
    if len(pairs) and scores.max() > 1.96:
        cause = " {} and {} agree more than it allows.".format(*pairs.index[scores.argmax()])
        table = "residual correlations (in the report, or from .residuals() in Python)"
    message = (
        f"The model does not reproduce the observed counts{evidence}.{cause} Look at the {table}, "
        "and try more dependence or another class."
    )
    return [Problem("poor_fit", message)]
