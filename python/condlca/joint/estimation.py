"""Fitting the joint model."""

from typing import Any

import numpy as np

from condlca.joint.encoding import Encoding
from condlca.joint.estimators import estimate, margins_for
from condlca.joint.loading import as_data
from condlca.joint.model import Model, as_model
from condlca.joint.result import Fit
from condlca.native import resolve_seed
from condlca.progress import progress


def fit(
    data: Any,
    model: Model | None = None,
    *,
    method: str = "laplace",
    margins: str = "subject_pairs",
    seed: int | None = None,
    threads: int | None = None,
) -> Fit:
    """Estimate the joint model, with standard errors and a simulated log-likelihood.

    method: "laplace" (maximum likelihood, the effects integrated out by Laplace's method), "mcem"
        (Monte Carlo EM) or "composite".
    margins: for "composite", as in `composite_loglik`.
    """
    model, seed = as_model(model), resolve_seed(seed)
    pairing = margins_for(method, margins)
    encoding = Encoding.of(as_data(data, model.columns()), model)
    with progress("Fitting the joint model", threads) as bar:
        found = estimate(encoding, method, pairing, np.random.default_rng(seed), bar)
    return Fit(encoding, found, method, pairing, seed)
