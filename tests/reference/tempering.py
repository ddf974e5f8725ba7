"""Tempered sequential Monte Carlo for two classes and one probit effect with a loading per test.

It starts from the prior, so it weighs every mode with no search for them. A particle is
(prevalence, healthy rates, diseased rates, loadings), each mapped so that its prior is N(0, 1).
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, ndtr, softmax

NODES = np.linspace(-5, 5, 51)
WEIGHTS = softmax(-(NODES**2) / 2)
COMPONENTS, TAIL_DF = 8, 10  # Of the mixture of t distributions that proposes jumps.


def student4(normal):
    """The t(4) value with the same CDF as a standard normal one, in closed form."""
    root = 2 * np.sqrt(ndtr(normal) * ndtr(-normal))
    return (
        np.sign(normal)
        * 2
        * np.sqrt(np.maximum(np.cos(np.arccos(np.minimum(root, 1)) / 3) / root - 1, 0))
    )


def natural(particles, prior):
    """Prevalence, intercepts (particles x classes x tests), marginal rates and loadings."""
    blocks = particles[:, 1:].reshape(len(particles), 3, -1)
    loading = {"default": lambda u: 0.6 * student4(u), "tight": lambda u: 0.4 * u}[prior](
        blocks[:, 2]
    )
    spread = np.sqrt(1 + loading**2)[:, None]
    intercept = blocks[:, :2] * (3 if prior == "tight" else spread)
    return ndtr(particles[:, 0]), intercept, ndtr(intercept / spread), loading


def in_order(particles, prior):
    """Whether each particle is the one of its four mirror images that gets reported."""
    _, _, rates, loading = natural(particles, prior)
    return (rates[:, 0].sum(axis=1) < rates[:, 1].sum(axis=1)) & (loading.sum(axis=1) > 0)


def loglik(particles, results, counts, prior):
    indicators = np.hstack([results == 1, results == 0]).astype(float)
    values = []
    for chunk in np.array_split(particles, 1 + len(particles) * len(counts) // 2000):
        prevalence, intercept, _, loading = natural(chunk, prior)
        rate = ndtr(intercept[..., None] + loading[:, None, :, None] * NODES)
        logs = np.log(np.concatenate([rate, 1 - rate], axis=2).clip(1e-17))
        given = np.exp(indicators @ logs) @ WEIGHTS
        mixed = (1 - prevalence[:, None]) * given[:, 0] + prevalence[:, None] * given[:, 1]
        values.append(np.log(mixed.clip(1e-300)) @ counts)
    return np.concatenate(values)


class Mixture:
    """A mixture of t distributions, fitted to points by a few rounds of EM."""

    def __init__(self, points, rng):
        overall = np.cov(points.T)
        self.shares = np.full(COMPONENTS, 1 / COMPONENTS)
        self.means = points[rng.choice(len(points), COMPONENTS, replace=False)]
        self.roots = np.array([np.linalg.cholesky(overall)] * COMPONENTS)
        for _ in range(10):
            for k, weight in enumerate(softmax(self.log_parts(points), axis=0) + 1e-12):
                self.shares[k] = weight.mean()
                self.means[k] = weight @ points / weight.sum()
                centred = points - self.means[k]
                scatter = (weight * centred.T) @ centred + 5 * overall
                self.roots[k] = np.linalg.cholesky(scatter / (weight.sum() + 5))

    def log_parts(self, points):
        standard = (points - self.means[:, None]) @ np.linalg.inv(self.roots).transpose(0, 2, 1)
        kernel = -(TAIL_DF + points.shape[1]) / 2 * np.log1p((standard**2).sum(axis=2) / TAIL_DF)
        return kernel + (np.log(self.shares) - np.linalg.slogdet(self.roots)[1])[:, None]

    def log_density(self, points):
        return logsumexp(self.log_parts(points), axis=0)

    def draw(self, size, rng):
        k = rng.choice(COMPONENTS, size, p=self.shares / self.shares.sum())
        noise = rng.standard_normal((size, self.means.shape[1]))
        noise /= np.sqrt(rng.chisquare(TAIL_DF, (size, 1)) / TAIL_DF)
        return self.means[k] + np.einsum("nij,nj->ni", self.roots[k], noise)


def sample(results, counts, *, prior="default", seed, particles=4000, moves=12, rounds=20):
    """Posterior draws as a dict of arrays: prevalence, se, sp, loading.

    `prior` is "default" or "tight". Each temperature takes `moves` Metropolis steps, and at the
    posterior `rounds` such sets of steps each add their particles to the draws.
    """
    rng = np.random.default_rng(seed)
    results, counts = np.asarray(results), np.asarray(counts)
    points = rng.standard_normal((6 * particles, 1 + 3 * results.shape[1]))
    points = points[in_order(points, prior)][:particles]
    values = loglik(points, results, counts, prior)

    def move(heat):
        # Each half proposes from the other, so that no particle shapes its own proposal.
        halves = np.array_split(np.arange(particles), 2)
        for own, other in (halves, halves[::-1]):
            mixture = Mixture(points[other], rng)
            for step in range(moves):
                current = points[own]
                if step % 2:
                    proposal = mixture.draw(len(own), rng)
                    ratio = mixture.log_density(current) - mixture.log_density(proposal)
                else:
                    a, b = points[rng.choice(other, (2, len(own)))]
                    scale = 0.5 * np.exp(-2.5 * rng.random((len(own), 1)))
                    proposal, ratio = current + scale * (a - b), 0
                proposal_inside = np.abs(proposal).max(axis=1) < 30  # Beyond, the prior underflows.
                proposal = np.where(proposal_inside[:, None], proposal, current)
                proposed = loglik(proposal, results, counts, prior)
                ratio += (
                    heat * (proposed - values[own]) + (current**2 - proposal**2).sum(axis=1) / 2
                )
                accept = in_order(proposal, prior) & (-rng.exponential(size=len(own)) < ratio)
                points[own[accept]], values[own[accept]] = proposal[accept], proposed[accept]

    def spare_ess(rise):
        return 1 / np.sum(softmax(rise * values) ** 2) - 0.7 * particles

    heat = 0.0
    while heat < 1:
        hotter = 1.0 if spare_ess(1 - heat) > 0 else heat + brentq(spare_ess, 0, 1 - heat)
        ladder = (rng.random() + np.arange(particles)) / particles
        chosen = np.searchsorted(np.cumsum(softmax((hotter - heat) * values))[:-1], ladder)
        points[:], values[:], heat = points[chosen], values[chosen], hotter
        move(heat)
    kept = []
    for _ in range(rounds):
        move(1.0)
        kept.append(points.copy())
    prevalence, _, rates, loading = natural(np.concatenate(kept), prior)
    return {"prevalence": prevalence, "se": rates[:, 1], "sp": 1 - rates[:, 0], "loading": loading}
