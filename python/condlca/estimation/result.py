"""What a fit and a posterior have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condlca import limits
from condlca.arrays import Floats
from condlca.data import Data, as_data_like
from condlca.data.cells import listing
from condlca.display.displayed import Displayed
from condlca.errors import InputError, Problem
from condlca.estimation import accuracy
from condlca.estimation.checks import poor_fit
from condlca.estimation.counts import expected_counts, table_p_value
from condlca.estimation.identification import unidentified
from condlca.estimation.pairs import residual_correlations
from condlca.estimation.simulation import simulate_like
from condlca.estimation.thinning import thinned
from condlca.model.impossible import refuse_impossible_patterns
from condlca.model.layout import Layout, Objective
from condlca.model.model import Model
from condlca.native import resolve_seed
from condlca.options import choice, whole_number
from condlca.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayed, ABC):
    """Whatever is dear to compute, `problems` included, is computed on first use and kept."""

    data: Data
    seed: int
    _layout: Layout

    @property
    def model(self) -> Model:
        return self._layout.model

    @property
    @abstractmethod
    def problems(self) -> tuple[Problem, ...]:
        """Findings that make the numbers doubtful. Empty for a sound result."""

    @property
    @abstractmethod
    def _points(self) -> Floats:
        """What predictions average over: the optimum, or the draws."""

    @property
    @abstractmethod
    def _summary(self) -> pd.DataFrame: ...

    @abstractmethod
    def _estimate(self, measures: accuracy.Measures) -> pd.DataFrame: ...

    def summary(self) -> pd.DataFrame:
        """Each quantity with its sd and 95% interval. Accuracies are marginal over effects."""
        return self._summary.copy()

    def accuracy(self) -> pd.DataFrame:
        """Per test: Se, Sp, predictive values, likelihood ratios and Youden's index.

        A posterior's estimate of a likelihood ratio is its median, since it need not have a mean.
        """
        return self._estimate(accuracy.of_tests(self._layout))

    def combine(self, tests: Sequence[str], rule: str = "any") -> pd.DataFrame:
        """The same for calling a subject positive if "any", or "all", of these tests are."""
        return self._estimate(accuracy.of_combination(self._layout, tests, rule))

    def conditional_rates(self, b: float = 0) -> pd.DataFrame:
        """Each test's positive rate by class, for a subject whose random effects are all `b`."""
        return self._estimate(accuracy.given_effect(self._layout, b))

    def predict(self, data: object = None) -> pd.DataFrame:
        """Class probabilities for each row of `data`, by default the data that were fitted."""
        names = [self._layout.assembly.class_name(c) for c in range(self.model.classes)]
        return self._per_row(data, dict(enumerate(names)))

    def random_effects(self, data: object = None) -> pd.DataFrame:
        """Each row's expected b. With several effects, a column for each."""
        effects = self._layout.assembly.effects
        if not effects:
            raise InputError("This model has no random effect.")
        names = {
            self.model.classes + k: "b" if len(effects) == 1 else f"b[{tests}]"
            for k, tests in effects.items()
        }
        return self._per_row(data, names)

    def expected(self) -> pd.DataFrame:
        """Observed and expected counts of each pattern, with the range that chance allows.

        A pattern has a digit per test, or "." for a missing result. For wide data only the patterns
        that occur are listed.
        """
        return expected_counts(self._layout, self._points)

    def residuals(self) -> pd.DataFrame:
        """Observed less expected correlation of each pair of tests, with a 95% interval."""
        return residual_correlations(self._layout, self._points)

    @cached_property
    def p_value(self) -> float:
        """Of the fit to the table of counts: Bayesian for a posterior. NaN beyond ten tests."""
        fitted = len(self._layout.free) if len(self._points) == 1 else 0
        return table_p_value(self._layout, self._points, fitted, np.random.default_rng(self.seed))

    def simulate(self, n: int | None = None, seed: int | None = None) -> Data:
        """New data with this study's populations, covariates and missing results, or with `n`
        subjects drawn from them. A posterior uses one of its draws."""
        rng = np.random.default_rng(resolve_seed(seed))
        counts = self.data.counts
        if n is not None:
            counts = rng.multinomial(
                whole_number("n", n, 1, limits.SUBJECTS), counts / counts.sum()
            )
        return simulate_like(self.data, counts, self._layout, rng.choice(self._points), rng)

    def plot(self, kind: str = "accuracy") -> "Figure":
        """A figure of the "accuracy", "dependence", "residuals" or "expected" counts.

        A posterior also has "priors" and "traces".
        """
        figures = self._figures()
        return figures[choice("kind", kind, tuple(figures))]()

    def _figures(self) -> dict[str, Callable[[], "Figure"]]:
        from condlca.display import plots

        truth, summary = self.data.generating, self._summary
        dependence = summary[np.isin(self._layout.roles, ("loading", "tau", "correlation"))]
        figures = {
            "accuracy": lambda: plots.accuracy({"estimate": summary}, truth),
            "dependence": lambda: plots.intervals(dependence, truth=truth),
            "residuals": lambda: plots.residuals(self.residuals()),
            "expected": lambda: plots.expected(self.expected()),
        }
        return {
            kind: draw for kind, draw in figures.items() if kind != "dependence" or len(dependence)
        }

    @cached_property
    def _unidentified(self) -> NDArray[np.bool_]:
        return unidentified(self._layout)

    def _listed(self, chosen: NDArray[np.bool_]) -> str:
        """Accuracies first, since a study of many herds has a prevalence for each."""
        rows = np.flatnonzero(chosen)
        roles = self._layout.roles[rows]
        order = np.lexsort([roles != "rate", (roles == "share") & bool(self._layout.populations)])
        return listing([self._layout.names[row] for row in rows[order]], 6)

    def _poor_fit(self) -> list[Problem]:
        return poor_fit(self._layout, self._points, self.p_value)

    def _per_row(self, source: object, columns: dict[int, str]) -> pd.DataFrame:
        data = self.data if source is None else as_data_like(source, self.data)
        layout, pattern = self._layout.for_rows(data)
        refuse_impossible_patterns(layout)
        points = thinned(self._points, 2 * layout.work, 4000, budget=2e6)
        with progress("Predicting") as bar:
            density = layout.density(Objective(precision=8))
            table = density.predict(points, bar.batch(len(points)))[:, list(columns)]
        return pd.DataFrame(table[pattern], index=data.index, columns=list(columns.values()))
