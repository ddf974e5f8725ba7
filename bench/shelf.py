"""The mass of carcinoma's posterior where one class is nearly empty, by importance sampling.

    python bench/shelf.py

The density is the NumPy reference's. Our draws only shape the proposals, so they add no bias.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import special, stats

import condlca as cl
from peers import designs

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from reference import tempering

PREVALENCES = [(0, 0.1), (0.1, 0.9), (0.9, 1)]
PROPOSALS = 200_000


def particles_of(draws):
    """In the reference's coordinates, whose prior is standard normal."""
    prevalence, se, sp, loading = np.split(draws, [1, 8, 15], axis=1)
    return special.ndtri(np.hstack([prevalence, 1 - sp, se, stats.t.cdf(loading, 4, scale=0.6)]))


def weights_within(low, high, data, draws):
    near = particles_of(draws[(low < draws[:, 0]) & (draws[:, 0] <= high)])
    proposal = stats.multivariate_t(near.mean(axis=0), np.cov(near.T), df=10, seed=1)
    particles = proposal.rvs(PROPOSALS)
    prevalence = special.ndtr(particles[:, 0])
    inside = tempering.in_order(particles, "default") & (low < prevalence) & (prevalence <= high)
    kept = particles[inside]
    log_density = (
        tempering.loglik(kept, *designs.patterns(data), "default") - (kept**2).sum(axis=1) / 2
    )
    return np.pad(np.exp(log_density - proposal.logpdf(kept)), (0, PROPOSALS - len(kept)))


def main():
    data = cl.example("carcinoma")
    draws = cl.sample(data, designs.RANDOM_EFFECT, draws=100_000, seed=1).draws.to_numpy()
    weights = np.array([weights_within(*ends, data, draws) for ends in PREVALENCES])
    weights /= weights.mean(axis=1).sum()
    print("| prevalence | share of our draws | mass by importance sampling |\n|---|---|---|")
    for (low, high), each in zip(PREVALENCES, weights, strict=True):
        share = ((low < draws[:, 0]) & (draws[:, 0] <= high)).mean()
        print(f"| {low} to {high} | {share:.2%} | {each.mean():.2%} ± {stats.sem(each):.2%} |")


if __name__ == "__main__":
    main()
