"""`analyze` beside the recipe that tutorials give in base R."""

import condlca as cl
from peers.harness import at_least, duration, median_time, run_peer


def compare(seeds):
    data = cl.example("simulated")
    results = data.to_frame()[list(data.tests)].to_numpy(int)
    ours, _ = median_time(lambda seed: str(cl.analyze(data, seed=seed)), seeds)
    job = {"results": results, "runs": 5, "sweeps": 3000}
    theirs = run_peer("tutorial.R", "stats", job)["seconds"]
    beside = f"Albert-Chib in base R, the best of five runs of 3,000 sweeps: {duration(theirs)}"
    yield at_least(50, "`analyze` on simulated", duration(ours), beside, theirs / ours)
