"""What a joint fit and a choice of classes have to say."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from condlca import __version__
from condlca.display.document import Document, Section

if TYPE_CHECKING:
    from condlca.joint.result import Fit
    from condlca.joint.selection import Selection

_MOST_BIOMARKERS = 100
_ERRORS = {
    "laplace": "the observed information",
    "mcem": "the observed information",
    "composite": "the Godambe information, with the score's variance from simulated data",
}


def document(fit: "Fit", table: "Selection | None" = None, *, report: bool = False) -> Document:
    """A report adds the figures, the biomarkers and a paragraph on methods."""
    error = f"Monte Carlo se {fit.loglik_se:.2g}" if np.isfinite(fit.loglik_se) else "unreliable"
    measures = (
        f"By {fit.account}. Log-likelihood {fit.loglik:.2f} ({error}), {fit.n_params} parameters, "
        f"AIC {fit.aic:.2f}, BIC {fit.bic:.2f}."
    )
    notes = (
        () if (fit.data.concentrations == 0).any() else ("With no non-detects, eta is left out.",)
    )
    sections = [Section("Estimates", (measures, *notes), fit.summary())]
    if table is not None:
        sections.append(choice(table, report=report))
    if report:
        sections += [
            Section("The classes", figure=fit.plot()),
            _biomarkers(fit.biomarkers()),
            Section("Methods", (_methods(fit, table),)),
        ]
    return Document(
        "Joint model of a disease and its biomarkers",
        fit.data.describe(),
        (*(() if table is None else table.problems), *fit.problems),
        (_verdict(fit),),
        tuple(sections),
    )


def as_dict(fit: "Fit", table: "Selection | None") -> dict[str, Any]:
    """What the command line prints as JSON."""
    problems = (*(() if table is None else table.problems), *fit.problems)
    numbers = ("method", "seed", "loglik", "loglik_se", "n_params", "aic", "bic")
    return {
        "n": fit.data.n,
        "read": fit.data.describe(),
        "problems": [asdict(problem) for problem in problems],
        "classes": fit.model.classes,
        **{name: getattr(fit, name) for name in numbers},
        "odds_ratio": fit.odds_ratio().to_dict(),
        "summary": fit.summary().to_dict("index"),
        "biomarkers": fit.biomarkers().to_dict("index"),
        "selection": None if table is None else table.to_dict("index"),
    }


def choice(table: "Selection", *, report: bool = False) -> Section:
    text = f"BIC is lowest at K = {table.best}, and AIC at K = {table['aic'].idxmin()}."
    if not np.isfinite(table["loglik_se"]).all():
        text += " Rows with an infinite loglik_se are unreliable, and so may be this choice."
    figure = table.plot() if report else None
    return Section("The number of classes", (text,), pd.DataFrame(table), figure)


def _verdict(fit: "Fit") -> str:
    if fit.model.classes == 1:
        return "With one class, the model has no link between the biomarkers and the outcome."
    ratio, lower, upper = fit.odds_ratio()
    interval = f"95% interval {lower:.3g} to {upper:.3g}" if np.isfinite(lower) else "no interval"
    adjusted = "" if not fit.parameters.gamma else f", adjusted for {fit.model.outcome.strip('~ ')}"
    return (
        f"The odds of {fit.data.outcome_name} in the highest of {fit.model.classes} classes are "
        f"{ratio:.3g} times those in the lowest ({interval}){adjusted}."
    )


def _biomarkers(lines: pd.DataFrame) -> Section:
    text = "Each one's mean log concentration in class 0, and its rise per class."
    if "slope" in lines:
        lines = lines.loc[lines["slope"].abs().sort_values(ascending=False).index]
    if len(lines) > _MOST_BIOMARKERS:
        text += f" The first {_MOST_BIOMARKERS} of {len(lines):,} are shown, the steepest first."
    return Section("Biomarkers", (text,), lines.head(_MOST_BIOMARKERS))


def _methods(fit: "Fit", table: "Selection | None") -> str:
    model = fit.model
    formulas = {
        "the outcome": model.outcome,
        "levels": model.biomarkers,
        "detection": model.detection,
    }
    covariates = "".join(
        f" Covariates of {part}: {terms}."
        for part, formula in formulas.items()
        if (terms := formula.strip("~ ")) != "1"
    )
    chosen = "" if table is None else f", chosen by BIC from {', '.join(map(str, table.index))}"
    return (
        "We fitted the joint latent class model of Zhang, Chen and Albert (2012) with "
        f"K = {model.classes} ordered classes{chosen}. The log odds of the outcome and each "
        "biomarker's mean log concentration were linear in the class, with a random intercept and "
        "slope for each biomarker. The log odds of detection were linear in that mean"
        f"{'' if fit.data.limits is None else ' less the log detection limit'}, and the residual "
        f"variance {'was constant' if model.variance == 'constant' else 'followed the mean'}."
        f"{covariates} Estimation was by {fit.account}, lightly penalised away from the "
        f"parameters' bounds, with standard errors from {_ERRORS[fit.method]}. The likelihood was "
        f"evaluated by importance sampling (condlca {__version__}, seed {fit.seed})."
    )
