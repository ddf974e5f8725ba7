"""Results that a model's Fixed values rule out."""

import numpy as np
from numpy.typing import NDArray

from condlca.data.cells import listing
from condlca.errors import InputError
from condlca.model.layout import Layout
from condlca.model.patterns import MISSING
from condlca.model.priors import Fixed


def impossible_patterns(layout: Layout) -> NDArray[np.bool_]:
    """Those that Fixed values rule out in every class."""
    patterns, assembly = layout.patterns, layout.assembly
    possible = (patterns.truth[:, None] == MISSING) | (
        patterns.truth[:, None] == np.arange(assembly.classes)
    )
    for k, (_, role, _, prior) in enumerate(assembly.parameters):
        if not isinstance(prior, Fixed) or prior.value not in (0, 1):
            continue
        if role == "share":
            possible[patterns.population == k - layout.first_share, 1 - int(prior.value)] = False
        elif role == "rate":
            test, population, _ = assembly.columns[k % len(assembly.columns)]
            here = True if population is None else patterns.population == population
            possible[
                (patterns.results[:, test] == 1 - prior.value) & here, k // len(assembly.columns)
            ] = False
    return ~possible.any(axis=1)


def refuse_impossible_patterns(layout: Layout) -> None:
    if (impossible := impossible_patterns(layout)).any():
        results = zip(
            layout.assembly.tests, layout.patterns.results[impossible.argmax()], strict=True
        )
        shown = listing([f"{test} = {x}" for test, x in results if x != MISSING]) or "a true status"
        raise InputError(f"The Fixed values rule out results that occur in the data: {shown}.")
