"""Are the tests dependent, which of them, and what does ignoring it cost?"""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from condlca import limits
from condlca.analysis import report
from condlca.analysis.candidates import comparison_table, supported_model, without_dependence
from condlca.analysis.verdict import Verdict
from condlca.data import Data
from condlca.display.displayed import Displayed
from condlca.display.document import Document
from condlca.display.report import save_report
from condlca.errors import InputError, Problem
from condlca.estimation.posterior import Posterior, sample
from condlca.model.model import INDEPENDENT, Model, data_for
from condlca.model.priors import Priors
from condlca.native import resolve_seed


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Displayed):
    """Posteriors without and with dependence, and what the two say together."""

    independent: Posterior
    dependent: Posterior
    _comparison: pd.DataFrame

    @property
    def data(self) -> Data:
        return self.dependent.data

    @property
    def comparison(self) -> pd.DataFrame:
        """Maximum-likelihood fits of the models and two rival explanations. Low BIC is good."""
        return self._comparison.copy()

    @property
    def dependent_tests(self) -> list[str]:
        """The tests that the evidence shows to err together."""
        return list(self._verdict.dependent_tests)

    @property
    def recommended(self) -> Posterior:
        """The dependent posterior, unless the data rule out dependence large enough to matter."""
        return self._verdict.recommended

    @property
    def verdict(self) -> str:
        return " ".join(self._verdict.sentences)

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Those of the recommended posterior."""
        return self.recommended.problems

    def summary(self) -> pd.DataFrame:
        """That of the recommended posterior."""
        return self.recommended.summary()

    def plot(self) -> Any:
        """The accuracies under the two models, side by side."""
        return report.accuracy_figure(self._verdict)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the report, one self-contained HTML page."""
        save_report(report.full(self._verdict), path)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. Numbers that do not exist are None."""
        return {
            "n": self.data.n,
            "tests": list(self.data.tests),
            "read": self.data.describe(),
            "seed": self.dependent.seed,
            "verdict": self.verdict,
            "problems": [vars(problem).copy() for problem in self.problems],
            "dependent_tests": self.dependent_tests,
            "recommended": "dependent" if self.recommended is self.dependent else "independent",
            "comparison": _rows(self._comparison),
            "independent": _rows(self.independent.summary()),
            "dependent": _rows(self.dependent.summary()),
        }

    @cached_property
    def _verdict(self) -> Verdict:
        return Verdict(self.independent, self.dependent, self._comparison)

    def _document(self) -> Document:
        return report.brief(self._verdict)


def _rows(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return table.astype(object).replace({np.nan: None}).to_dict("index")


def analyze(
    data: object,
    model: Model | None = None,
    *,
    priors: Priors | None = None,
    seed: int | None = None,
) -> Analysis:
    """Estimate the accuracies under independence and under dependence, and judge between them.

    The dependence is that of `model`. If it has none, it is the richest random effect that the
    study's design identifies; failing that a shared loading, which then rests on its prior.
    """
    model = INDEPENDENT if model is None else model
    loaded, seed = data_for(data, model), resolve_seed(seed)
    if model.classes != 2:
        raise InputError(
            f"analyze needs a model with two classes, not {model.classes}. Use `fit` or `sample`."
        )
    if len(loaded.tests) < 2:
        raise InputError(
            f"analyze needs at least two tests, but there is only {loaded.tests[0]!r}."
        )
    limits.check("tests to analyze", len(loaded.tests), limits.PAIRED_TESTS)
    if not model.dependence:
        model = supported_model(loaded, model, priors)
    dependent = sample(loaded, model, priors=priors, seed=seed)
    independent = sample(loaded, without_dependence(model), priors=priors, seed=seed)
    return Analysis(independent, dependent, comparison_table(loaded, model, seed))
