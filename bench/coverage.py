"""How often 95% intervals hold the truth, as the table of docs/calibration.md.

    python bench/coverage.py [--datasets 100] [design ...]

`sample` and `fit` get the kind of model that made the data; `analyze` is told nothing. Coverage is
over prevalence, Se and Sp. A result is sound if its `.problems` is empty.
"""

import argparse

import pandas as pd

import condlca as cl

USUAL = {
    "prevalence": 0.35,
    "se": [0.90, 0.85, 0.80, 0.75, 0.70],
    "sp": [0.95, 0.90, 0.88, 0.85, 0.90],
}
DEPENDENT = USUAL | {"loading": [1.2, 1.0, 0.9, 0, 0]}
DESIGNS = {
    "independent": USUAL | {"n": 500},
    "independent, 4,000": USUAL | {"n": 4000},
    "dependent, 300": DEPENDENT | {"n": 300},
    "dependent, 500": DEPENDENT | {"n": 500},
    "dependent, 50": DEPENDENT | {"n": 50},
    "prevalence 2%": USUAL | {"n": 1000, "prevalence": 0.02},
    "specificity 99.8%": USUAL | {"n": 500, "sp": [0.998, 0.998, 0.998, 0.85, 0.90]},
    "strong dependence": USUAL | {"n": 500, "loading": [2, 2, 2, 0, 0]},
    # The shared error of three very specific tests passes for the disease.
    "shared error": {
        "n": 750,
        "prevalence": 0.3,
        "se": [0.60, 0.50, 0.25, 0.65, 0.70],
        "sp": [0.99, 0.99, 0.99, 0.78, 0.65],
        "loading": [2.5, 2.5, 2.5, 0, 0],
    },
}
CALLS = ("sample", "fit", "analyze")


def outcomes(design, seeds):
    """A row for each data set and call. An interval that is not given does not cover."""
    rows = []
    for seed in seeds:
        data = cl.simulate(**design, seed=seed)
        truth = pd.Series(data.generating).filter(regex="^(prevalence|se|sp)")
        analysis = cl.analyze(data, seed=seed)
        # The analysis has already called `sample` on both models.
        posterior = analysis.dependent if "loading" in design else analysis.independent
        results = (posterior, cl.fit(data, posterior.model, seed=seed), analysis.recommended)
        for call, result in zip(CALLS, results, strict=True):
            rows.append(
                {
                    "call": call,
                    "covered": truth.between(*_ends(result, truth.index)).mean(),
                    "sound": not result.problems,
                    "names none": not analysis.dependent_tests,
                }
            )
    return pd.DataFrame(rows)


def _ends(result, names):
    summary = result.summary().loc[names]
    return summary["lower"], summary["upper"]


def _cells(rows):
    sound = rows["covered"][rows["sound"]]
    among = f"{sound.mean():.1%} of {len(sound)}" if len(sound) else "none"
    return [f"{rows['covered'].mean():.1%}", among]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("designs", nargs="*", metavar="design", help="; ".join(DESIGNS))
    parser.add_argument("--datasets", type=int, default=100)
    options = parser.parse_args()
    headings = [heading for call in CALLS for heading in (f"`{call}`", "if sound")]
    print(f"| design | data sets | {' | '.join(headings)} | names no test |\n{'|---' * 9}|")
    for name in options.designs or DESIGNS:
        table = outcomes(DESIGNS[name], range(options.datasets))
        cells = [cell for call in CALLS for cell in _cells(table[table["call"] == call])]
        cells = [name, str(options.datasets), *cells, f"{table['names none'].mean():.0%}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
