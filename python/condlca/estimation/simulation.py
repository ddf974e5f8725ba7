"""Data drawn from a model, and the likelihood at parameters that the user gives."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condlca import limits
from condlca.data import Data, as_data
from condlca.data.cells import listing
from condlca.data.dataset import Reading
from condlca.errors import InputError
from condlca.model import Covariance, Fixed, Model, Priors, RandomEffect
from condlca.model.assembly import Floats, require_tests
from condlca.model.layout import Layout, Objective
from condlca.model.options import items, number
from condlca.model.patterns import MISSING
from condlca.native import next_seed, resolve_seed, whole_number
from condlca.progress import runner

PerTest: TypeAlias = Sequence[float] | Mapping[str, float]
Covariances: TypeAlias = Mapping[tuple[str, str], Sequence[float]]
_NO_POINT = np.empty((1, 0))  # every parameter is fixed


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
    n, prevalence, se, sp = map(_labels_as_keys, (n, prevalence, se, sp))
    named = next((each for each in (se, sp) if isinstance(each, Mapping)), None)
    tests = (
        tuple(map(str, named))
        if named
        else tuple(f"test{j + 1}" for j in range(len(_by_name("se", se, None))))
    )
    limits.check("tests", len(tests), limits.TESTS)
    if not tests:
        raise InputError("se is empty: give one sensitivity for each test.")
    populations = tuple(
        map(str, next((each for each in (n, prevalence) if isinstance(each, Mapping)), ()))
    )
    limits.check("populations", len(populations), limits.PARAMETERS)
    sizes = _by_name("n", n, populations or ("",), "populations")
    counts = np.array([whole_number("n", size, 1, limits.SUBJECTS) for size in sizes.values()])
    population = np.arange(len(counts), dtype=np.int32) if populations else None
    design = Data(
        tests, np.zeros((len(counts), len(tests)), dtype=np.int8), counts, populations, population
    )
    return simulate_like(
        design, counts, _fixed_layout(design, prevalence, se, sp, loading, cov), _NO_POINT[0], rng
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
    layout = _fixed_layout(as_data(data), prevalence, se, sp, loading, cov)
    if impossible_patterns(layout).any():
        return -np.inf
    return loglik_at(layout, _NO_POINT[0], Objective(precision=40))


def loglik_at(layout: Layout, point: Floats, objective: Objective) -> float:
    return float(
        layout.density(objective).log_probabilities(point[None], runner())[0]
        @ layout.patterns.counts
    )


def impossible_patterns(layout: Layout) -> NDArray[np.bool_]:
    """Those that Fixed values rule out in every class."""
    patterns, assembly = layout.patterns, layout.assembly
    possible = (patterns.truth[:, None] == MISSING) | (
        patterns.truth[:, None] == np.arange(assembly.classes)
    )
    for k, (_, role, _, prior) in enumerate(assembly.parameters):
        if not isinstance(prior, Fixed) or prior.value not in (0, 1):
            continue
        if role == "share":
            possible[patterns.population == k - layout.first_share, 1 - int(prior.value)] = False
        elif role == "rate":
            test, population, _ = assembly.columns[k % len(assembly.columns)]
            here = True if population is None else patterns.population == population
            possible[
                (patterns.results[:, test] == 1 - prior.value) & here, k // len(assembly.columns)
            ] = False
    return ~possible.any(axis=1)


def refuse_impossible_patterns(layout: Layout) -> None:
    if (impossible := impossible_patterns(layout)).any():
        results = zip(
            layout.assembly.tests, layout.patterns.results[impossible.argmax()], strict=True
        )
        shown = listing([f"{test} = {x}" for test, x in results if x != MISSING]) or "a true status"
        raise InputError(f"The Fixed values rule out results that occur in the data: {shown}.")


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


def _labels_as_keys(given: Any) -> Any:
    """A Series is a dict by its labels, or a list if it has none."""
    if not isinstance(given, pd.Series):
        return given
    return given.tolist() if isinstance(given.index, pd.RangeIndex) else given.to_dict()


def _by_name(
    option: str, given: Any, names: Sequence[str] | None, of: str = "tests"
) -> dict[str, Any]:
    """One value for each of `names`, from a dict, a list, or a number that serves for all."""
    if isinstance(given := _labels_as_keys(given), Mapping):
        values = {str(name): value for name, value in given.items()}
        if names is not None and set(values) != set(names):
            raise InputError(
                f"{option} names {listing(values) or 'nothing'}, "
                f"but the {of} are {listing(filter(None, names)) or 'not named'}."
            )
        return {name: values[name] for name in names or values}
    if names is not None and np.isscalar(given):
        return dict.fromkeys(names, given)
    if isinstance(given, Set):
        raise InputError(f"{option} is a set, which has no order. Give a list, or a dict by name.")
    listed = items(option, given, "numbers")
    if names is not None and len(listed) != len(names):
        raise InputError(f"{option} has {len(listed)} values for {len(names)} {of}.")
    return dict(zip(names or map(str, range(len(listed))), listed, strict=True))


def _fixed(
    option: str,
    given: Any,
    names: Sequence[str],
    low: float = 0,
    high: float = 1,
    of: str = "tests",
) -> dict[str, Fixed]:
    values = _by_name(option, given, names, of)
    return {
        name: Fixed(number(f"{option}[{name}]" if name else option, value, low, high))
        for name, value in values.items()
    }


def generating_model(tests: Sequence[str], loading: Any, cov: Any) -> Model:
    """The kind of model that `simulate` draws from."""
    pairs, loadings = _covariances(cov)[0], _loadings(loading, tests)
    paired = {test for pair in pairs for test in (pair.a, pair.b)}
    loaded = [test for test, each in loadings.items() if each.value or test not in paired]
    if sum(bool(each.value) for each in loadings.values()) < 2:
        return Model(dependence=pairs)
    return Model(dependence=[RandomEffect(loaded), *pairs])


def _loadings(loading: Any, tests: Sequence[str]) -> dict[str, Fixed]:
    if isinstance(loading := _labels_as_keys(loading), Mapping):
        require_tests(map(str, loading), tests)
        loading = dict.fromkeys(tests, 0) | {str(test): value for test, value in loading.items()}
    return {} if loading is None else _fixed("loading", loading, tests, -100, 100)


def _fixed_layout(data: Data, prevalence: Any, se: Any, sp: Any, loading: Any, cov: Any) -> Layout:
    model = generating_model(data.tests, loading, cov)
    loaded = {test for part in model.dependence for test in getattr(part, "tests", ())}
    shares = _fixed("prevalence", prevalence, data.populations or ("",), of="populations")
    priors = Priors(
        prevalence=shares if data.populations else shares[""],
        se=_fixed("se", se, data.tests),
        sp=_fixed("sp", sp, data.tests),
        loading={
            test: each for test, each in _loadings(loading, data.tests).items() if test in loaded
        },
    )
    layout = Layout.of(data, model, priors, _covariances(cov)[1])
    try:
        layout.report(_NO_POINT)
    except ValueError:
        raise InputError(
            "cov is larger than these accuracies allow. For tests with positive rates p and q it "
            "lies between -min(pq, (1-p)(1-q)) and min(p, q) - pq; overlapping pairs allow less."
        ) from None
    return layout


def _covariances(cov: Any) -> tuple[list[Covariance], dict[str, float]]:
    if not isinstance(cov, Mapping | None):
        raise InputError(
            f"cov must be a dict from a pair of tests to two covariances, not {cov!r}."
        )
    pairs, values = [], {}
    for pair, both in (cov or {}).items():
        tests, both = (
            items("Each key of cov", pair, "two tests"),
            items(f"cov[{pair}]", both, "two covariances"),
        )
        if len(tests) != 2 or len(both) != 2:
            raise InputError(
                "cov must map two tests to (healthy, diseased) covariances, "
                f"not {pair!r} to {both!r}."
            )
        pairs.append(Covariance(*tests))
        for name, value in zip(("healthy", "diseased"), both, strict=True):
            label = f"cov[{tests[0]},{tests[1]}|{name}]"
            values[label] = number(label, value, -0.25, 0.25)
    return pairs, values
