"""Work that grows with the draws uses only as many as it can afford."""

import numpy as np

from condlca.arrays import Floats
from condlca.model.layout import Layout


def thinned(points: Floats, cost: float, most: int = 1000, budget: float = 3e5) -> Floats:
    """Evenly spaced draws, as many as the budget allows at about `cost` microseconds each."""
    count = int(np.clip(budget / cost, min(30, most), most))
    return (
        points
        if len(points) <= count
        else points[np.linspace(0, len(points) - 1, count).astype(int)]
    )


def cost_of_cells(layout: Layout, cells: int) -> float:
    """Of one draw's probabilities of these cells in every class."""
    return layout.work * (1 + layout.model.classes * cells / (len(layout.patterns) + 20))
