"""The scales on which intervals are made, so that each stays within its measure's range."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from condlca.arrays import Floats


@dataclass(frozen=True, eq=False)
class Scale:
    """Maps each measure's range onto the whole line."""

    kinds: NDArray[np.str_]  # "logit", "signed", "log" or "plain"

    def forward(self, x: Floats) -> Floats:
        return self._choose(np.log(x / (1 - x)), 2 * np.arctanh(x), np.log(x), x)

    def slope(self, x: Floats) -> Floats:
        return self._choose(1 / (x * (1 - x)), 2 / (1 - x**2), 1 / x, np.ones_like(x))

    def back(self, t: Floats) -> Floats:
        return self._choose(1 / (1 + np.exp(-t)), np.tanh(t / 2), np.exp(t), t)

    def _choose(self, logit: Floats, signed: Floats, log: Floats, plain: Floats) -> Floats:
        kinds = [self.kinds == kind for kind in ("logit", "signed", "log")]
        return np.select(kinds, [logit, signed, log], plain)
