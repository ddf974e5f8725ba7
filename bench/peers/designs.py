"""Simulated data of any shape, for the benchmarks."""

import numpy as np

import condlca as cl

RANDOM_EFFECT = cl.Model(dependence=[cl.RandomEffect()])


def truth(tests, seed=1):
    """Accuracies and loadings for two classes. The first half of the tests are dependent."""
    rng = np.random.default_rng(seed)
    return {
        "se": rng.uniform(0.65, 0.92, tests).tolist(),
        "sp": rng.uniform(0.8, 0.96, tests).tolist(),
        "loading": (rng.uniform(0.5, 1.2, tests) * (np.arange(tests) < tests / 2)).tolist(),
    }


def dependent(subjects, tests, seed=1):
    return cl.simulate(subjects, prevalence=0.3, **truth(tests, seed), seed=seed)


def independent(subjects, tests, classes, seed=1):
    """A 0/1 array from classes of unequal size."""
    rng = np.random.default_rng(seed)
    rates = np.linspace(0.25, 0.75, classes)[:, None] + rng.uniform(-0.2, 0.2, (classes, tests))
    members = rng.choice(classes, subjects, p=rng.dirichlet(np.full(classes, 10)))
    return np.column_stack([rng.random(subjects) < rate[members] for rate in rates.T]).view(np.int8)


def patterns(data):
    """The distinct rows of results, with -1 for a missing one, and their counts."""
    results = data.to_frame()[list(data.tests)].astype(float).fillna(-1).to_numpy(np.int8)
    return np.unique(results, axis=0, return_counts=True)
