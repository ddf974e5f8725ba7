"""Maximum likelihood."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condlca import limits
from condlca.arrays import Floats
from condlca.data import Data
from condlca.display.document import Document, Section
from condlca.errors import InputError, Problem, ProblemKind
from condlca.estimation.accuracy import Measures
from condlca.estimation.bootstrap import bootstrap
from condlca.estimation.curvature import Curvature
from condlca.estimation.identification import degrees_of_freedom
from condlca.estimation.result import Result
from condlca.estimation.search import Optima, climb, search
from condlca.estimation.simulation import loglik_at
from condlca.model.assembly import Domain
from condlca.model.layout import Layout, Objective
from condlca.model.model import INDEPENDENT, Model, data_for
from condlca.native import resolve_seed
from condlca.options import number, whole_number
from condlca.progress import progress
from condlca.replicates import Bootstrap

DEFAULT_PENALTY = 0.01
_QUADRATURE_TOLERANCE = 5e-4
_SCALES = {"share": "logit", "rate": "logit", "tau": "log", "correlation": "signed"}


class TooManyParametersError(InputError):
    """The model has more parameters than the data have degrees of freedom."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """The best of many local maxima. `loglik` and the criteria leave the penalty out."""

    loglik: float
    _objective: Objective
    _optima: Optima
    _quadrature_error: float

    @property
    def penalty(self) -> float:
        return self._objective.penalty or 0

    @property
    def n_params(self) -> int:
        return len(self._layout.free)

    @property
    def aic(self) -> float:
        return 2 * self.n_params - 2 * self.loglik

    @property
    def bic(self) -> float:
        return float(np.log(self.data.n) * self.n_params - 2 * self.loglik)

    @property
    def optima(self) -> pd.DataFrame:
        """The distinct local optima, best first, and how many starts reached each."""
        logliks = [loglik_at(self._layout, point, self._objective) for point in self._optima.points]
        return pd.DataFrame({"loglik": logliks, "reached": self._optima.hits})

    def bootstrap(
        self, replicates: int = 1000, *, seed: int | None = None, executor: Executor | None = None
    ) -> Bootstrap:
        """Refit to subjects resampled within populations, with classes matched to this fit's."""
        resampled = bootstrap(
            self._layout,
            self._objective,
            self._optima,
            self._summary["estimate"],
            replicates,
            seed,
            executor,
        )
        if not self._unidentified.any():
            return resampled
        message = (
            f"The data cannot identify {self._listed(self._unidentified)}, so the spread of the "
            "replicates is no measure of their uncertainty."
        )
        return replace(resampled, _doubts=(Problem("not_identified", message),))

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        _, on_boundary, flat = self._estimates
        optima, unknown = self._optima, self._unidentified | flat
        found: list[tuple[ProblemKind, str]] = []
        if not optima.converged[0] or self._quadrature_error > 10 * _QUADRATURE_TOLERANCE:
            message = (
                "The estimates had not settled when the search ended. Try a simpler model or a "
                "larger penalty."
            )
            found.append(("not_converged", message))
        if unknown.any():
            message = (
                f"Other values of {self._listed(unknown)} fit the data equally well, so they have "
                "no standard errors. Simplify the model, add tests or populations, or sample the "
                "posterior under informative priors."
            )
            found.append(("not_identified", message))
        if (on_boundary := on_boundary & ~unknown).any():
            message = (
                "At the edge of their range, or running off without limit: "
                f"{self._listed(on_boundary)}. They have no standard errors, and their intervals "
                "are from the profile likelihood. A posterior has estimates inside the range."
            )
            found.append(("boundary", message))
        if self._classes_tie():
            message = (
                "Two classes have the same mean positive rate, so the model's classes would "
                "rather trade places. Check `within` and the coding of the truth column."
            )
            found.append(("boundary", message))
        if optima.hits[0] == 1 and self.n_params > len(self.data.tests):
            message = (
                f"Only one of {optima.hits.sum()} starts reached this optimum, so a better one "
                "may exist. Try more starts."
            )
            found.append(("multimodal", message))
        elif (disputed := self._disputed & ~unknown).any():
            message = (
                "Another optimum fits almost as well with quite different "
                f"{self._listed(disputed)}. The intervals span both, and the standard errors hold "
                "for this one alone. A posterior weighs the two."
            )
            found.append(("multimodal", message))
        return (*(Problem(*each) for each in found), *self._poor_fit())

    @property
    def _point(self) -> Floats:
        return self._optima.points[0]

    @property
    def _points(self) -> Floats:
        return self._optima.points[:1]

    @cached_property
    def _curvature(self) -> Curvature:
        return Curvature.at(self._layout, self._objective, self._point)

    @cached_property
    def _estimates(self) -> tuple[pd.DataFrame, NDArray[np.bool_], NDArray[np.bool_]]:
        layout = self._layout
        positive = {p.name for p in layout.free if p.domain == Domain.POSITIVE}
        scales = [
            "log" if name in positive else _SCALES.get(role, "plain")
            for name, role in zip(layout.names, layout.roles, strict=True)
        ]
        measures = Measures(layout.names, scales, layout.quantities)
        table, on_boundary, flat = self._curvature.estimate(measures)
        # A covariance at its limit still moves with the accuracies that set the limit.
        held = [p.name for p in compress(layout.free, self._curvature.on_boundary)]
        at_limit = table.index.str.replace("^corr", "cov", regex=True).isin(held)
        at_limit &= np.isin(layout.roles, ("covariance", "correlation")) & ~flat
        table.loc[at_limit, "sd"] = np.nan
        return table, on_boundary | at_limit, flat

    @cached_property
    def _summary(self) -> pd.DataFrame:
        table = _spanning(self._estimates[0], self._layout.quantities(self._rivals))
        return _without_errors(table, self._unidentified)

    @property
    def _rivals(self) -> Floats:
        """The optima that a likelihood-ratio test at 5% could not reject, this one among them."""
        return self._optima.points[self._optima.values > self._optima.values[0] - 1.92]

    @property
    def _disputed(self) -> NDArray[np.bool_]:
        """The probabilities that a rival optimum puts outside this one's own interval."""
        widening = (self._summary - self._estimates[0])[["lower", "upper"]].abs()
        return (widening > 0.01).any(axis=1).to_numpy() & self._layout.is_probability

    def _estimate(self, measures: Measures) -> pd.DataFrame:
        unsound = (self._unidentified & self._layout.is_probability).any()
        table = _spanning(self._curvature.estimate(measures)[0], measures.compute(self._rivals))
        return _without_errors(table, np.full(len(measures.names), unsound))

    def _classes_tie(self) -> bool:
        if self._layout.exchangeable(self._objective):
            return False
        return bool(
            (np.diff(self._layout.shares_and_rates(self._points)[1][0].mean(axis=1)) < 0.009).any()
        )

    def _document(self) -> Document:
        text = (
            f"Model: {self.model}.",
            f"Log-likelihood {self.loglik:.3f} with {self.n_params} parameters; "
            f"AIC {self.aic:.2f}, BIC {self.bic:.2f}. Reached by {self._optima.hits[0]} of "
            f"{self._optima.hits.sum()} starts (penalty {self.penalty:g}, seed {self.seed}). "
            "Intervals are 95%.",
        )
        return Document(
            "Maximum likelihood",
            self.data.describe(),
            self.problems,
            sections=(Section(text=text, table=self._summary),),
        )


def _spanning(table: pd.DataFrame, rivals: Floats) -> pd.DataFrame:
    if len(rivals) == 1:
        return table
    lower, upper = np.fmin.reduce(rivals), np.fmax.reduce(rivals)
    return table.assign(
        lower=np.minimum(table["lower"], lower), upper=np.maximum(table["upper"], upper)
    )


def _without_errors(table: pd.DataFrame, rows: NDArray[np.bool_]) -> pd.DataFrame:
    return table.mask(rows[:, None] & (table.columns != "estimate")) if rows.any() else table


def fit(
    data: object,
    model: Model = INDEPENDENT,
    *,
    penalty: float = DEFAULT_PENALTY,
    starts: int | str = "auto",
    seed: int | None = None,
    threads: int | None = None,
) -> Fit:
    """Maximise the log-likelihood plus penalty / (2K) * sum[log p + log(1 - p)] over the positive
    rates p at b = 0. By default, starts are added until the best optimum keeps turning up."""
    loaded = data_for(data, model)
    count = (
        None
        if isinstance(starts, str) and starts == "auto"
        else whole_number('starts, unless "auto",', starts, 1, limits.STARTS)
    )
    return fit_layout(
        loaded,
        Layout.of(loaded, model),
        number("penalty", penalty, 0, 1e3),
        count,
        resolve_seed(seed),
        threads,
    )


def fit_layout(
    data: Data, layout: Layout, penalty: float, starts: int | None, seed: int, threads: int | None
) -> Fit:
    size = len(layout.free)
    limits.check("starts times parameters", (starts or 0) * size, limits.STORED_VALUES)
    if size > (available := degrees_of_freedom(layout)):
        raise TooManyParametersError(
            f"The model has {size} parameters, but the data have only {available:.0f} degrees of "
            "freedom. Simplify it, add tests or populations, or use `sample` with informative "
            "priors."
        )
    objective = Objective(penalty, barrier=0.01)
    with progress("Fitting", threads) as bar:
        optima = search(layout, objective, np.random.default_rng(seed), bar, starts=starts)
        while True:
            finer = replace(objective, precision=2 * objective.precision)
            loglik = loglik_at(layout, optima.points[0], finer)
            error = (
                abs(loglik - loglik_at(layout, optima.points[0], objective))
                if layout.assembly.effects
                else 0
            )
            if error < _QUADRATURE_TOLERANCE or objective.precision > 50:
                return Fit(data, seed, layout, loglik, objective, optima, error)
            objective = finer
            refined = climb(layout, objective, optima.points[:1], bar)
            optima = replace(refined, hits=optima.hits[:1]) + optima[1:]
