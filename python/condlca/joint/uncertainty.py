"""The covariance of an estimate, and of functions of it."""

from collections.abc import Callable

import numpy as np

from condlca.arrays import Floats
from condlca.joint.encoding import ALPHA0, RHO, SIGMA0, SIGMA1, Encoding
from condlca.joint.native import core
from condlca.progress import Bar


def covariance_from(
    encoding: Encoding, information: Floats | None, variance: Floats | None = None
) -> Floats:
    """The inverse information, or Godambe's sandwich given the score's variance. A spread on its
    bound can spoil the curvature; the others' errors are then taken with it held still."""
    free = np.array(encoding.free)
    covariance = np.zeros((encoding.size, encoding.size))
    covariance[free, free] = np.nan
    if information is None or (variance is not None and variance.size == 0):
        return covariance
    for held in ((), (RHO,), (RHO, SIGMA1), (RHO, SIGMA1, SIGMA0)):
        kept = ~np.isin(free, held)
        block = information[np.ix_(kept, kept)]
        if not np.isfinite(block).all():
            continue
        try:
            root = np.linalg.inv(np.linalg.cholesky(block))
        except np.linalg.LinAlgError:
            continue
        inverse = root.T @ root
        if variance is not None:
            inverse = inverse @ variance[np.ix_(kept, kept)] @ inverse
        covariance[np.ix_(free[kept], free[kept])] = inverse
        break
    return covariance


def carried(function: Callable[[Floats], Floats], point: Floats, covariance: Floats) -> Floats:
    """The covariance of `function` by the delta method. Unknown variances stay NaN."""
    steps = 1e-6 * np.eye(len(point))
    slopes = (function(point + steps) - function(point - steps)) / 2e-6
    result = slopes.T @ np.nan_to_num(covariance) @ slopes
    unknown = np.flatnonzero((np.abs(slopes[np.isnan(covariance.diagonal())]) > 1e-6).any(axis=0))
    result[unknown, unknown] = np.nan
    return result


def likelihood_covariance(
    encoding: Encoding, study: core.Study, state: core.State, louis: Floats | None, bar: Bar
) -> Floats:
    """From Louis's information if Monte Carlo EM gave one, and otherwise from Laplace's. Where
    nearly all information is missing, Monte Carlo error swamps Louis's, and it is passed over."""
    covariance = covariance_from(encoding, louis)
    if not np.isnan(covariance[ALPHA0, ALPHA0]):
        return covariance
    information = core.laplace_information(study, encoding.free, state, bar.batch(0))
    return covariance_from(encoding, information)
