"""The random-effect posterior under the default prior, beside Stan and NumPyro.

A run's true ESS is the posterior variance over the mean squared error of its estimated mean, for
the worst parameter. The error is taken over seeds, as many on each side, so with few seeds the
figures are rough. A peer's run is one chain: more chains multiply its time and its ESS alike.
A peer's figure for a long run is its limit, the same draws with the warm-up time left out.
"""

import numpy as np
import pandas as pd

import condlca as cl
from peers import designs, nuts
from peers.harness import (
    Row,
    at_least,
    chains_of,
    figure,
    reference_data,
    smallest_ess,
    timed,
)
from reference import tempering

LONG_RUN = 10_000  # Draws per chain.
UNSEEN_SHAPES = [(300, 6), (1000, 8)]


def published(seeds):
    table = pd.read_csv(reference_data() / "posteriors.csv", index_col="parameter")
    for name in ("carcinoma", "simulated", "dentistry"):
        data = cl.load(reference_data() / f"{name}.csv")
        reference = table[(table["data"] == name) & (table["prior"] == "default")]
        yield from _compare(name, data, reference.loc[_names(data)], seeds)


def unseen(seeds):
    """The reference is a very long run of our own, which plain tempering must confirm."""
    for subjects, tests in UNSEEN_SHAPES:
        data, name = designs.dependent(subjects, tests, seed=tests), f"{subjects:,} by {tests}"
        summary = _sample(data, 0, 5 * LONG_RUN).summary().loc[_names(data)]
        reference = summary.assign(
            mean=summary["estimate"], mc_error=summary["sd"] / summary["ess"] ** 0.5
        )
        tempered = tempering.sample(
            *designs.patterns(data), seed=1, particles=2000, moves=8, rounds=8
        )
        gap = (abs(nuts.columns(tempered).mean(axis=0) - reference["mean"]) / reference["sd"]).max()
        found, beside = f"means within {gap:.2f} sd", "tempered sequential Monte Carlo in NumPy"
        yield Row(f"reference for {name}", found, beside, None, "within 0.15 sd", gap <= 0.15)
        yield from _compare(name, data, reference, seeds)


def wide(_seeds):
    """Too slow in the peers for many seeds: each side's own ESS, the peers' from a short chain."""
    data = designs.dependent(5000, 30)
    seconds, posterior = timed(_sample, data, 1, "auto")
    draws = chains_of(posterior, _names(data))
    ours = smallest_ess(draws) / seconds
    chains = nuts.run(data, draws.mean(axis=(0, 1)), 1, length=200, dense=False)
    theirs = {
        peer: smallest_ess(chain.draws[None]) / chain.sampling_seconds
        for peer, (chain,) in chains.items()
    }
    work = "`sample`: 5,000 by 30, default (estimated ESS; the peers': 200 draws, warm-up left out)"
    yield _row(20, work, ours, theirs, "ESS/s")


def true_ess(means, reference):
    """From seeds x parameters of estimated means."""
    variance = np.var(means, axis=0, ddof=1)
    # Neither the seeds' scatter nor the reference's own error counts as bias.
    noise = variance / len(means) + reference["mc_error"] ** 2
    squared_bias = np.maximum((np.mean(means, axis=0) - reference["mean"]) ** 2 - noise, 0)
    return (reference["sd"] ** 2 / (variance + squared_bias)).min()


def _compare(name, data, reference, seeds):
    default, long_run = {}, {}
    for peer, chains in nuts.run(data, reference["mean"], seeds).items():
        ess = true_ess([chain.draws.mean(axis=0) for chain in chains], reference)
        default[peer] = ess / np.mean([c.warm_up_seconds + c.sampling_seconds for c in chains])
        long_run[peer] = ess / np.mean([c.sampling_seconds for c in chains])
    for label, draws, theirs, target in [
        ("default", "auto", default, 20),
        ("long run", LONG_RUN, long_run, 100),
    ]:
        runs = (timed(_sample, data, seed, draws) for seed in range(1, seeds + 1))
        times, means = zip(
            *((s, run.draws[reference.index].mean()) for s, run in runs), strict=True
        )
        ours = true_ess(means, reference) / np.mean(times)
        yield _row(target, f"`sample`: {name}, {label}", ours, theirs, "true ESS/s")


def _row(target, work, ours, theirs, unit):
    beside = "; ".join(f"{peer}: {figure(rate)}" for peer, rate in theirs.items())
    return at_least(target, work, f"{figure(ours)} {unit}", beside, ours / max(theirs.values()))


def _sample(data, seed, draws):
    return cl.sample(data, designs.RANDOM_EFFECT, draws=draws, seed=seed, threads=1)


def _names(data):
    return ["prevalence", *(f"{kind}[{t}]" for kind in ("se", "sp", "loading") for t in data.tests)]
