"""Independence in `polca` from PyPI, without standard errors."""

import json
import time
from pathlib import Path

import numpy as np
import polars
import pypolca

job = json.loads(Path("job.json").read_text())
results = np.fromfile("results.bin", np.int8).reshape(-1, job["tests"])
frame = polars.DataFrame(results + 1, orient="row")
formula = f"cbind({', '.join(frame.columns)}) ~ 1"
options = {"nclass": job["classes"], "tol": job["tolerance"] * len(frame), "calc_se": False}

pypolca.fit(formula, frame[:200], seed=1, **options)
started = time.perf_counter()
model = pypolca.fit(formula, frame, nrep=job["starts"], seed=1, **options)
seconds = time.perf_counter() - started
Path("answer.json").write_text(json.dumps({"seconds": seconds, "loglik": model.loglik}))
