"""Bias, RMSE, coverage and time of the joint model's estimators, and the choice of classes.

    python bench/joint_study.py results.jsonl [--sets 200]

It runs on one thread, adds each result to the file as it comes, and resumes from what is there.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

from condlca import joint
from joint_truths import BIOMARKERS, TRUTHS

TASKS = ("laplace", "mcem", "composite", "select")
DESIGNS = {
    "strong 100": TASKS,
    "moderate 100": TASKS,
    "weak 100": TASKS[:1],
    "moderate 1000": TASKS,
    "weak 1000": TASKS,
}
WILD = 1  # an error in beta1 this large


def run(design, task, seed):
    name, subjects = design.split()
    data = joint.simulate(TRUTHS[name], int(subjects), BIOMARKERS, seed=seed)
    started = time.process_time()
    if task == "select":
        table = joint.select(data, classes=range(1, 6), seed=seed, threads=1)
        return {"aic": int(table["aic"].idxmin()), "bic": table.best}
    fit = joint.fit(data, method=task, seed=seed, threads=1)
    seconds = time.process_time() - started
    table = fit.summary()
    columns = {column: table[column].to_dict() for column in ("estimate", "lower", "upper")}
    return {"seconds": seconds, "problems": [problem.kind for problem in fit.problems], **columns}


def true_values(design):
    truth = TRUTHS[design.split()[0]]
    values = {f"pi[{k}]": share for k, share in enumerate(truth.pi)}
    values |= {f"{n}{k}": getattr(truth, n)[k] for n in ("beta", "alpha", "eta") for k in (0, 1)}
    return pd.Series(values | {n: getattr(truth, n) for n in ("sigma0", "sigma1", "rho", "tau")})


def summarise(results):
    fits, coverages, choices = {}, {}, {}
    for (design, task), rows in results.groupby(["design", "task"], sort=False):
        if task == "select":
            choices[design] = {"sets": len(rows), **(rows[["aic", "bic"]] == 3).mean()}
            continue
        true = true_values(design)
        estimate, lower, upper = (
            pd.DataFrame(list(rows[column]))[true.index]
            for column in ("estimate", "lower", "upper")
        )
        error, flagged = estimate["beta1"] - true["beta1"], rows["problems"].map(bool).to_numpy()
        coverages[design, task] = (
            (lower <= true) & (true <= upper)
        ).mean()  # none counts as a miss
        fits[design, task] = {
            "sets": len(rows),
            "bias": error.mean(),
            "rmse": np.sqrt(np.square(error).mean()),
            "coverage": coverages[design, task]["beta1"],
            "no interval": lower["beta1"].isna().sum(),
            "seconds": rows["seconds"].median(),
            "with a problem": flagged.sum(),
            "wild": (error.abs() > WILD).sum(),
            "wild, no problem": ((error.abs() > WILD) & ~flagged).sum(),
        }
    titles = ("beta1", "Coverage of 95% intervals", "How often K = 3 is chosen from 1 to 5")
    for title, table in zip(titles, (fits, coverages, choices), strict=True):
        print(f"{title}\n{pd.DataFrame(table).T.round(3).to_string()}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--sets", type=int, default=200)
    options = parser.parse_args()
    with options.file.open("a+") as stream:
        stream.seek(0)
        rows = [json.loads(line) for line in stream]
        done = {(row["design"], row["task"], row["seed"]) for row in rows}
        for design, tasks in DESIGNS.items():
            for task in tasks:
                for seed in range(options.sets):
                    if (design, task, seed) not in done:
                        rows.append({"design": design, "task": task, "seed": seed})
                        rows[-1] |= run(design, task, seed)
                        print(json.dumps(rows[-1]), file=stream, flush=True)
    summarise(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
