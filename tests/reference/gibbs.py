"""The two Gibbs samplers for two classes, one plain chain each.

`results` is rows x tests, holding 1, 0, or -1 for a missing result. Each returns a dict of arrays
whose first axis is the sweep: prevalence, se, sp and, with a random effect, loading.
"""

import numpy as np
from scipy.special import expit, log_ndtr, ndtr, ndtri, ndtri_exp


def positive_normal(mean, rng):
    """N(mean, 1) draws truncated to positive values, by the inverse CDF on the log scale."""
    return mean - ndtri_exp(log_ndtr(mean) - rng.exponential(size=np.shape(mean)))


def oriented(prevalence, rates, loading=None):
    """Draws with the diseased class the more positive one, and loadings of positive sum.

    `rates` is draws x classes x tests. Valid only under priors that are symmetric in both.
    """
    swap = rates[:, 0].mean(axis=1) > rates[:, 1].mean(axis=1)
    rates = np.where(swap[:, None, None], rates[:, ::-1], rates)
    draws = {
        "prevalence": np.where(swap, 1 - prevalence, prevalence),
        "se": rates[:, 1],
        "sp": 1 - rates[:, 0],
    }
    if loading is not None:
        draws["loading"] = loading * np.sign(loading.sum(axis=1, keepdims=True))
    return draws


def conjugate(
    results, counts, *, sweeps, seed, burn_in=500, prevalence=(1, 1), se=(1, 1), sp=(1, 1)
):
    """Independent tests, with binomial class counts per pattern.

    Each prior is Beta (a, b); for `se` and `sp`, one pair or a pair per test. Any prior but the
    uniform breaks the symmetry, and then a draw with its classes out of order is refused.
    """
    rng = np.random.default_rng(seed)
    positive, negative = np.asarray(results) == 1, np.asarray(results) == 0
    counts, tests = np.asarray(counts), positive.shape[1]
    se, sp = np.broadcast_to(se, (tests, 2)), np.broadcast_to(sp, (tests, 2))
    a, b = np.array([sp[:, 1], se[:, 0]]), np.array([sp[:, 0], se[:, 1]])
    symmetric = all(np.all(np.equal(prior, 1)) for prior in (prevalence, se, sp))
    share, rates = 0.5, np.repeat([[0.2], [0.8]], tests, axis=1)
    kept = []
    for _ in range(burn_in + sweeps):
        given = positive @ np.log(rates).T + negative @ np.log1p(-rates).T
        odds = np.log(share / (1 - share)) + given[:, 1] - given[:, 0]
        diseased = rng.binomial(counts, expit(odds))
        members = np.array([counts - diseased, diseased])
        share = rng.beta(prevalence[0] + members[1].sum(), prevalence[1] + members[0].sum())
        proposal = rng.beta(a + members @ positive, b + members @ negative)
        if symmetric or proposal[0].mean() < proposal[1].mean():
            rates = proposal
        kept.append((share, rates))
    return oriented(*map(np.array, zip(*kept[burn_in:], strict=True)))


def albert_chib(
    results, counts, *, sweeps, seed, burn_in=500, start=None, intercept_sd=3.0, loading_sd=0.4
):
    """One probit random effect with a loading per test, under normal priors (the tight ones).

    x_ij is the sign of z_ij ~ N(a_cj + loading_j * b_i, 1). The class is drawn with z integrated
    out. The chain stays in the mode of `start`, a dict shaped like one draw.
    """
    rng = np.random.default_rng(seed)
    results = np.repeat(results, counts, axis=0)
    sign, done = np.where(results == 1, 1, -1), results >= 0
    subjects, tests = results.shape
    start = start or {"prevalence": 0.5, "se": 0.8, "sp": 0.8, "loading": 0.5}
    share, loading = start["prevalence"], np.full(tests, start["loading"], dtype=float)
    rates = np.array([1 - np.full(tests, start["sp"]), np.full(tests, start["se"])])
    intercept = ndtri(rates) * np.sqrt(1 + loading**2)
    effect = rng.standard_normal(subjects)
    prior_precision = np.diag(np.array([intercept_sd, intercept_sd, loading_sd]) ** -2.0)
    kept = []
    for _ in range(burn_in + sweeps):
        predictor = intercept[:, None, :] + np.outer(effect, loading)
        given = (done * log_ndtr(sign * predictor)).sum(axis=2)
        diseased = rng.random(subjects) < expit(np.log(share / (1 - share)) + given[1] - given[0])
        z = sign * positive_normal(sign * np.where(diseased[:, None], *predictor[::-1]), rng)

        precision = 1 + done @ loading**2
        centre = (done * (z - intercept[diseased.astype(int)])) @ loading / precision
        effect = centre + rng.standard_normal(subjects) / np.sqrt(precision)

        design = np.column_stack([~diseased, diseased, effect])
        for j in range(tests):
            rows = design[done[:, j]]
            covariance = np.linalg.inv(prior_precision + rows.T @ rows)
            mean = covariance @ rows.T @ z[done[:, j], j]
            draw = mean + np.linalg.cholesky(covariance) @ rng.standard_normal(3)
            intercept[:, j], loading[j] = draw[:2], draw[2]
        share = rng.beta(1 + diseased.sum(), 1 + subjects - diseased.sum())
        kept.append((share, ndtr(intercept / np.sqrt(1 + loading**2)), loading.copy()))
    return oriented(*map(np.array, zip(*kept[burn_in:], strict=True)))
