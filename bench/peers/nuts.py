"""Single NUTS chains of the random-effect model, from Stan and from NumPyro.

Both are collapsed to patterns with 21 Gauss-Hermite nodes, and start at the posterior mean, which
spares them the search for the main mode.
"""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from peers import designs
from peers.harness import PROGRAMS, Missing, as_json, output_of, run_peer, skipping
from reference.gibbs import oriented

NODES = 21


@dataclass(frozen=True)
class Chain:
    warm_up_seconds: float
    sampling_seconds: float
    draws: np.ndarray  # Columns: prevalence, then each test's Se, Sp and loading.


def run(data, means, seeds, *, length=1000, dense=True):
    """By peer, one chain per seed, with `length` steps of warm-up and as many draws."""
    results, counts = designs.patterns(data)
    node, weight = np.polynomial.hermite_e.hermegauss(NODES)
    se, sp, loading = np.asarray(means)[1:].reshape(3, -1)
    job = {
        "data": {
            "tests": results.shape[1],
            "patterns": len(results),
            "nodes": NODES,
            "results": results,
            "counts": counts,
            "node": node,
            "log_weight": np.log(weight / weight.sum()),
        },
        "start": {
            "prevalence": float(np.asarray(means)[0]),
            "probit_healthy": ndtri(1 - sp),
            "probit_diseased": ndtri(se),
            "loading": loading,
        },
        "seeds": seeds,
        "length": length,
        "dense": dense,
    }
    chains = {}
    with skipping("Stan"):
        chains["Stan"] = [_chain(*answer) for answer in _stan(job)]
    with skipping("NumPyro"):
        chains["NumPyro"] = [
            _chain(*answer) for answer in run_peer("random_effect.py", "numpyro", job)
        ]
    if not chains:
        raise Missing("none of its peers is installed")
    return chains


def columns(draws):
    """The reference samplers' dict of draws as one array, in the order of `Chain.draws`."""
    return np.column_stack([draws[name] for name in ("prevalence", "se", "sp", "loading")])


def _chain(warm_up_seconds, sampling_seconds, draws):
    draws = np.asarray(draws)
    blocks = draws[:, 1:].reshape(len(draws), 3, -1)
    reported = oriented(draws[:, 0], ndtr(blocks[:, :2]), blocks[:, 2])
    return Chain(warm_up_seconds, sampling_seconds, columns(reported))


def _stan(job):
    program = _compiled_stan()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("data", "start"):
            (folder / f"{part}.json").write_text(as_json(job[part]))
        for seed in range(1, job["seeds"] + 1):
            arguments = (
                f"sample num_warmup={job['length']} num_samples={job['length']} algorithm=hmc"
                f" metric={'dense_e' if job['dense'] else 'diag_e'} data file=data.json"
                f" init=start.json random seed={seed} output file=draws.csv refresh=0"
            )
            output_of([program, *arguments.split()], cwd=folder)
            times = re.findall(
                r"(\S+) seconds \((?:Warm-up|Sampling)\)", (folder / "draws.csv").read_text()
            )
            yield (
                *map(float, times),
                pd.read_csv(folder / "draws.csv", comment="#").loc[:, "prevalence":],
            )


def _compiled_stan():
    """The executable, cached for as long as the program's text stays the same."""
    if not os.environ.get("CMDSTAN"):
        raise Missing("CMDSTAN is not set")
    source = PROGRAMS / "random_effect.stan"
    folder = Path.home() / ".cache" / "condlca-bench"
    program = folder / f"random_effect_{sha256(source.read_bytes()).hexdigest()[:8]}"
    if not program.exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, program.with_suffix(".stan"))
        output_of(
            ["make", "STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true", program],
            cwd=os.environ["CMDSTAN"],
        )
    return program
