"""The class shares: free in each population, or a multinomial logit regression on covariates."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from condlca import limits
from condlca.arrays import Floats
from condlca.data import Data
from condlca.data.formula import Design, formula_columns
from condlca.model.assembly import Assembly, Domain, Quantities
from condlca.model.patterns import Integers
from condlca.model.priors import DEFAULTS, Beta, is_even, of_complement


@dataclass(frozen=True, eq=False)
class Regression:
    """The core sees standardised covariates; `scaling` turns its coefficients into the user's."""

    design: Design
    populations: int  # if more than one, each has its own intercept beside the formula's terms
    names: tuple[str, ...]
    scaling: Floats

    @classmethod
    def of(cls, data: Data, formula: str) -> "Regression":
        design = Design.from_formula(formula, data.columns)
        names = design.names
        populations = (
            1 if data.reading.population in formula_columns(formula) else len(data.populations)
        )
        terms = len(names) + max(populations - 1, 0)
        limits.check(
            "terms in the formula, with one for each population", terms, limits.FORMULA_TERMS
        )
        limits.check(
            "cells in the formula's matrix", terms * len(data.counts), limits.EXPANDED_CELLS
        )
        names += tuple(f"population[T.{name}]" for name in data.populations[1:populations])
        unscaled = cls(design, populations, names, np.eye(len(names)))
        matrix = unscaled.covariates(data, design.matrix)
        has_intercept = names[0] == "Intercept"
        centre = np.average(matrix, axis=0, weights=data.counts) * has_intercept
        centre[0] = 0
        spread = np.sqrt(np.average((matrix - centre) ** 2, axis=0, weights=data.counts))
        spread[spread == 0] = 1
        scaling = np.diag(1 / spread)
        scaling[0] -= centre / spread
        return replace(unscaled, scaling=scaling)

    def covariates(self, data: Data, matrix: Floats | None = None) -> Floats:
        matrix = self.design.apply(data.columns) if matrix is None else matrix
        if self.populations > 1:
            matrix = np.column_stack(
                [matrix, population_of(data)[:, None] == np.arange(1, self.populations)]
            )
        return matrix @ self.scaling


@dataclass(frozen=True, eq=False)
class Groups:
    """Sets of subjects with the same class shares."""

    population: Integers
    weights: Floats  # of each group within its population
    covariates: Floats  # no columns without a regression

    @classmethod
    def of(cls, data: Data, covariates: Floats | None) -> tuple["Groups", Integers]:
        """The groups, and the one that each row is in."""
        population = population_of(data)
        if covariates is None:
            count = max(len(data.populations), 1)
            return cls(
                np.arange(count, dtype=np.int32), np.ones(count), np.empty((count, 0))
            ), population
        rows = np.ascontiguousarray(np.column_stack([population, covariates]))
        keys = rows.view(f"V{rows.strides[0]}").ravel()
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        sizes = np.bincount(group, data.counts) + 1e-12
        weights = sizes / np.bincount(population[first], sizes)[population[first]]
        return cls(population[first], weights, covariates[first]), group.astype(np.int32)


def population_of(data: Data) -> Integers:
    return (
        np.zeros(len(data.counts), dtype=np.int32) if data.population is None else data.population
    )


def add_free_shares(assembly: Assembly, populations: tuple[str, ...]) -> None:
    """Class c takes a Beta(1, c) fraction of what the higher ones leave, which is Dirichlet(1)."""
    for population in populations or ("",):
        if assembly.classes == 2:
            name = f"prevalence[{population}]" if populations else "prevalence"
            prior = (
                assembly.stated("prevalence", *[population] * bool(populations))
                or DEFAULTS["prevalence"]
            )
            assembly.statements[name] = str(prior)
            assembly.symmetric_priors &= prior == of_complement(prior)
            assembly.add(name, "share", Domain.PROBABILITY, prior)
            continue
        for c in range(1, assembly.classes):
            assembly.statements["share"] = "Dirichlet(1)"
            assembly.add(share_name(c, population), "share", Domain.PROBABILITY, Beta(1, c))


def add_coefficients(assembly: Assembly, regression: Regression) -> None:
    positions = []
    for term in regression.names:
        for c in range(1, assembly.classes):
            label = term if assembly.classes == 2 else f"{term}|{c}"
            prior = assembly.stated("coefficient", label, term) or DEFAULTS["coefficient"]
            assembly.statements[f"coef[{label}]"] = f"{prior} on the standardised scale"
            # With more than two classes, priors on contrasts with class 0 single that class out.
            assembly.symmetric_priors &= assembly.classes == 2 and is_even(prior)
            positions.append(assembly.add(f"coef[{label}]", "coefficient", Domain.REAL, prior))
    names = [assembly.parameters[k].name for k in positions]
    assembly.quantities.append(
        Quantities(names, "coefficient", partial(_unscaled, positions, regression.scaling))
    )


def _unscaled(positions: list[int], scaling: Floats, report: Floats) -> Floats:
    return (scaling @ report[:, positions].reshape(len(report), len(scaling), -1)).reshape(
        len(report), -1
    )


def share_name(c: int, population: str) -> str:
    return f"share[{c}|{population}]" if population else f"share[{c}]"
