"""Observed against expected counts of whole patterns, as a table and as a p-value."""

import numpy as np
import pandas as pd

from condlca.arrays import Floats
from condlca.estimation.thinning import cost_of_cells, thinned
from condlca.model.layout import Layout
from condlca.model.patterns import MISSING, Integers, Patterns, Results, all_results

_MOST_REPLICATES = 1000
_MOST_TABULATED_TESTS = 10
_MOST_CELLS = 20_000


def expected_counts(layout: Layout, points: Floats) -> pd.DataFrame:
    cells = _with_unseen_patterns(_by_population(layout))
    design = cells.designs()[0]
    sizes = np.bincount(design, cells.counts)[design]
    points = thinned(points, cost_of_cells(layout, len(cells)))
    batches = np.array_split(points, min(len(points), 1 + len(points) * len(cells) // 2_000_000))
    totals = (_probabilities(layout, b, cells.results, cells.population).sum(0) for b in batches)
    chance = sum(totals) / len(points)
    # The arcsine makes a binomial count's spread the same at every size.
    angle, reach = np.arcsin(np.sqrt(np.clip(chance, 0, 1))), 0.98 / np.sqrt(sizes)
    bounds = sizes * np.sin(np.clip([angle - reach, angle + reach], 0, np.pi / 2)) ** 2
    columns = {
        "observed": cells.counts.astype(np.int64),
        "expected": sizes * chance,
        "lower": np.floor(bounds[0]),
        "upper": np.ceil(bounds[1]),
    }
    table = pd.DataFrame(columns, index=_labels(cells, layout.populations))
    return table.iloc[np.argsort(cells.population, kind="stable")]


def _with_unseen_patterns(seen: Patterns) -> Patterns:
    """Every result of each set of tests that was done, unless those are too many."""
    designs = seen[seen.designs()[1]]
    done = designs.results != MISSING
    possible = (2.0 ** np.minimum(done.sum(axis=1), 50)).sum()
    if possible > 2**_MOST_TABULATED_TESTS * min(len(designs), 8):
        return seen
    tables = [all_results(row) for row in done]
    population = np.repeat(designs.population, [len(table) for table in tables])
    return _pooled(
        np.vstack([*tables, seen.results]),
        np.concatenate([np.zeros(len(population)), seen.counts]),
        np.concatenate([population, seen.population]),
    )


def _labels(cells: Patterns, populations: tuple[str, ...]) -> pd.Index:
    symbols = np.ascontiguousarray(np.frombuffer(b"01.", dtype="S1")[cells.results])
    index = pd.Index(symbols.view(f"S{symbols.shape[1]}").ravel().astype(str), name="pattern")
    if not populations:
        return index
    names = pd.Index(populations, name="population")[cells.population]
    return pd.MultiIndex.from_arrays([names, index])


def table_p_value(
    layout: Layout, points: Floats, fitted_parameters: int, rng: np.random.Generator
) -> float:
    """How often a replicated table's G-squared exceeds the data's; NaN if the table is too large.

    Missing results are first drawn from the model, so it holds when they depend on the other
    results. A single optimum fits its own data better than it would a replicate, by a chi-square.
    """
    patterns = _by_population(layout)
    parts = [patterns[rows] for rows in patterns.by_population()]
    ever = [(part.results != MISSING).any(axis=0) for part in parts]
    sizes = [2 ** int(done.sum()) for done in ever]
    if max(sizes) > 2**_MOST_TABULATED_TESTS or sum(sizes) > _MOST_CELLS:
        return np.nan
    replicates = int(np.clip(1e5 / sum(sizes), 200, _MOST_REPLICATES))
    points = thinned(points, cost_of_cells(layout, sum(sizes)), replicates)
    tables = [all_results(done) for done in ever]
    population = np.repeat([part.population[0] for part in parts], sizes)
    by_point = _probabilities(layout, points, np.vstack(tables), population)
    chances = np.split(by_point[np.arange(replicates) % len(points)], np.cumsum(sizes)[:-1], axis=1)
    excess = -rng.chisquare(fitted_parameters, replicates) if fitted_parameters else 0
    for part, table, chance in zip(parts, tables, chances, strict=True):
        chance = chance / chance.sum(axis=1, keepdims=True)
        replicated = _g_squared(rng.multinomial(int(part.counts.sum()), chance), chance)
        excess += replicated - _g_squared(_completed(part, table, chance, rng), chance)
    return float(np.mean(excess >= -1e-9))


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
    return _pooled(layout.patterns.results, layout.patterns.counts, layout.patterns.population)


def _pooled(results: Results, counts: Floats, population: Integers) -> Patterns:
    unverified = np.full_like(population, MISSING)
    return Patterns(results, counts, population, population, unverified).collapsed()[0]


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
