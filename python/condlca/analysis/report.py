"""An analysis as documents: a brief one for the screen, and the full report."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from condlca import __version__
from condlca.analysis.verdict import Verdict
from condlca.display.document import Document, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def brief(verdict: Verdict) -> Document:
    dependent, independent = verdict.dependent.summary(), verdict.independent.summary()
    chosen = "independent" if verdict.recommended is verdict.independent else "dependent"
    intervals = verdict.recommended.summary()[["lower", "upper"]]
    columns = {
        "independent": independent["estimate"],
        "dependent": dependent["estimate"],
        "shift": verdict.shifts["estimate"],
    }
    estimates = pd.DataFrame(columns, index=dependent.index).join(intervals)
    notes = (
        f"Posterior means, the shift from assuming independence, and the {chosen} model's 95% interval.",
        f"Dependent model: {verdict.dependent.model}. Priors: {verdict.dependent.describe_priors()}. Seed {verdict.dependent.seed}.",
    )
    sections = (
        Section("Estimates", notes, estimates),
        Section(
            "Models", ("Maximum likelihood; lower BIC is better.",), _models(verdict.comparison)
        ),
    )
    return Document(
        "Accuracy without a gold standard",
        verdict.dependent.data.describe(),
        verdict.recommended.problems,
        verdict.sentences,
        sections,
    )


def full(verdict: Verdict) -> Document:
    document, posterior = brief(verdict), verdict.recommended
    estimates, models = document.sections
    sections = (
        replace(estimates, figure=accuracy_figure(verdict)),
        Section("Dependence", figure=verdict.dependent.plot("dependence")),
        models,
        Section(
            "Residual correlations under independence", figure=verdict.independent.plot("residuals")
        ),
        Section("Observed and expected counts", figure=posterior.plot("expected")),
        Section("Prior and posterior", figure=posterior.plot("priors")),
        Section("Chains", figure=posterior.plot("traces")),
        Section("Methods", (methods(verdict),)),
    )
    return replace(document, sections=sections)


def accuracy_figure(verdict: Verdict) -> "Figure":
    from condlca.display import plots

    summaries = {
        "independent": verdict.independent.summary(),
        "dependent": verdict.dependent.summary(),
    }
    return plots.accuracy(summaries, verdict.dependent.data.generating)


def methods(verdict: Verdict) -> str:
    posterior = verdict.recommended
    return (
        f"We estimated accuracy without a gold standard by a Bayesian latent class model ({posterior.model}), "
        f"using condlca {__version__}. Priors were {posterior.describe_priors()}. We ran "
        f"{posterior.describe_sampling()}. We report posterior means and equal-tailed 95% intervals."
    )


def _models(comparison: pd.DataFrame) -> pd.DataFrame:
    columns = ["loglik", "n_params", "bic", *["note"] * bool(comparison["note"].any())]
    return comparison[columns]
