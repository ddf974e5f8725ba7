"""The rules by which an analysis is judged, and the sentences that state the judgement."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from condlca.analysis.candidates import INDEPENDENCE, ONE_CLASS, SHARED, STATED, THREE_CLASSES
from condlca.data.cells import listing
from condlca.estimation.pairs import correlations_within_classes
from condlca.estimation.posterior import Posterior

NEGLIGIBLE_WIDENING = 0.02  # at either end of an interval
NEGLIGIBLE_SHIFT = 0.005  # of an estimate; or half its sd, if that is more
NOTABLE_CORRELATION = 0.07  # between two tests' results within a class
NOTABLE_BIC = 2  # less is "not worth more than a bare mention" (Kass and Raftery 1995)
_SHIFT_WORTH_SAYING = 0.01
_MOST_SHIFTS_SAID = 8
_RIVALS = {
    ONE_CLASS: "One class with a random effect {}: the tests may grade one continuous trait, and "
    "a split into diseased and healthy is then a convention.",
    THREE_CLASSES: "A model with three classes {}: there may be a third kind of subject, such as "
    "mild disease, whom two classes describe badly.",
}


@dataclass(frozen=True, eq=False)
class Verdict:
    independent: Posterior
    dependent: Posterior
    comparison: pd.DataFrame

    @cached_property
    def shifts(self) -> pd.DataFrame:
        """Prevalence and accuracies: the independent model's summary less the dependent one's."""
        independent = self.independent.summary()[self.independent._layout.is_probability]
        return independent - self.dependent.summary().loc[independent.index]

    @cached_property
    def answer(self) -> Literal["yes", "no", "cannot tell"]:
        """BIC misses real dependence in small studies, so it never alone says no."""
        if self._shown_by_bic or self._shown_by_fit:
            return "yes"
        return "no" if self._ruled_out else "cannot tell"

    @property
    def recommended(self) -> Posterior:
        return self.independent if self.answer == "no" else self.dependent

    @property
    def dependent_tests(self) -> tuple[str, ...]:
        return self._correlated_tests if self.answer == "yes" else ()

    @cached_property
    def sentences(self) -> tuple[str, ...]:
        return (
            self._say_whether(),
            self._say_how_far(),
            self._say_what_to_report(),
            *self._say_rivals(),
        )

    @property
    def _shown_by_bic(self) -> bool:
        return self._dependent_bic < self._bic(INDEPENDENCE)

    @property
    def _shown_by_fit(self) -> bool:
        """Priors can reveal dependence in a design that is too small for maximum likelihood."""
        return bool(
            np.isnan(self._dependent_bic)
            and self.independent._poor_fit()
            and not self.dependent._poor_fit()
            and self._correlated_tests
        )

    @property
    def _ruled_out(self) -> bool:
        """Allowing for dependence changes nothing, in a model that could have found it."""
        # One loading for three or more tests cannot find dependence that only some of them share.
        too_plain = self.dependent.model.dependence == (SHARED,) and len(self._tests) > 2
        sd = self.independent.summary()["sd"][self.shifts.index]
        return bool(
            self._identified
            and not too_plain
            and self._widening.max() < NEGLIGIBLE_WIDENING
            and (self.shifts["estimate"].abs() <= np.maximum(sd / 2, NEGLIGIBLE_SHIFT)).all()
            and not self.independent._poor_fit()
            # In a small study it can be the prior, and not the data, that holds dependence down.
            and not self.dependent.problems
        )

    @cached_property
    def _correlated_tests(self) -> tuple[str, ...]:
        """Those in a pair whose correlation within a class is sure of its sign and not trifling."""
        first, second, correlations = correlations_within_classes(
            self.dependent._layout, self.dependent._points
        )
        lower, median, upper = np.quantile(correlations, [0.025, 0.5, 0.975], axis=0)
        sure = (lower > 1e-3) | (upper < -1e-3)
        pairs = (sure & (np.abs(median) > NOTABLE_CORRELATION)).any(axis=1)
        return tuple(self._tests[j] for j in np.union1d(first[pairs], second[pairs]))

    @property
    def _tests(self) -> tuple[str, ...]:
        return self.dependent.data.tests

    @property
    def _identified(self) -> bool:
        return not self.dependent._unidentified.any()

    @property
    def _widening(self) -> pd.Series:
        """How far the dependent model's intervals reach beyond the independent one's."""
        return np.maximum(self.shifts["lower"], -self.shifts["upper"])

    @property
    def _accuracies(self) -> pd.Index:
        layout = self.independent._layout
        return pd.Index(layout.names)[layout.roles == "rate"]

    def _bic(self, name: str) -> float:
        return float(self.comparison["bic"].get(name, np.nan))

    @property
    def _dependent_bics(self) -> pd.Series:
        return self.comparison["bic"].drop([INDEPENDENCE, *_RIVALS], errors="ignore")

    @property
    def _dependent_bic(self) -> float:
        """The lowest, or NaN if the design is too small to fit any."""
        return float(self._dependent_bics.min())

    def _say_whether(self) -> str:
        bics = (
            f" BIC is {self._dependent_bic:.1f} with dependence and "
            f"{self._bic(INDEPENDENCE):.1f} without."
        ) * bool(np.isfinite(self._dependent_bic))
        if self.answer == "yes":
            which = "the data do not show which of them"
            if self.dependent_tests:
                which = f"{listing(self.dependent_tests, 40)} err together"
            by_fit = " Given the priors, only the dependent model reproduces the counts."
            return f"The tests are dependent: {which}.{bics if self._shown_by_bic else by_fit}"
        if self.answer == "no":
            return (
                "The tests are not dependent to any degree that matters: allowing for dependence "
                f"widens no interval by as much as {NEGLIGIBLE_WIDENING}.{bics}"
            )
        if not self._identified:
            reason = "this design cannot identify the dependent model, with any number of subjects"
        elif self.independent._poor_fit():
            reason = "independence fits the counts poorly, but the cause may lie elsewhere"
        else:
            reason = "they neither show dependence nor rule out enough to change the accuracies"
        return f"These data cannot tell whether the tests are dependent: {reason}.{bics}"

    def _say_how_far(self) -> str:
        subject = "Ignoring dependence"
        if self.answer == "cannot tell":
            subject = "Set against the dependent model, independence"
        shift = self.shifts["estimate"]
        accuracies = _describe_shifts(shift[self._accuracies], _MOST_SHIFTS_SAID)
        said = [f"{subject} {accuracies or f'moves no accuracy by {_SHIFT_WORTH_SAYING} or more'}."]
        if prevalences := _describe_shifts(shift.drop(self._accuracies), 2):
            said.append(f"It {prevalences}.")
        widths = (self.shifts["lower"] - self.shifts["upper"])[self._accuracies]
        if widths.max() >= NEGLIGIBLE_WIDENING:
            name = widths.idxmax()
            narrow, wide = (
                "{:.2f}, {:.2f}".format(*each.summary().loc[name, ["lower", "upper"]])
                for each in (self.independent, self.dependent)
            )
            said.append(f"The interval of {name} shrinks from ({wide}) to ({narrow}).")
        return " ".join(said)

    def _say_what_to_report(self) -> str:
        if self.answer == "no":
            return "Report the estimates of the independent model."
        if self.answer == "yes" or self._identified:
            return "Report the estimates of the dependent model."
        said = (
            "Report the dependent model, whose intervals allow for plausible dependence, with the "
            "independent one beside it. Only knowledge of how the tests work can justify "
            "independence."
        )
        if (self.independent._unidentified & self.independent._layout.is_probability).any():
            said += " Even under independence the estimates rest on the priors."
        return said

    def _say_rivals(self) -> list[str]:
        if np.isnan(self._dependent_bic):  # too small a design to choose between explanations
            return []
        said, best = [], min(self._dependent_bic, self._bic(INDEPENDENCE))
        if self._shown_by_bic and self._dependent_bic < self._bic(STATED) - NOTABLE_BIC:
            said.append(
                f"A random effect over all the tests ({self._dependent_bics.idxmin()}) fits better "
                f"than the stated model (BIC {self._bic(STATED):.1f})."
            )
        # One class has no prevalence to vary by population or covariate. Saving those parameters
        # says nothing about a continuous trait, so it must win without that saving.
        layout = self.independent._layout
        saved = (len(layout.assembly.parameters) - layout.first_share - 1) * np.log(layout.subjects)
        charged = {name: self._bic(name) + saved * (name == ONE_CLASS) for name in _RIVALS}
        better = sorted((bic, name) for name, bic in charged.items() if bic < best - NOTABLE_BIC)
        wins = "fits better still (BIC {:.1f})"
        if self.answer != "yes":
            wins = "has a lower BIC than either ({:.1f})"
        return said + [_RIVALS[name].format(wins.format(self._bic(name))) for _, name in better[:1]]


def _describe_shifts(shift: pd.Series, most: int) -> str:
    """The largest, as in "overstates se[A] by 0.038, and understates se[B] by 0.029"."""
    ranked = shift.sort_values(key=np.abs, ascending=False, kind="stable")
    notable = ranked[ranked.abs() >= _SHIFT_WORTH_SAYING]
    said = notable.iloc[:most]
    parts = [
        f"{verb} {', '.join(f'{name} by {abs(amount):.3f}' for name, amount in some.items())}"
        for verb, some in (("overstates", said[said > 0]), ("understates", said[said < 0]))
        if len(some)
    ]
    rest = f" (the largest {most} of {len(notable)} shifts)"
    return ", and ".join(parts) + rest * (len(notable) > most)
