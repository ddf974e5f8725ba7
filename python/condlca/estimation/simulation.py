"""Data drawn from a model, and the likelihood at parameters that the user gives."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from condlca import limits
from condlca.arrays import Floats
from condlca.data import Data, as_data
from condlca.data.dataset import Reading
from condlca.errors import InputError
from condlca.model.given import (
    NO_POINT,
    Covariances,
    PerTest,
    by_name,
    fixed_layout,
    labels_as_keys,
)
from condlca.model.impossible import impossible_patterns
from condlca.model.layout import Layout, Objective
from condlca.model.patterns import MISSING
from condlca.native import next_seed, resolve_seed
from condlca.options import whole_number
from condlca.progress import runner


def simulate(
    n: int | Mapping[str, int],
    *,
    prevalence: float | Mapping[str, float],
    se: PerTest,
    sp: PerTest,
    loading: float | PerTest | None = None,
    cov: Covariances | None = None,
    seed: int | None = None,
) -> Data:
    """Results of `n` subjects on tests with these marginal accuracies.

    `n` and `prevalence` may be dicts by population; a single `n` is then each population's size.
    `loading` gives one probit random effect. `cov` maps a pair of tests to its covariances among
    the (healthy, diseased).
    """
    rng = np.random.default_rng(resolve_seed(seed))
    n, prevalence, se, sp = map(labels_as_keys, (n, prevalence, se, sp))
    named = next((each for each in (se, sp) if isinstance(each, Mapping)), None)
    tests = (
        tuple(map(str, named))
        if named
        else tuple(f"test{j + 1}" for j in range(len(by_name("se", se, None))))
    )
    limits.check("tests", len(tests), limits.TESTS)
    if not tests:
        raise InputError("se is empty: give one sensitivity for each test.")
    populations = tuple(
        map(str, next((each for each in (n, prevalence) if isinstance(each, Mapping)), ()))
    )
    limits.check("populations", len(populations), limits.PARAMETERS)
    sizes = by_name("n", n, populations or ("",), "populations")
    counts = np.array([whole_number("n", size, 1, limits.SUBJECTS) for size in sizes.values()])
    population = np.arange(len(counts), dtype=np.int32) if populations else None
    design = Data(
        tests, np.zeros((len(counts), len(tests)), dtype=np.int8), counts, populations, population
    )
    return simulate_like(
        design, counts, fixed_layout(design, prevalence, se, sp, loading, cov), NO_POINT[0], rng
    )


def loglik(
    data: object,
    *,
    prevalence: float | Mapping[str, float],
    se: PerTest,
    sp: PerTest,
    loading: float | PerTest | None = None,
    cov: Covariances | None = None,
) -> float:
    """The log-likelihood of `data` at parameters given as for `simulate`."""
    layout = fixed_layout(as_data(data), prevalence, se, sp, loading, cov)
    if impossible_patterns(layout).any():
        return -np.inf
    return loglik_at(layout, NO_POINT[0], Objective(precision=40))


def loglik_at(layout: Layout, point: Floats, objective: Objective) -> float:
    return float(
        layout.density(objective).log_probabilities(point[None], runner())[0]
        @ layout.patterns.counts
    )


def simulate_like(
    data: Data, counts: NDArray[np.int64], layout: Layout, point: Floats, rng: np.random.Generator
) -> Data:
    """New results for `counts` subjects like each row of `data`."""
    limits.check(
        "results to simulate",
        int(counts.sum()) * len(layout.assembly.columns),
        limits.EXPANDED_CELLS,
    )
    rows = np.repeat(np.arange(len(counts)), counts)
    templates, pattern = layout.for_rows(data)
    drawn = templates.density().simulate(point, pattern[rows], next_seed(rng), runner())
    read = data.reading
    return replace(
        data,
        results=layout.by_test(drawn.results),
        counts=np.ones(len(rows), dtype=np.int64),
        population=None if data.population is None else data.population[rows],
        truth=None
        if data.truth is None
        else np.where(data.truth[rows] == MISSING, MISSING, drawn.classes),
        columns=None if data.columns is None else data.columns.iloc[rows].reset_index(drop=True),
        index=None,
        generating=dict(zip(layout.names, layout.quantities(point[None])[0].tolist(), strict=True)),
        reading=Reading(population=read.population, truth=read.truth, reserved=read.reserved),
    )
