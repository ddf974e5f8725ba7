"""A model and its data resolved into index arrays, and the core's density built from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from condlca import limits
from condlca.arrays import Floats, column_major
from condlca.data import Data
from condlca.errors import InputError
from condlca.model.assembly import Assembly, Column, Parameter, Quantities, pick
from condlca.model.model import Model
from condlca.model.patterns import MISSING, Integers, Patterns, Results
from condlca.model.priors import Beta, Fixed, Normal, Priors
from condlca.model.rates import add_rates, columns_for
from condlca.model.shares import (
    Groups,
    Regression,
    add_coefficients,
    add_free_shares,
    population_of,
    share_name,
)
from condlca.native import core
from condlca.progress import runner


@dataclass(frozen=True)
class Objective:
    """What a density adds to the likelihood, and how finely it integrates."""

    penalty: float | None = 0  # None: the priors, instead of the penalty
    precision: float = 14  # the log-likelihood errs by about exp(-precision)
    barrier: float = 0  # holds an optimiser off the edge of the labels' order


LIKELIHOOD = Objective()
_FLAT = (0, 0, 0, 0, 1)


@dataclass(frozen=True, eq=False)
class Layout:
    """A point is a vector of unconstrained coordinates, one per parameter that is not fixed."""

    model: Model
    assembly: Assembly
    populations: tuple[str, ...]
    regression: Regression | None
    first_share: int
    groups: Groups
    patterns: Patterns

    @classmethod
    def of(
        cls,
        data: Data,
        model: Model,
        priors: Priors | None = None,
        covariances: Mapping[str, float] | None = None,
    ) -> "Layout":
        if priors is not None and not isinstance(priors, Priors):
            raise InputError(f"priors must be a Priors(...), not {priors!r}.")
        columns = columns_for(data, model.varying, model.classes)
        regression = (
            Regression.of(data, model.prevalence)
            if model.prevalence and model.covariates()
            else None
        )
        covariates = regression.covariates(data, regression.design.matrix) if regression else None
        groups, rows = _rows(data, covariates)
        _check_truth(rows, model)
        patterns = rows.collapsed()[0].occupied()
        observed = partial(_observed_together, patterns, columns)
        assembly = Assembly(
            data.tests, columns, model.classes, priors or Priors(), observed, covariances or {}
        )
        assembly.symmetric = bool((patterns.truth == MISSING).all())
        add_rates(assembly)
        for kind in dict.fromkeys(type(part) for part in model.dependence):
            parts: list[Any] = [part for part in model.dependence if type(part) is kind]
            kind.assemble(parts, assembly)
        first_share = len(assembly.parameters)
        if regression:
            add_coefficients(assembly, regression)
        else:
            add_free_shares(assembly, data.populations)
        assembly.quantities.insert(0, _share_quantities(assembly, data.populations))
        assembly.refuse_unused_priors()
        limits.check("class shares to compute", len(groups.weights) * model.classes, limits.SHARES)
        return cls(model, assembly, data.populations, regression, first_share, groups, patterns)

    def for_rows(self, data: Data) -> tuple["Layout", Integers]:
        """The same model over the patterns of `data`, and which of them each row is."""
        groups, rows = _rows(data, self.regression.covariates(data) if self.regression else None)
        _check_truth(rows, self.model)
        patterns, index = rows.collapsed()
        return replace(self, groups=groups, patterns=patterns), index

    def with_patterns(self, patterns: Patterns) -> "Layout":
        return replace(self, patterns=patterns)

    @cached_property
    def is_free(self) -> NDArray[np.bool_]:
        """Per parameter: whether it has a coordinate."""
        return np.array([not isinstance(p.prior, Fixed) for p in self.assembly.parameters])

    @cached_property
    def free(self) -> list[Parameter]:
        return list(compress(self.assembly.parameters, self.is_free))

    @cached_property
    def names(self) -> list[str]:
        """The summary's rows."""
        return [name for quantities in self.assembly.quantities for name in quantities.names]

    @cached_property
    def roles(self) -> NDArray[np.str_]:
        return np.array([q.role for q in self.assembly.quantities for _ in q.names])

    @property
    def is_probability(self) -> NDArray[np.bool_]:
        return (self.roles == "share") | (self.roles == "rate")

    @property
    def subjects(self) -> float:
        return float(self.patterns.counts.sum())

    @property
    def work(self) -> float:
        """About the microseconds that an evaluation takes. Budgets use it, and never a clock."""
        tests = len(self.assembly.columns)
        return 0.2 + self.assembly.cost * (
            0.015 * tests + len(self.patterns) * (0.004 + 0.0004 * tests)
        )

    def exchangeable(self, objective: Objective) -> bool:
        """Whether renumbering the classes leaves the density exactly the same."""
        assembly, bayesian = self.assembly, objective.penalty is None
        priors = [_encoded(parameter, bayesian) for parameter in assembly.parameters]
        unrestricted = all(prior[1:] == _FLAT for prior in priors[self.first_share :])
        shares_alike = assembly.symmetric_priors or unrestricted
        alike = all(priors[k] == priors[row[0]] for row in assembly.per_class for k in row[1:])
        return assembly.symmetric and shares_alike and alike

    def density(self, objective: Objective = LIKELIHOOD) -> "core.Density":
        if objective not in self._densities:
            assembly, bayesian = self.assembly, objective.penalty is None
            signs = [core.Sign(loadings, even or not bayesian) for loadings, even in assembly.signs]
            # Errors in the patterns' probabilities cancel on average, so add up as a random walk.
            precision = objective.precision + np.log(self.subjects + 1) / 2
            self._densities[objective] = core.Density(
                self.model.link == "logit",
                self.model.classes,
                np.array([(*_encoded(p, bayesian), _is_stretched(p)) for p in assembly.parameters]),
                self._likelihood,
                core.Labelling(self.exchangeable(objective), np.array(assembly.per_class), signs),
                core.Objective(precision, objective.penalty or 0, objective.barrier),
            )
        return self._densities[objective]

    def report(self, points: Floats, threads: int | None = None) -> Floats:
        """A row per point: every parameter, then each population's class shares."""
        groups, rates = self.groups, self.model.classes * len(self.assembly.columns)
        report = self.density().report(points, groups.population, groups.weights, runner(threads))
        for chances in (report[:, :rates], report[:, len(self.assembly.parameters) :]):
            np.minimum(chances, 1, out=chances)  # a sum can round to just above it
        return report

    def quantities(self, points: Floats, threads: int | None = None) -> Floats:
        """A row per point, and a column for each of `names`."""
        report = self.report(points, threads)
        return np.hstack([quantities.compute(report) for quantities in self.assembly.quantities])

    def shares_and_rates(self, points: Floats) -> tuple[Floats, Floats]:
        """Points by populations by classes, and points by classes by columns."""
        report, classes = self.report(points), self.model.classes
        shares = report[:, len(self.assembly.parameters) :].reshape(len(points), -1, classes)
        return shares, report[:, : classes * len(self.assembly.columns)].reshape(
            len(points), classes, -1
        )

    def given_class(self, points: Floats, results: Results, population: Integers) -> Floats:
        """P(results | class): points by rows of `results` by classes."""
        classes = self.model.classes
        truth = np.tile(np.arange(classes, dtype=np.int32), len(results))
        cells = Patterns(
            results.repeat(classes, axis=0),
            np.ones(len(truth)),
            population.repeat(classes),
            np.full_like(truth, MISSING),
            truth,
        )
        logs = self.with_patterns(cells).density().log_probabilities(points, runner())
        return np.exp(logs).reshape(len(points), len(results), classes)

    def by_test(self, results: Results) -> Results:
        """From the core's columns back to one per test."""
        starts = [k for k, column in enumerate(self.assembly.columns) if not column.population]
        return np.maximum.reduceat(results, starts, axis=1) if self.model.varying else results

    @cached_property
    def _densities(self) -> dict[Objective, "core.Density"]:
        return {}

    @cached_property
    def _likelihood(self) -> "core.Likelihood":
        patterns = self.patterns
        results = (
            _by_column(patterns, self.assembly.columns) if self.model.varying else patterns.results
        )
        return core.Likelihood(
            core.Patterns(results, patterns.counts, patterns.group, patterns.truth),
            self.model.classes,
            core.Shares(self.first_share, len(self.groups.weights), self.groups.covariates),
            [getattr(core, kind)(*arguments) for kind, arguments in self.assembly.blocks],
            runner(),
        )

    def __getstate__(self) -> dict[str, Any]:
        """Without the core's objects, which are built again on demand."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def _rows(data: Data, covariates: Floats | None) -> tuple[Groups, Patterns]:
    groups, group = Groups.of(data, covariates)
    truth = np.full_like(group, MISSING) if data.truth is None else data.truth.astype(np.int32)
    return groups, Patterns(
        column_major(data.results), data.counts.astype(float), population_of(data), group, truth
    )


def _check_truth(rows: Patterns, model: Model) -> None:
    if rows.truth.max() >= (model.classes if model.classes > 1 else 0):
        raise InputError(f"The truth column has classes that a model with {model.classes} lacks.")


def _by_column(patterns: Patterns, columns: Sequence[Column]) -> Results:
    limits.check("results by population", len(patterns) * len(columns), limits.EXPANDED_CELLS)
    results = patterns.results[:, [column.test for column in columns]]
    for k, column in enumerate(columns):
        if column.population is not None:
            results[patterns.population != column.population, k] = MISSING
    return results


def _observed_together(
    patterns: Patterns, columns: list[Column], chosen: Sequence[int]
) -> NDArray[np.bool_]:
    done = _by_column(patterns, [columns[k] for k in chosen]) != MISSING
    return done[core.distinct_rows(done.view(np.int8), np.zeros_like(patterns.group))[1]]


def _share_quantities(assembly: Assembly, populations: tuple[str, ...]) -> Quantities:
    first, classes = len(assembly.parameters), assembly.classes
    if classes == 2:
        names = [f"prevalence[{population}]" for population in populations] or ["prevalence"]
        return Quantities(
            names, "share", partial(pick, range(first + 1, first + 2 * len(names), 2))
        )
    names = [
        share_name(c, population) for population in populations or ("",) for c in range(classes)
    ]
    return Quantities(names, "share", partial(pick, range(first, first + len(names))))


def _is_stretched(parameter: Parameter) -> bool:
    return parameter.role == "rate" and isinstance(parameter.prior, Normal)


def _encoded(parameter: Parameter, bayesian: bool) -> tuple[float, ...]:
    """The domain, the kind of prior as cpp/diagnostic/parameter.hpp numbers it, and its numbers."""
    domain, prior = parameter.domain, parameter.prior
    if isinstance(prior, Fixed):
        return domain, 1, prior.value, 0, 0, 1
    if not bayesian:
        # Bounds stay, so that a point means the same under every objective.
        bounds = (prior.lower, prior.upper) if isinstance(prior, Beta) else (0, 1)
        return domain, *_FLAT[:3], *bounds
    if isinstance(prior, Beta):
        return domain, 2, prior.a, prior.b, prior.lower, prior.upper
    if isinstance(prior, Normal):
        return domain, 3, prior.mean, prior.sd, 0, 1
    return domain, 4, prior.df, prior.scale, 0, 1
