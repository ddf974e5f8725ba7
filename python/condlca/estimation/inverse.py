"""Inverting an information matrix that may be large, or singular."""

import numpy as np
from numpy.typing import NDArray

from condlca.arrays import Flags, Floats

FLAT = 1e-3  # a curvature that leaves a coordinate's sd above 30
_BLOCK = 256


def blocks(count: int) -> list[NDArray[np.intp]]:
    """The positions below `count`, in runs whose matrices are small."""
    return [np.arange(first, min(first + _BLOCK, count)) for first in range(0, count, _BLOCK)]


def inverse_root(information: Floats, held: Flags) -> tuple[Floats, Floats]:
    """A root of the inverse, and the flat directions, with the `held` coordinates fixed.

    Block by block and in place, so that thousands of parameters fit in memory and Ctrl-C is heard.
    """
    root, flat = np.nan_to_num(information, copy=False), []
    root[held], root[:, held] = 0, 0
    for first in range(0, len(root), _BLOCK):
        block = slice(first, first + _BLOCK)
        free, earlier = ~held[block], root[:first, :first]
        root[:, block][np.abs(root[:, block]) < 1e-14] = 0  # subnormal products are very slow
        explained = earlier.T @ root[:first, block]
        rest = root[block, block] - explained.T @ explained
        curvatures, axes = np.linalg.eigh(rest[np.ix_(free, free)])
        directions = np.zeros((len(root), len(curvatures)))
        directions[block][free] = axes
        directions[:first] = earlier @ (explained[:, free] @ -axes)
        curved = curvatures > FLAT
        root[:, block] = 0
        root[:, first : first + curved.sum()] = directions[:, curved] / np.sqrt(curvatures[curved])
        flat.append(directions[:, ~curved])
    return root, np.hstack(flat)
