"""The rules by which an analysis is judged, and the sentences that state the judgement."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from condlca.analysis.candidates import INDEPENDENCE, ONE_CLASS, THREE_CLASSES
from condlca.data.cells import listing
from condlca.estimation.checks import correlations_within_classes
from condlca.estimation.posterior import Posterior

NEGLIGIBLE_SHIFT = 0.02  # of either end of any accuracy's interval
NOTABLE_CORRELATION = 0.07  # between two tests' results within a class
_RIVALS = {
    ONE_CLASS: "One class with a random effect fits better still ({}): the tests may grade one "
    "continuous trait, and a split into diseased and healthy is then a convention.",
    THREE_CLASSES: "Three classes fit better still ({}): there may be a third kind of subject, "
    "such as mild disease, whom two classes describe badly.",
}


@dataclass(frozen=True, eq=False)
class Verdict:
    independent: Posterior
    dependent: Posterior
    comparison: pd.DataFrame

    @cached_property
    def shifts(self) -> pd.DataFrame:
        """Prevalence and accuracies: the independent model's summary less the dependent one's."""
        rows = np.array(self.independent._layout.names)[self.independent._layout.is_probability]
        return self.independent.summary().loc[rows] - self.dependent.summary().loc[rows]

    @cached_property
    def answer(self) -> Literal["yes", "no", "cannot tell"]:
        """BIC misses real dependence in small studies, so it never alone says no."""
        if self._best_dependent_bic < self._bic(INDEPENDENCE):
            return "yes"
        widened = max(self.shifts["lower"].max(), -self.shifts["upper"].min())
        unmoved = (
            self.shifts["estimate"].abs()
            <= 0.5 * self.independent.summary()["sd"][self.shifts.index]
        ).all()
        return (
            "no" if self._identified and widened < NEGLIGIBLE_SHIFT and unmoved else "cannot tell"
        )

    @property
    def recommended(self) -> Posterior:
        return self.independent if self.answer == "no" else self.dependent

    @cached_property
    def dependent_tests(self) -> tuple[str, ...]:
        """Those in a pair whose correlation within a class is sure of its sign, and not trifling."""
        if self.answer != "yes":
            return ()
        first, second, correlations = correlations_within_classes(
            self.dependent._layout, self.dependent._points
        )
        lower, median, upper = np.quantile(correlations, [0.025, 0.5, 0.975], axis=0)
        supported = (
            ((lower > 1e-3) | (upper < -1e-3)) & (np.abs(median) > NOTABLE_CORRELATION)
        ).any(axis=1)
        return tuple(
            self.dependent.data.tests[j] for j in np.union1d(first[supported], second[supported])
        )

    @cached_property
    def sentences(self) -> tuple[str, ...]:
        use = "independent" if self.answer == "no" else "dependent"
        return (
            self._say_whether(),
            f"{self._say_how_far()} Report the estimates of the {use} model.",
            *self._say_rivals(),
        )

    @property
    def _identified(self) -> bool:
        return not self.dependent._unidentified.any()

    def _bic(self, name: str) -> float:
        return float(self.comparison["bic"].get(name, np.nan))

    @property
    def _best_dependent_bic(self) -> float:
        return float(self.comparison["bic"].drop([INDEPENDENCE, *_RIVALS], errors="ignore").min())

    def _say_whether(self) -> str:
        bics = f"BIC is {self._best_dependent_bic:.1f} with dependence and {self._bic(INDEPENDENCE):.1f} without"
        if self.answer == "yes":
            which = "the data do not show which of them"
            if self.dependent_tests:
                which = f"{listing(self.dependent_tests, 40)} err together"
            return f"The tests are dependent: {which}. {bics}."
        if self.answer == "no":
            return f"The tests are not dependent to any degree that matters. {bics}, and allowing for it widens no interval by as much as {NEGLIGIBLE_SHIFT}."
        if self._identified:
            return f"These data cannot tell whether the tests are dependent. {bics}, but the study does not rule out dependence that would change the accuracies."
        return (
            "These data cannot tell whether the tests are dependent: this design cannot identify the "
            "dependent model, however many subjects it has. Its estimates show what plausible "
            "dependence, as its prior describes it, would do."
        )

    def _say_how_far(self) -> str:
        shift = self.shifts["estimate"]
        ranked = shift[shift.abs().sort_values(ascending=False, kind="stable").index]
        notable = ranked[ranked.abs() >= 0.01][:6]
        if notable.empty:
            return "Ignoring dependence moves no estimate by as much as 0.01."
        parts = [
            f"{verb} {', '.join(f'{name} by {abs(amount):.3f}' for name, amount in some.items())}"
            for verb, some in (
                ("overstates", notable[notable > 0]),
                ("understates", notable[notable < 0]),
            )
            if len(some)
        ]
        return f"{'Ignoring it' if self.answer == 'yes' else 'Against the dependent model, independence'} {', and '.join(parts)}."

    def _say_rivals(self) -> list[str]:
        best = np.fmin(self._best_dependent_bic, self._bic(INDEPENDENCE))
        better = sorted((self._bic(name), name) for name in _RIVALS if self._bic(name) < best)
        return [_RIVALS[name].format(f"BIC {bic:.1f}") for bic, name in better[:1]]
