"""Simulation-based calibration (Talts and others 2018), as the table of docs/calibration.md.

    python bench/calibration.py [--datasets 500] [case ...]

A truth drawn from the priors, and data drawn from it, both in NumPy, make the truth one more draw
from the posterior. Its rank among a correct sampler's draws is therefore uniform.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import eval_legendre, ndtri

import condlca as cl

TESTS = ("A", "B", "C", "D")
SIZES = {"north": 30, "south": 20}
MISSING_SHARE = 0.1
DRAWS, THINNING = 300, 20  # ranks are uniform only among nearly independent draws
LEVEL = 0.001

INFORMATIVE = cl.Priors(
    prevalence={"north": cl.Beta(2, 5), "south": cl.Beta(4, 3)},
    se={"A": cl.Beta(8, 2), "B": cl.Beta(3, 2), "C": cl.Beta(2, 2, lower=0.3)},
    sp={"A": cl.Beta(12, 2), "B": cl.Beta(3, 2), "D": cl.Beta(5, 2)},
)


@dataclass(frozen=True)
class Case:
    model: cl.Model
    priors: cl.Priors = INFORMATIVE


CASES = {
    "independence": Case(cl.Model()),
    "random effect": Case(
        cl.Model(dependence=[cl.RandomEffect()]), replace(INFORMATIVE, loading=cl.Normal(0.4, 0.6))
    ),
    "random effect, default priors": Case(cl.Model(dependence=[cl.RandomEffect()]), cl.Priors()),
    "two-level effect": Case(
        cl.Model(dependence=[cl.TwoLevelEffect([["A", "B"], ["C", "D"]], loadings="shared")]),
        replace(INFORMATIVE, loading=cl.Normal(0.4, 0.4)),
    ),
    "covariance": Case(
        cl.Model(dependence=[cl.Covariance("A", "B"), cl.Covariance("C", "D", positive=True)])
    ),
}


def draw_from(prior, rng):
    match prior:
        case cl.Normal():
            return rng.normal(prior.mean, prior.sd)
        case cl.StudentT():
            return prior.scale * rng.standard_t(prior.df)
    while not prior.lower <= (value := rng.beta(prior.a, prior.b)) <= prior.upper:
        pass
    return value


def draw_truth(case, rng):
    """From the priors, given that the classes are in order and the loadings' sum is positive."""
    loading = case.priors.loading or cl.StudentT(4, 0.6)
    while True:
        truth = {
            f"{field}[{name}]": draw_from(
                (getattr(case.priors, field) or {}).get(name, cl.Beta(1, 1)), rng
            )
            for field, names in (("prevalence", SIZES), ("se", TESTS), ("sp", TESTS))
            for name in names
        }
        rates = positive_rates(truth)
        for part in case.model.dependence:
            match part:
                case cl.RandomEffect():
                    truth |= {f"loading[{test}]": draw_from(loading, rng) for test in TESTS}
                case cl.TwoLevelEffect():
                    truth |= {"loading": draw_from(loading, rng), "tau": abs(rng.normal())}
                case cl.Covariance():
                    pair = rates[:, [TESTS.index(part.a), TESTS.index(part.b)]]
                    for name, (p, q) in zip(covariance_names(part), pair, strict=True):
                        lowest = 0 if part.positive else -min(p * q, (1 - p) * (1 - q))
                        truth[name] = rng.uniform(lowest, min(p, q) - p * q)
        loadings = sum(value for name, value in truth.items() if name.startswith("loading"))
        if rates[1].sum() > rates[0].sum() and loadings >= 0:
            return truth


def positive_rates(values):
    """Classes by tests."""
    return np.array([[1 - values[f"sp[{t}]"] for t in TESTS], [values[f"se[{t}]"] for t in TESTS]])


def covariance_names(part):
    return [f"cov[{part.a},{part.b}|{name}]" for name in ("healthy", "diseased")]


def draw_data(case, truth, rng):
    population = np.repeat(np.arange(len(SIZES)), list(SIZES.values()))
    n = len(population)
    prevalence = np.array([truth[f"prevalence[{name}]"] for name in SIZES])
    diseased = (rng.random(n) < prevalence[population]).astype(int)
    rates = positive_rates(truth)[diseased]
    loadings = np.array([truth.get(f"loading[{t}]", truth.get("loading", 0)) for t in TESTS])
    tau = truth.get("tau", 0)
    effect = rng.normal(size=(n, 1)) + tau * rng.normal(size=(n, 2)).repeat(2, axis=1)
    intercepts = ndtri(rates) * np.sqrt(1 + loadings**2 * (1 + tau**2))
    results = intercepts + loadings * effect + rng.normal(size=rates.shape) > 0
    for part in case.model.dependence:
        if isinstance(part, cl.Covariance):
            a, b = TESTS.index(part.a), TESTS.index(part.b)
            cov = np.array([truth[name] for name in covariance_names(part)])[diseased]
            given_a = rates[:, b] + cov / np.where(results[:, a], rates[:, a], rates[:, a] - 1)
            results[:, b] = rng.random(n) < given_a
    results = np.where(rng.random(results.shape) < MISSING_SHARE, -1, results)
    return cl.Data(TESTS, results, np.ones(n), tuple(SIZES), population)


def fit_to_margins(values, data):
    """A quantity that depends on the data. Without one, the prior would pass for the posterior."""
    healthy, diseased = positive_rates(values)
    total = 0
    for p, name in enumerate(SIZES):
        chance = healthy + values[f"prevalence[{name}]"].to_numpy() * (diseased - healthy)
        results = data.results[data.population == p]
        total += (results == 1).sum(axis=0) @ np.log(chance)
        total += (results == 0).sum(axis=0) @ np.log1p(-chance)
    return total


def sampler(method):
    def run(data, case, seed):
        options = {"method": method, "draws": DRAWS, "chains": 1, "threads": 1}
        return cl.sample(data, case.model, priors=case.priors, seed=seed, **options).draws

    return run


def counts_twice(data, case, seed):
    """Broken on purpose: every subject enters the likelihood twice."""
    return sampler("collapsed")(replace(data, counts=2 * data.counts), case, seed)


def forgets_jacobian(data, case, seed):
    """Broken on purpose: without a logit's Jacobian, Beta(a, b) acts as Beta(a - 1, b - 1)."""
    sp = {test: cl.Beta(prior.a - 1, prior.b - 1) for test, prior in case.priors.sp.items()}
    return sampler("collapsed")(data, replace(case, priors=replace(case.priors, sp=sp)), seed)


def ranks(case, run, numbers, seed=1):
    """Data sets by quantities: the truth's rank, spread evenly over its share of (0, 1)."""
    rows = []
    for number in numbers:
        rng = np.random.default_rng([seed, number])
        truth = draw_truth(case, rng)
        data = draw_data(case, truth, rng)
        draws = run(data, case, number)[list(truth)].to_numpy()[THINNING - 1 :: THINNING]
        values = pd.DataFrame(np.vstack([list(truth.values()), draws]), columns=list(truth))
        values["fit to the margins"] = fit_to_margins(values, data)
        below = (values < values.iloc[0]).sum()
        rows.append((below + rng.random(len(below))) / len(values))
    return pd.DataFrame(rows)


def uniformity(ranks):
    """The least uniform quantity, and its p-value times the number of quantities.

    Neyman's smooth test of degree four is most sensitive to what samplers get wrong: the centre,
    the width, the skew and the tails.
    """
    statistic = sum(
        (2 * k + 1) * len(ranks) * eval_legendre(k, 2 * ranks - 1).mean() ** 2 for k in range(1, 5)
    )
    return statistic.idxmax(), min(stats.chi2.sf(statistic.max(), 4) * len(statistic), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="case", help="; ".join(CASES))
    parser.add_argument("--datasets", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("| model | sampler | data sets | least uniform | adjusted p | uniform |")
    print("|---|---|---|---|---|---|")
    for name in options.cases or CASES:
        samplers = {method: sampler(method) for method in ("collapsed", "gibbs")}
        if name == "independence":
            samplers["broken: counts twice"] = counts_twice
            samplers["broken: no Jacobian"] = forgets_jacobian
        for label, run in samplers.items():
            worst, p = uniformity(ranks(CASES[name], run, range(options.datasets), options.seed))
            worst, passed = worst.replace("|", r"\|"), "yes" if p > LEVEL else "**no**"
            cells = [name, label, str(options.datasets), worst, f"{p:.2g}", passed]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
