"""What makes a joint fit doubtful."""

from collections.abc import Iterator

import numpy as np

from condlca.arrays import Floats
from condlca.data.cells import listing
from condlca.errors import Problem
from condlca.joint.encoding import ETA0, ETA1, RHO, SIGMA0, SIGMA1, TAU, Encoding
from condlca.joint.estimators import Estimate

_FEWEST_MEMBERS = 3
_VAGUE = 1.0  # a standard error, on a log or logit scale, that leaves a bound within reach
_RUNAWAY = 5.0  # a log odds ratio


def find_problems(
    encoding: Encoding, estimate: Estimate, errors: Floats, margins: str | None
) -> tuple[Problem, ...]:
    """`errors` are on the scales of `Encoding.unbounded`; `margins` is None unless composite."""
    found = [*estimate.sample.loglik.problems]
    if margins is not None:
        found += _of_composite(encoding, estimate, margins)
    if not estimate.converged:
        advice = 'Try method="laplace".' if margins else "Try fewer classes or covariates."
        found.append(Problem("not_converged", f"The fit stopped short of an optimum. {advice}"))
    if np.isnan(errors[encoding.beta]):
        found.append(
            Problem(
                "not_identified",
                "The likelihood is flat at the estimate, so there are no standard errors. Try "
                "fewer classes or covariates.",
            )
        )
        errors = np.zeros_like(errors)
    found += _of_classes(encoding, estimate, errors)
    found += _of_bounds(encoding, estimate, errors)
    return (*found, *_of_optima(encoding, estimate, errors))


def _of_composite(encoding: Encoding, estimate: Estimate, margins: str) -> Iterator[Problem]:
    own, full = (
        np.exp(encoding.unbounded(point)[TAU]) for point in (estimate.point, estimate.laplace_point)
    )
    if margins != "subject_pairs":
        yield Problem(
            "not_identified",
            f'margins="{margins}" sees each biomarker once, so it can barely tell tau from sigma0, '
            'and eta depends on tau. Use margins="subject_pairs" or method="laplace".',
        )
    elif own < 0.2 * full:
        yield Problem(
            "boundary",
            f"tau has collapsed to {own:.2g} ({full:.2g} by the full likelihood): all pairs were "
            'put in different classes, with sigma1 for their noise. Use method="laplace".',
        )
    elif abs(np.log(own / full)) > 0.15:
        yield Problem(
            "poor_fit",
            f"Subject pairs give tau = {own:.3g}, and the full likelihood {full:.3g}. They agree "
            "when the model holds and the data are ample; otherwise pairs are the more "
            'easily misled. Prefer method="laplace".',
        )


def _of_classes(encoding: Encoding, estimate: Estimate, errors: Floats) -> Iterator[Problem]:
    if encoding.model.classes == 1:
        return
    shares = encoding.bounded(encoding.unbounded(estimate.point))[encoding.shares :]
    empty = (shares * encoding.data.n < _FEWEST_MEMBERS) | (errors[encoding.shares :] > _VAGUE)
    if empty.any():
        names = listing(f"pi[{k}]" for k in np.flatnonzero(empty))
        yield Problem(
            "boundary",
            f"A class may be empty ({names}), which leaves the classes' spacing, and so beta1, "
            "unsettled. Try fewer classes.",
        )
    slope, steps = encoding.beta + 1, encoding.model.classes - 1
    if steps * errors[slope] > _VAGUE or abs(estimate.point[slope]) > _RUNAWAY:
        yield Problem(
            "boundary",
            "beta1 may have run off: the classes split the outcome almost perfectly, or the data "
            "say too little about them. Do not quote its size; try fewer classes or more subjects.",
        )


def _of_bounds(encoding: Encoding, estimate: Estimate, errors: Floats) -> Iterator[Problem]:
    point, names = estimate.point, encoding.names
    spreads = [p for p in (SIGMA0, SIGMA1, RHO, TAU) if p in encoding.free]
    if edge := [names[p] for p in spreads if not errors[p] < _VAGUE or point[p] < -6]:
        yield Problem(
            "boundary",
            f"The data cannot keep {listing(edge)} off a bound (0, or 1 for the size of rho). Do "
            "not rely on those estimates or their intervals.",
        )
    odds = [ETA0, ETA1, encoding.beta, *range(encoding.beta + 2, encoding.shares)]
    inner_errors = np.sqrt(estimate.covariance.diagonal())
    if wild := [names[p] for p in odds if p in encoding.free and inner_errors[p] > 2.5]:
        yield Problem(
            "boundary",
            f"{listing(wild)} may have run off, as when a predictor splits the outcome or the "
            "non-detects perfectly. Do not quote the size; try fewer covariates.",
        )


def _of_optima(encoding: Encoding, estimate: Estimate, errors: Floats) -> Iterator[Problem]:
    if encoding.model.classes > 1 and estimate.times_found == 1:
        yield Problem(
            "multimodal",
            f"Only one of {estimate.starts} starts reached the best optimum, so a better one may "
            "exist. Try other seeds, or fewer classes.",
        )
    slope = encoding.beta + 1
    for drop, point in estimate.rivals:
        if drop < 2 and abs(point[slope] - estimate.laplace_point[slope]) > errors[slope] > 0:
            yield Problem(
                "multimodal",
                f"Another optimum fits almost as well ({abs(drop):.2f} apart in log-likelihood) "
                f"with beta1 = {point[slope]:.3g}. Try fewer classes.",
            )
            return
