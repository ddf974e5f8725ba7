"""Whether a model fails to reproduce its data."""

from statistics import NormalDist

import numpy as np

from condlca.arrays import Floats
from condlca.errors import Problem
from condlca.estimation.pairs import residual_correlations
from condlca.model.layout import Layout
from condlca.model.patterns import MISSING

POOR_FIT = 0.025


def poor_fit(layout: Layout, points: Floats, p_value: float) -> list[Problem]:
    """By the table's p-value, and by pairs of tests, which keep their power in a sparse table."""
    incomplete = (layout.patterns.results == MISSING).any()
    if p_value >= (POOR_FIT if incomplete else 0.3):
        return []
    pairs = residual_correlations(layout, points, 60)
    scores = (pairs["residual"] / (pairs["upper"] - pairs["residual"]) * 1.96).to_numpy()
    outlying = len(pairs) > 0 and np.abs(scores).max() > -NormalDist().inv_cdf(0.001 / len(pairs))
    if not (p_value < POOR_FIT or outlying):
        return []
    evidence = f" (p = {p_value:.3f})" if p_value < POOR_FIT else ""
    cause, table = "", "expected counts (in the report, or from .expected() in Python)"
    if len(pairs) and scores.max() > 1.96:
        cause = " {} and {} agree more than it allows.".format(*pairs.index[scores.argmax()])
        table = "residual correlations (in the report, or from .residuals() in Python)"
    message = (
        f"The model does not reproduce the observed counts{evidence}.{cause} Look at the {table}, "
        "and try more dependence or another class."
    )
    return [Problem("poor_fit", message)]
