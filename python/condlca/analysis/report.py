"""An analysis as documents: a brief one for the screen, and the full report."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from condlca import __version__
from condlca.analysis.candidates import INDEPENDENCE
from condlca.analysis.verdict import Verdict
from condlca.data.cells import listing
from condlca.display.document import Document, Section
from condlca.estimation.posterior import Posterior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INTERVAL = ["estimate", "lower", "upper"]
_MOST_PREDICTIVE_ROWS = 60
_RATIOS = {"lr_positive": "LR+", "lr_negative": "LR-", "youden": "Youden's index"}
_PREDICTIVE = {"ppv": "positive", "npv": "negative"}


def brief(verdict: Verdict) -> Document:
    dependent = verdict.dependent
    settings = f"Priors: {dependent.describe_priors()}. Seed {dependent.seed}."
    return Document(
        "Accuracy without a gold standard",
        dependent.data.describe(),
        verdict.recommended.problems,
        verdict.sentences,
        (_estimates(verdict), _dependence(verdict), _models(verdict), Section(text=(settings,))),
    )


def full(verdict: Verdict) -> Document:
    sections = (
        replace(_estimates(verdict), figure=accuracy_figure(verdict)),
        *_derived_accuracy(verdict),
        replace(_dependence(verdict), figure=verdict.dependent.plot("dependence")),
        _models(verdict),
        *_checks(verdict),
        *_other_priors(verdict.recommended),
        Section("Methods", (methods(verdict),)),
    )
    return replace(brief(verdict), sections=sections)


def accuracy_figure(verdict: Verdict) -> "Figure":
    from condlca.display import plots

    return plots.accuracy(_summaries(verdict), verdict.dependent.data.generating)


def methods(verdict: Verdict) -> str:
    """A paragraph to paste into a paper."""
    dependent, data = verdict.dependent, verdict.dependent.data
    populations = f" in {len(data.populations)} populations" if len(data.populations) > 1 else ""
    sentences = [
        f"We estimated the sensitivity (se) and specificity (sp) of {len(data.tests)} tests from "
        f"{data.n:,} subjects{populations} by Bayesian latent class analysis, using condlca "
        f"{__version__}.",
        "We fitted a model in which the tests are independent given the true class, and one with "
        f"conditional dependence, which had {_parts(dependent)}.",
    ]
    if any(name.startswith("loading") for name in dependent.summary().index):
        sentences.append(
            "Random effects were standard normal and acted on the probit scale (Qu, Tan and Kutner "
            "1996), and accuracies are averaged over them."
        )
    if (data.results[data.counts > 0] < 0).any():
        sentences.append("Missing results were taken to be missing at random.")
    if data.truth is not None:
        verified = data.counts[data.truth >= 0].sum()
        sentences.append(f"The true class of {verified:,} verified subjects was taken as known.")
    sentences += [
        f"The priors were as follows: {dependent.describe_priors()}.",
        f"We report posterior means and equal-tailed 95% credible intervals under the "
        f"{_chosen(verdict)} model, from {verdict.recommended.describe_sampling()}.",
    ]
    if not np.isnan(p_value := verdict.recommended.p_value):
        sentences.append(f"Its posterior predictive p-value was {p_value:.2f}.")
    if problems := verdict.recommended.problems:
        kinds = listing(dict.fromkeys(problem.kind.replace("_", " ") for problem in problems))
        sentences.append(f"The checks flagged this result as: {kinds}.")
    return " ".join(sentences)


def _chosen(verdict: Verdict) -> str:
    return "independent" if verdict.recommended is verdict.independent else "dependent"


def _parts(posterior: Posterior) -> str:
    return " and ".join(str(posterior.model).split("; "))


def _summaries(verdict: Verdict) -> dict[str, pd.DataFrame]:
    return {"independent": verdict.independent.summary(), "dependent": verdict.dependent.summary()}


def _estimates(verdict: Verdict) -> Section:
    rows = verdict.independent.summary().index
    parts = {name: summary.loc[rows, _INTERVAL] for name, summary in _summaries(verdict).items()}
    shift = parts["independent"]["estimate"] - parts["dependent"]["estimate"]
    text = (
        "Posterior means and 95% intervals of prevalence, sensitivity (se) and specificity (sp). "
        "The shift is what assuming independence adds."
    )
    return Section("Estimates", (text,), pd.concat(parts | {"": shift.to_frame("shift")}, axis=1))


def _dependence(verdict: Verdict) -> Section:
    table = verdict.dependent.summary().drop(verdict.independent.summary().index)[_INTERVAL]
    text = f"The dependent model has {_parts(verdict.dependent)}."
    if table.index.str.startswith("loading").any():
        text += " Tests err together when both have a loading away from zero."
    return Section("Dependence", (text,), table)


def _models(verdict: Verdict) -> Section:
    table = verdict.comparison.dropna(subset="bic")
    if len(table) < 2 or INDEPENDENCE not in table.index:
        return Section("Models", ("This design is too small to compare models by likelihood.",))
    text = "By maximum likelihood, without the priors; a lower BIC is better."
    if len(refused := verdict.comparison.index.difference(table.index, sort=False)):
        text += f" Too many parameters for this design: {'; '.join(refused)}."
    columns = ["loglik", "n_params", "bic", *["note"] * bool(table["note"].any())]
    return Section("Models", (text,), table[columns])


def _derived_accuracy(verdict: Verdict) -> list[Section]:
    measures = verdict.recommended.accuracy()
    text = f"Posterior medians and 95% intervals under the {_chosen(verdict)} model."
    sections = [Section("Likelihood ratios", (text,), _by_test(measures, _RATIOS))]
    if len(predictive := _by_test(measures, _PREDICTIVE)) <= _MOST_PREDICTIVE_ROWS:
        text = "The chance that a result is right, at the prevalence in this study."
        sections.append(Section("Predictive values", (text,), predictive))
    return sections


def _by_test(measures: pd.DataFrame, headings: dict[str, str]) -> pd.DataFrame:
    """Rows such as ppv[A] as a row for each test and a column for each measure."""
    columns: dict[str, dict[str, str]] = {heading: {} for heading in headings.values()}
    for name, *values in measures[["median", "lower", "upper"]].itertuples():
        kind, _, test = name.removesuffix("]").partition("[")
        if kind in headings:
            decimals = 3 if values[0] <= 1 else 1 if values[0] >= 10 else 2
            median, lower, upper = (f"{value:z.{decimals}f}" for value in values)
            columns[headings[kind]][test] = f"{median} ({lower}, {upper})"
    return pd.DataFrame(columns)


def _other_priors(posterior: Posterior) -> list[Section]:
    """Each alternative is another run, so only where a problem sends the reader to them."""
    if not any(p.kind in ("prior_sensitive", "not_identified") for p in posterior.problems):
        return []
    text = (
        "The reported estimate and its interval, then the estimate under each alternative. "
        "It is sensitive if one of them falls outside the interval."
    )
    return [Section("Sensitivity to priors", (text,), posterior.sensitivity_to_priors())]


def _checks(verdict: Verdict) -> list[Section]:
    posterior, chosen = verdict.recommended, _chosen(verdict)
    checks: list[tuple[str, str, Posterior, str]] = [
        (
            "Residual correlations under independence",
            "Observed less expected correlation. Above zero, a pair agrees more often than "
            "independence allows.",
            verdict.independent,
            "residuals",
        ),
        (
            "Residual correlations under dependence",
            "What the dependent model leaves unexplained.",
            verdict.dependent,
            "residuals",
        ),
        (
            "Observed and expected counts",
            f"Under the {chosen} model. A pattern has a digit for each test, in the order of the "
            "estimates: 1 is positive, 0 negative and a dot missing.",
            posterior,
            "expected",
        ),
        (
            "Prior and posterior",
            f"Under the {chosen} model. Where the two are alike, the data say little.",
            posterior,
            "priors",
        ),
        ("Chains", f"{posterior.describe_sampling()}.", posterior, "traces"),
    ]
    return [
        Section(heading, (text,), figure=result.plot(kind))
        for heading, text, result, kind in checks
    ]
