"""The parametric bootstrap of a joint fit."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from condlca.display.document import Displayed, Document, Section
from condlca.errors import Problem
from condlca.joint.data import Floats
from condlca.joint.encoding import Encoding
from condlca.joint.estimators import estimate
from condlca.joint.simulation import simulate_like
from condlca.progress import progress
from condlca.replicates import replicate

Method = tuple[str, str | None]  # the estimator and its margins


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Displayed):
    """`draws` has a row for each fitted replicate, and `failures` says why others have none."""

    estimate: pd.Series
    draws: pd.DataFrame
    failures: tuple[str, ...]

    def summary(self) -> pd.DataFrame:
        """The fit's estimates, with the replicates' sd and 95% percentile intervals."""
        lower, upper = (self.draws.quantile(share) for share in (0.025, 0.975))
        columns = {
            "estimate": self.estimate,
            "sd": self.draws.std(),
            "lower": lower,
            "upper": upper,
        }
        return pd.DataFrame(columns)

    @property
    def problems(self) -> tuple[Problem, ...]:
        total = len(self.draws) + len(self.failures)
        return tuple(
            Problem("not_converged", f"{times:,} of {total:,} replicates were left out. {reason}")
            for reason, times in Counter(self.failures).items()
        )

    def _document(self) -> Document:
        title = f"Parametric bootstrap of the joint model, {len(self.draws):,} replicates"
        return Document(title, problems=self.problems, sections=(Section(table=self.summary()),))


def bootstrap(
    encoding: Encoding,
    point: Floats,
    probabilities: Floats | None,
    method: Method,
    replicates: int,
    seed: int | None,
    executor: Executor | None,
) -> Bootstrap:
    task = partial(_refit, encoding, point, probabilities, method)
    done = replicate(task, replicates, seed=seed, executor=executor, label="Bootstrap")
    names = [encoding.names[place] for place in encoding.reported]
    estimates = encoding.bounded(encoding.unbounded(point))[encoding.reported]
    draws = pd.DataFrame(np.reshape(done.results, (-1, len(names))), columns=names)
    return Bootstrap(pd.Series(estimates, names), draws, done.failures)


def _refit(
    encoding: Encoding, point: Floats, probabilities: Floats | None, method: Method, seed: int
) -> Floats:
    again = simulate_like(encoding, point, seed, probabilities)
    if again.free != encoding.free:
        raise ArithmeticError("The simulated data had no non-detects.")
    with progress("Bootstrap", 1) as bar:
        found = estimate(again, *method, np.random.default_rng(seed), bar, errors=False)
    if not found.converged:
        raise ArithmeticError("The fit stopped short of an optimum.")
    return encoding.bounded(encoding.unbounded(found.point))[encoding.reported]
