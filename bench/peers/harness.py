"""What the comparisons share: the table's rows, clocks, and running a peer in its own process."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

PROGRAMS = Path(__file__).parent / "programs"
CORES = sorted(os.sched_getaffinity(0))
HEADER = "| work | condlca | beside | ratio | target | met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    beside: str = ""
    ratio: float | None = None
    target: str = ""
    met: bool | None = None

    def __str__(self):
        ratio = "" if self.ratio is None else figure(self.ratio)
        met = "" if self.met is None else "yes" if self.met else "**no**"
        return f"| {self.work} | {self.ours} | {self.beside} | {ratio} | {self.target} | {met} |"


def at_least(target, work, ours, beside, ratio):
    """A row whose ratio should reach `target`."""
    return Row(work, ours, beside, ratio, f"at least {target}", ratio >= target)


def figure(value):
    """Three significant digits, or the whole number."""
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.3g}"


def duration(seconds):
    return f"{figure(seconds)} s" if seconds >= 0.1 else f"{figure(1000 * seconds)} ms"


class Missing(Exception):
    """Something that a comparison needs is not on this machine."""


@contextmanager
def skipping(name):
    try:
        yield
    except Missing as reason:
        print(f"({name} skipped: {reason})", file=sys.stderr)


def reference_data():
    if not os.environ.get("CONDLCA_REFERENCE_DATA"):
        raise Missing("CONDLCA_REFERENCE_DATA is not set")
    return Path(os.environ["CONDLCA_REFERENCE_DATA"])


@contextmanager
def on_cores(count):
    """Confine this process and its children, since not every program has a thread option."""
    if count > len(CORES):
        raise Missing(f"it needs {count} cores")
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def timed(function, *args, **options):
    """The call's wall time in seconds, and its result."""
    started = time.perf_counter()
    result = function(*args, **options)
    return time.perf_counter() - started, result


def median_time(function, seeds):
    """The median wall time of `function(seed)`, and every result. One call first warms it up."""
    function(0)
    times, results = zip(*(timed(function, seed) for seed in range(1, seeds + 1)), strict=True)
    return statistics.median(times), results


# A child's peak memory starts at its parent's, so a small process of its own does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL, timeout=float(sys.argv[1]))
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def python_process(*arguments, limit=600):
    """The wall time and the peak megabytes of `python arguments...`."""
    command = [sys.executable, "-c", _MEASURE, str(limit), sys.executable, *map(str, arguments)]
    seconds, kilobytes = output_of(command).split()
    return float(seconds), int(kilobytes) * 1024 / 1e6


def output_of(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def run_peer(program, package, job, *, results=None, limit=None):
    """Run programs/`program`, which needs `package`, in a folder of its own.

    It reads job.json, and results.bin (one byte per result, row by row), and writes answer.json.
    """
    if program.endswith(".R"):
        interpreter = "Rscript"
        probe = ["-e", f"library(jsonlite); library({package})"]
    else:
        interpreter = os.environ.get("CONDLCA_PEER_PYTHON", sys.executable)
        probe = ["-c", f"import {package}"]
    if not shutil.which(interpreter):
        raise Missing(f"{interpreter} is not installed")
    if subprocess.run([interpreter, *probe], capture_output=True).returncode:
        raise Missing(f"{interpreter} fails on {probe[1]!r}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job.json").write_text(as_json(job))
        if results is not None:
            results.astype(np.int8).tofile(folder / "results.bin")
        output_of([interpreter, PROGRAMS.resolve() / program], cwd=folder, timeout=limit)
        return json.loads((folder / "answer.json").read_text())


def as_json(value):
    return json.dumps(value, default=np.ndarray.tolist)


def smallest_ess(draws):
    """ArviZ's bulk ESS of the worst parameter, in chains x draws x parameters."""
    if not find_spec("arviz"):
        raise Missing("ArviZ is not installed")
    import arviz

    return min(float(arviz.ess(parameter)) for parameter in np.moveaxis(draws, 2, 0))


def chains_of(posterior, names):
    """A posterior's draws as chains x draws x names."""
    return np.array([chain for _, chain in posterior.draws[list(names)].groupby(level=0)])
