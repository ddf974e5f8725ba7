"""A posterior in ArviZ's containers."""

from typing import Any

import numpy as np

from condlca.errors import InputError
from condlca.estimation.chains import Chains
from condlca.model.layout import Layout
from condlca.progress import runner

_MOST_LOG_LIKELIHOODS = 10_000_000


def to_arviz(layout: Layout, chains: Chains) -> Any:
    """A variable per row of the summary. A small study also gets each subject's log-likelihood."""
    try:
        import arviz
    except ImportError:
        raise InputError('to_arviz needs ArviZ: install condlca with its "arviz" extra.') from None

    shape = (chains.count, chains.length)
    groups = {
        "posterior": {
            name: draws.reshape(shape).copy()
            for name, draws in zip(layout.names, chains.quantities.T, strict=True)
        }
    }
    if layout.subjects * len(chains.points) <= _MOST_LOG_LIKELIHOODS:
        logs = layout.density().log_probabilities(chains.points, runner())
        groups["log_likelihood"] = {
            "results": np.repeat(logs, layout.patterns.counts.astype(int), axis=1).reshape(
                *shape, -1
            )
        }
    return (
        arviz.from_dict(**groups) if arviz.__version__.startswith("0.") else arviz.from_dict(groups)
    )
