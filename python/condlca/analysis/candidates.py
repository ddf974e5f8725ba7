"""The models that an analysis sets beside each other."""

from dataclasses import replace

import pandas as pd

from condlca.data import Data
from condlca.estimation.compare import compare
from condlca.estimation.identification import unidentified
from condlca.model.dependence.effects import RandomEffect
from condlca.model.layout import Layout
from condlca.model.model import Model
from condlca.model.priors import Priors

INDEPENDENCE, STATED = "independent", "stated model"
THREE_CLASSES, ONE_CLASS = "three classes", "one class, random effect"
SHARED = RandomEffect(loadings="shared")
_EFFECTS = {"shared loading": SHARED, "loading per test": RandomEffect()}


def without_dependence(model: Model) -> Model:
    return replace(model, dependence=())


def supported_model(data: Data, base: Model, priors: Priors | None) -> Model:
    """A loading per test if the design identifies it, and otherwise one for all."""
    shared, per_test = (replace(base, dependence=[effect]) for effect in _EFFECTS.values())
    wants_each = isinstance(priors, Priors) and isinstance(priors.loading, dict)
    if wants_each or not unidentified(Layout.of(data, per_test, priors)).any():
        return per_test
    return shared


def comparison_table(data: Data, model: Model, seed: int) -> pd.DataFrame:
    """Fits of independence, of each dependent model, and of the two rival explanations."""
    base = without_dependence(model)
    models = {INDEPENDENCE: base} | {
        name: replace(base, dependence=[effect]) for name, effect in _EFFECTS.items()
    }
    if model not in models.values():
        models[STATED] = model
    if data.truth is not None and (data.truth >= 0).any():  # two classes are then a fact
        return compare(data, models, seed=seed)

    models[THREE_CLASSES] = replace(base, classes=3)
    graded = {
        f"{ONE_CLASS} {name}": Model(1, [effect], varying=base.varying)
        for name, effect in _EFFECTS.items()
    }
    table = compare(data, models | graded, seed=seed)
    best = table.loc[list(graded), "bic"].fillna(float("inf")).idxmin()
    if len(data.populations) > 1 or base.covariates():
        ignored = "ignores covariates" if base.covariates() else "ignores populations"
        table.loc[best, "note"] = table.loc[best, "note"] or ignored
    return table.loc[[*models, best]].rename({best: ONE_CLASS})
