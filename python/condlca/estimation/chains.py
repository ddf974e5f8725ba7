"""Running the chains: from the modes, through warm-up, until the diagnostics pass."""

from dataclasses import dataclass, replace

import numpy as np

from condlca import limits
from condlca.estimation.search import Optima, search
from condlca.model.assembly import Floats
from condlca.model.layout import Layout, Objective
from condlca.native import core, next_seed
from condlca.progress import Bar

ENOUGH_ESS = 1000
LARGEST_RHAT = 1.01
MOST_AUTOMATIC_DRAWS = 50_000
_MOST_WORK = 2e8  # microseconds, roughly, that automatic draws may take
_MOST_DENSE_PARAMETERS = 1000
_MODES = Objective(penalty=None, precision=10, barrier=1)


@dataclass(frozen=True, eq=False)
class Chains:
    """Arrays have a row per draw, one chain after another."""

    count: int
    points: Floats
    quantities: Floats
    diagnostics: Floats  # per quantity: R-hat, bulk ESS, ESS of the mean, 2.5%, 50%, 97.5%

    @property
    def length(self) -> int:
        return len(self.points) // self.count

    @property
    def rhat(self) -> Floats:
        return self.diagnostics[:, 0]

    @property
    def least_ess(self) -> Floats:
        """Ranks hide a rare visit to a far mode, which the mean feels."""
        return self.diagnostics[:, 1:3].min(axis=1)

    def shortfall(self) -> float:
        """The factor by which the chains would have to grow; at most 1 if they need not."""
        return max(ENOUGH_ESS / self.least_ess.min(), (self.rhat.max() - 1) / (LARGEST_RHAT - 1))


def laplace_modes(
    layout: Layout, rng: np.random.Generator, bar: Bar, starts: int | None = None
) -> list[tuple[float, Floats, Floats]]:
    """The modes that may hold mass, heaviest first: relative mass, centre, and root of the covariance."""
    found: Optima = search(layout, _MODES, rng, bar, starts=starts, margin=5)
    density = layout.density(_MODES)
    if density.size > _MOST_DENSE_PARAMETERS:
        return [
            (
                1,
                found.points[0],
                density.guess_curvature(found.points[0], bar.batch(0))[:, None] ** -0.5,
            )
        ]
    modes = []
    for point in found[found.values > found.values[0] - 15 - density.size / 4].points[:12]:
        curvatures, axes = np.linalg.eigh(np.nan_to_num(density.information(point, bar.batch(0))))
        # No direction is taken to be much wider than a prior, even along a ridge or at a kink.
        curvatures = np.clip(np.abs(curvatures), 0.15, 1e13)
        root = np.linalg.qr((axes / np.sqrt(curvatures)).T, mode="r").T
        log_mass = found.values[len(modes)] - np.log(curvatures).sum() / 2
        modes.append((log_mass, point, root * np.sign(np.diag(root))))
    modes.sort(key=lambda mode: -mode[0])
    top = modes[0][0]
    return [(np.exp(mass - top), point, root) for mass, point, root in modes[:8] if mass > top - 10]


def run_chains(
    layout: Layout, gibbs: bool, draws: int | None, count: int, rng: np.random.Generator, bar: Bar
) -> Chains:
    modes = [core.Mode(*mode) for mode in laplace_modes(layout, rng, bar)]
    objective = Objective(penalty=None, precision=2)
    # Cheap models get more draws than the diagnostics need, so that their quantiles are steady too.
    planned = draws or -(
        -int(np.clip(1e5 / (layout.work * 8 + len(layout.names)), 2000, 10_000)) // count
    )
    while True:
        density = layout.density(objective)
        sweep = core.GibbsSweep(density) if gibbs else None
        sampler = core.Sampler(
            density, sweep, modes, count, planned * count, next_seed(rng), bar.batch(0)
        )
        chains = _extended(
            layout, None, sampler.draw(planned, bar.batch(planned * count)), count, bar
        )
        if objective.precision >= 16 or _quadrature_holds(layout, objective, chains.points, bar):
            break
        objective = replace(objective, precision=objective.precision + 4)

    affordable = min(
        _MOST_WORK / (sampler.cost_per_draw * layout.work), limits.STORED_VALUES / len(layout.names)
    )
    most = int(min(MOST_AUTOMATIC_DRAWS, affordable / count))
    while draws is None and chains.shortfall() >= 1 and chains.length < most:
        more = min(
            int(chains.length * np.clip(1.3 * chains.shortfall() - 1, 0.4, 3)), most - chains.length
        )
        chains = _extended(layout, chains, sampler.draw(more, bar.batch(more * count)), count, bar)
    return chains


def _extended(
    layout: Layout, chains: Chains | None, points: Floats, count: int, bar: Bar
) -> Chains:
    def append(old: Floats, new: Floats) -> Floats:
        by_chain = [each.reshape(count, -1, each.shape[1]) for each in (old, new)]
        return np.concatenate(by_chain, axis=1).reshape(-1, new.shape[1])

    quantities = layout.quantities(points, bar.threads)
    if chains is not None:
        points, quantities = append(chains.points, points), append(chains.quantities, quantities)
    return Chains(count, points, quantities, core.summarise_chains(quantities, count, bar.batch(0)))


def _quadrature_holds(layout: Layout, objective: Objective, points: Floats, bar: Bar) -> bool:
    """Whether a much finer rule would weigh the draws the same, to a few percent."""
    if not layout.assembly.effects:
        return True
    points = points[:: max(len(points) // 60, 1)]
    finer = replace(objective, precision=objective.precision + 8)
    coarse, fine = (
        layout.density(each).evaluate(points, bar.batch(0))[0] for each in (objective, finer)
    )
    return bool(np.std(coarse - fine) < 0.03)
