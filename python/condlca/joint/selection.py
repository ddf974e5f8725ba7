"""Choosing the number of classes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from condlca import limits
from condlca.display.displayed import Displayed
from condlca.display.document import Document
from condlca.display.report import save_report
from condlca.errors import InputError, Problem
from condlca.joint import showing
from condlca.joint.data import Data
from condlca.joint.encoding import Encoding
from condlca.joint.estimation import fit
from condlca.joint.estimators import estimate, margins_for
from condlca.joint.likelihood import MARGINS, PROPOSALS
from condlca.joint.loading import as_data
from condlca.joint.model import Model, as_model
from condlca.joint.result import Fit, information_criteria
from condlca.joint.weights import PRIOR_DRAWS, from_prior
from condlca.native import next_seed, resolve_seed
from condlca.options import choice, whole_number
from condlca.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class _Request:
    data: Data
    model: Model
    method: str
    margins: str
    seed: int


class Selection(Displayed, pd.DataFrame):  # type: ignore[misc]
    """A DataFrame indexed by the number of classes, which also knows its `problems`."""

    _metadata = ["_request", "problems"]  # noqa: RUF012
    _request: _Request
    problems: tuple[Problem, ...]

    @property
    def best(self) -> int:
        """The number of classes with the lowest BIC."""
        return int(self["bic"].idxmin())

    def fit(self, classes: int | None = None, *, threads: int | None = None) -> Fit:
        """The whole fit behind a row, by default the best."""
        asked = self._request
        model = replace(asked.model, classes=self.best if classes is None else classes)
        method, margins, seed = asked.method, asked.margins, asked.seed
        return fit(asked.data, model, method=method, margins=margins, seed=seed, threads=threads)

    def plot(self) -> "Figure":
        """AIC and BIC by the number of classes."""
        from condlca.joint.plots import plot_criteria

        return plot_criteria(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained HTML report on this table and its best fit."""
        save_report(showing.document(self.fit(), self, report=True), path)

    def __str__(self) -> str:
        return repr(self)

    def _document(self) -> Document:
        title, read = "Joint model: the number of classes", self._request.data.describe()
        return Document(title, read, self.problems, sections=(showing.choice(self),))


def select(
    data: Any,
    model: Model | None = None,
    *,
    classes: Iterable[int] = range(1, 6),
    method: str = "laplace",
    margins: str = MARGINS[0],
    proposal: str = "laplace",
    seed: int | None = None,
    threads: int | None = None,
) -> Selection:
    """Fit each number of classes, and compare them by AIC and BIC from the simulated likelihood.

    The columns are loglik, loglik_se, n_params, aic and bic. `model.classes` is not used.
    """
    model, seed = as_model(model), resolve_seed(seed)
    pairing = margins_for(method, margins)
    choice("proposal", proposal, PROPOSALS)
    data = as_data(data, model.columns())
    encodings = {
        count: Encoding.of(data, replace(model, classes=count)) for count in _counts(classes)
    }
    rows, problems = {}, []
    with progress("Choosing the number of classes", threads) as bar:
        for count, encoding in encodings.items():
            rng = np.random.default_rng(seed)
            found = estimate(encoding, method, pairing, rng, bar, errors=False)
            loglik, size = found.sample.loglik, len(encoding.free)
            if proposal == "prior":
                loglik = from_prior(encoding.study(), found.point, PRIOR_DRAWS, next_seed(rng), bar)
            criteria = information_criteria(loglik.value, size, data.n)
            rows[count] = (loglik.value, loglik.se, size, *criteria)
            doubts = [problem.message for problem in loglik.problems]
            if not found.converged:
                doubts.append("The fit stopped short of an optimum, so its criteria are too high.")
            problems += [Problem("not_converged", f"K = {count}: {doubt}") for doubt in doubts]
    columns = ["loglik", "loglik_se", "n_params", "aic", "bic"]
    table = Selection(list(rows.values()), pd.Index(rows, name="classes"), columns)
    table._request = _Request(data, model, method, margins, seed)
    table.problems = (*problems, *_at_the_edge(table))
    return table


def _counts(classes: Any) -> list[int]:
    given = islice(classes, 100) if isinstance(classes, Iterable) else [classes]
    counts = sorted({whole_number("classes", count, 1, limits.JOINT_CLASSES) for count in given})
    if not counts:
        raise InputError("classes is empty: give numbers of classes, such as range(1, 6).")
    return counts


def _at_the_edge(table: Selection) -> list[Problem]:
    largest = table.index[-1]
    names = [name.upper() for name in ("aic", "bic") if table[name].idxmin() == largest]
    if not names or len(table) == 1:
        return []
    message = (
        f"By {' and '.join(names)} the best K is the largest tried, {largest}. Try more classes; "
        "if the fit keeps improving, the classes are steps along a continuum and not real groups."
    )
    return [Problem("boundary", message)]
