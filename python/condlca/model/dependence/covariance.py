"""Dependence through covariances between pairs of tests."""

from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from condlca import limits
from condlca.arrays import Floats
from condlca.errors import InputError
from condlca.model.assembly import Assembly, Block, Domain, Quantities, checked_within
from condlca.model.dependence import Dependence
from condlca.model.patterns import all_results
from condlca.model.priors import UNIFORM, Fixed
from condlca.options import flag, settle, test_names


@dataclass(frozen=True)
class Covariance(Dependence):
    """P(x_a, x_b | c) = p(x_a) p(x_b) + cov_c where the two results agree, and - cov_c where not.

    The prior is uniform over what the two accuracies allow, from zero if `positive`.
    """

    a: str
    b: str
    _: KW_ONLY
    within: str | int | Sequence[int] = "all"
    positive: bool = False

    def __post_init__(self) -> None:
        a, b = test_names("A covariance", [self.a, self.b])
        settle(
            self,
            a=a,
            b=b,
            within=checked_within(self.within),
            positive=flag("positive", self.positive),
        )

    def __str__(self) -> str:
        within = "" if self.within == "all" else f" within {self.within}"
        return f"a {'positive ' * self.positive}covariance between {self.a} and {self.b}{within}"

    @staticmethod
    def assemble(covariances: Sequence["Covariance"], assembly: Assembly) -> None:
        by_class: list[dict[frozenset[int], _Pair]] = [{} for _ in range(assembly.classes)]
        for covariance in covariances:
            _add_parameters(covariance, assembly, by_class)
        for c, pairs in enumerate(by_class):
            columns = sorted({column for pair in pairs for column in pair})
            assembly.claim(
                dict.fromkeys(assembly.tests[assembly.columns[k].test] for k in columns), [c]
            )
            for linked in _linked(pairs.values()):
                _add_block(assembly, c, linked)


_Pair = tuple[int, int, int, bool]  # two columns, the parameter, and whether it is positive


def _add_parameters(
    covariance: Covariance, assembly: Assembly, by_class: list[dict[frozenset[int], _Pair]]
) -> None:
    classes = assembly.classes_within(checked_within(covariance.within))
    first, second = assembly.columns_of([covariance.a, covariance.b])
    # Two tests that both vary meet only within a population.
    meeting = (
        zip(first, second, strict=True) if len(first) == len(second) else product(first, second)
    )
    for a, b in meeting:
        population = assembly.population_suffix(a) or assembly.population_suffix(b)
        added, labels, rates = [], [], []
        for c in reversed(classes):
            label = f"[{covariance.a},{covariance.b}|{assembly.class_name(c)}{population}]"
            if frozenset((a, b)) in by_class[c]:
                raise InputError(f"The model has cov{label} twice.")
            rates.append([assembly.rate(c, a), assembly.rate(c, b)])
            labels.append(f"corr{label}")
            added.append(_add_parameter(assembly, f"cov{label}", rates[-1], covariance.positive))
            if assembly.parameters[added[-1]].prior != Fixed(0):
                by_class[c][frozenset((a, b))] = (a, b, added[-1], covariance.positive)
        assembly.report(added)
        assembly.quantities.append(
            Quantities(labels, "correlation", partial(_correlations, added, rates))
        )
        if len(classes) == assembly.classes:
            assembly.per_class.append(added[::-1])


def _add_parameter(assembly: Assembly, name: str, rates: list[int], positive: bool) -> int:
    if assembly.covariances:
        known = Fixed(assembly.covariances[name])
    elif any(assembly.parameters[k].prior in (Fixed(0), Fixed(1)) for k in rates):
        known = Fixed(0)  # a test that never errs varies with nothing
    else:
        assembly.statements[name] = f"uniform on the {'positive ' * positive}range the rates allow"
        return assembly.add(name, "covariance", Domain.PROBABILITY, UNIFORM)
    assembly.statements[name] = str(known)
    return assembly.add(name, "covariance", Domain.REAL, known)


def _correlations(covariances: list[int], rates: list[list[int]], report: Floats) -> Floats:
    variances = (report[:, rates] * (1 - report[:, rates])).prod(axis=2)
    return np.clip(report[:, covariances] / np.sqrt(variances + 1e-300), -1, 1)


def _linked(pairs: Collection[_Pair]) -> list[list[_Pair]]:
    """The sets of pairs that shared tests connect."""
    label = np.arange(max((max(pair[:2]) for pair in pairs), default=0) + 1)
    for a, b, _, _ in pairs:
        label[label == label[b]] = label[a]
    groups: dict[int, list[_Pair]] = {}
    for pair in pairs:
        groups.setdefault(label[pair[0]], []).append(pair)
    return list(groups.values())


def _add_block(assembly: Assembly, c: int, pairs: list[_Pair]) -> None:
    columns = sorted({column for pair in pairs for column in pair[:2]})
    tests = {assembly.columns[k].test for k in columns}
    limits.check("tests linked by covariances", len(tests), limits.LINKED_TESTS)
    limits.check("covariances linked by their tests", len(pairs), limits.LINKED_PAIRS)
    local = [(columns.index(a), columns.index(b), k, positive) for a, b, k, positive in pairs]
    cells = _joint_cells(assembly.observed(columns), local)
    assembly.blocks.append(
        Block("Covariance", (columns, c, local, cells, bool(assembly.covariances)))
    )
    assembly.cost += 0.5


def _joint_cells(observed: NDArray[np.bool_], pairs: list[_Pair]) -> NDArray[np.int8]:
    """Every result of each set of tests that occurs in the data and holds several pairs."""
    cells, covered = [np.empty((0, observed.shape[1]), dtype=np.int8)], list[NDArray[np.bool_]]()
    for done in sorted(observed, key=lambda row: -row.sum()):
        several = sum(done[a] and done[b] for a, b, _, _ in pairs) > 1
        if several and not any((done <= wider).all() for wider in covered):
            covered.append(done)
            cells.append(all_results(done))
    return np.vstack(cells)
