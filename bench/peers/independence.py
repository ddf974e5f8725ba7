"""Independence by maximum likelihood, from an array of subjects, with equal numbers of starts."""

import subprocess

import condlca as cl
from peers import designs
from peers.harness import Missing, Row, duration, median_time, run_peer, skipping

# Subjects, tests, classes and starts.
SIZES = [
    (1_000, 5, 2, 10),
    (10_000, 20, 3, 10),
    (20_000, 50, 6, 4),
    (1_000_000, 10, 2, 5),
    (1_000_000, 100, 2, 1),
]
PEERS = {
    "StepMix": ("fit_stepmix.py", "stepmix"),
    "polca": ("fit_pypolca.py", "pypolca"),
    "poLCA": ("polca.R", "poLCA"),
}


def compare(seeds):
    for subjects, tests, classes, starts in SIZES:
        results = designs.independent(subjects, tests, classes)
        # Every peer stops where StepMix does by default: at a gain of 1e-10 per subject.
        job = {"tests": tests, "classes": classes, "starts": starts, "tolerance": 1e-10}
        finished, notes = _peers(results, job)
        seconds, loglik = _ours(results, classes, starts, seeds if results.size < 1e6 else 1)
        ratio = min(peer["seconds"] for peer in finished) / seconds
        gain = loglik - max(peer["loglik"] for peer in finished)
        yield Row(
            f"independence, {subjects:,} by {tests}, {classes} classes, {starts} starts",
            f"{duration(seconds)}, log-likelihood {gain:+.2f} on the peers' best",
            "; ".join(notes),
            ratio,
            "at least 2, at an optimum no worse",
            ratio >= 2 and gain > -0.01,
        )


def _ours(results, classes, starts, seeds):
    """The median time, and the worst log-likelihood."""
    model, options = cl.Model(classes=classes), {"penalty": 0, "starts": starts, "threads": 1}
    seconds, logliks = median_time(
        lambda seed: cl.fit(results, model, seed=seed, **options).loglik, seeds
    )
    return seconds, min(logliks)


def _peers(results, job):
    """The answers of the peers that finished, and a note on each. One far behind is stopped."""
    finished, notes = [], []
    for name, (program, package) in PEERS.items():
        limit = min((15 + 1.5 * peer["seconds"] for peer in finished), default=None)
        with skipping(name):
            try:
                finished.append(run_peer(program, package, job, results=results, limit=limit))
                notes.append(f"{name}: {duration(finished[-1]['seconds'])}")
            except subprocess.TimeoutExpired:
                notes.append(f"{name}: stopped after {limit:.0f} s")
    if not finished:
        raise Missing("none of its peers is installed")
    return finished, notes
