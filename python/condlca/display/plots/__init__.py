"""Figures for a paper. Each function returns a matplotlib figure that pyplot knows nothing of."""

from condlca.display.plots.checks import expected, residuals
from condlca.display.plots.draws import prior_posterior, traces
from condlca.display.plots.estimates import accuracy, intervals

__all__ = ["accuracy", "expected", "intervals", "prior_posterior", "residuals", "traces"]
