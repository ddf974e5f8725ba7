"""The list of a model's parameters, which each part of the description adds to in turn."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from condlca import limits
from condlca.arrays import Floats
from condlca.data.cells import listing
from condlca.errors import InputError
from condlca.model.priors import Fixed, Prior, Priors
from condlca.options import choice, items, whole_number

Within = str | tuple[int, ...]
Role = Literal["share", "rate", "loading", "tau", "covariance", "correlation", "coefficient"]


class Domain(IntEnum):
    """As in cpp/diagnostic/parameter.hpp."""

    PROBABILITY = 0
    LOADING = 1
    POSITIVE = 2
    REAL = 3


class Parameter(NamedTuple):
    name: str
    role: Role
    domain: Domain
    prior: Prior  # of the core's value, which for a specificity is the false positive rate


class Quantities(NamedTuple):
    """Rows of the summary, computed from the core's report: a row per point in, and out."""

    names: Sequence[str]
    role: Role
    compute: Callable[[Floats], Floats]


class Block(NamedTuple):
    """A block of the core, by the name of its class and its arguments, so that it pickles."""

    kind: str
    arguments: tuple[Any, ...]


class Column(NamedTuple):
    """A test as the core sees it. One whose accuracy varies is a column per population."""

    test: int
    population: int | None
    label: str


def pick(positions: Sequence[int], report: Floats) -> Floats:
    return report[:, positions]


def checked_within(within: object) -> Within:
    if isinstance(within, str):
        return choice("within", within, ("all", "diseased", "healthy"))
    numbers = (
        [within] if isinstance(within, int | np.integer) else items("within", within, "classes")
    )
    if not numbers:
        raise InputError("within names no class.")
    return tuple(sorted({whole_number("A class in within", c, 0) for c in numbers}))


@dataclass
class Assembly:
    """The first parameters are the positive rates, class by class and column by column."""

    tests: tuple[str, ...]
    columns: list[Column]
    classes: int
    priors: Priors
    observed: Callable[[Sequence[int]], NDArray[np.bool_]]  # which of these columns occur together
    covariances: Mapping[str, float]  # known values, by name

    parameters: list[Parameter] = field(default_factory=list)
    quantities: list[Quantities] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    effects: dict[int, str] = field(default_factory=dict)  # the blocks that have a b, and its name
    per_class: list[Sequence[int]] = field(default_factory=list)  # trade places with the classes
    signs: list[tuple[list[int], bool]] = field(default_factory=list)  # loadings; is it a symmetry
    symmetric: bool = True  # whether the model itself treats all classes alike
    symmetric_priors: bool = True
    cost: float = 1  # of an evaluation, against one under independence
    statements: dict[str, str] = field(default_factory=dict)  # each prior as users state it
    _claimed: set[tuple[int, str]] = field(default_factory=set)
    _offered: dict[str, dict[str, None]] = field(default_factory=dict)

    def add(self, name: str, role: Role, domain: Domain, prior: Prior) -> int:
        if len(self.parameters) == limits.PARAMETERS:
            raise InputError(f"Too many parameters: the limit is {limits.PARAMETERS:,}.")
        if domain == Domain.POSITIVE and isinstance(prior, Fixed) and prior.value < 0:
            raise InputError(f"{name} cannot be negative, but is {prior}.")
        self.parameters.append(Parameter(name, role, domain, prior))
        return len(self.parameters) - 1

    def report(self, positions: Sequence[int]) -> None:
        """List these parameters, all of one role, in the summary."""
        names = [self.parameters[k].name for k in positions]
        role = self.parameters[positions[0]].role
        self.quantities.append(Quantities(names, role, partial(pick, positions)))

    def rate(self, c: int, column: int) -> int:
        return c * len(self.columns) + column

    def class_name(self, c: int) -> str:
        return ("healthy", "diseased")[c] if self.classes == 2 else str(c)

    def population_suffix(self, column: int) -> str:
        """What follows the test in a column's label: "|herd", or nothing."""
        test, _, label = self.columns[column]
        return label.removeprefix(self.tests[test])

    def classes_within(self, within: Within) -> tuple[int, ...]:
        if within == "all":
            return tuple(range(self.classes))
        if isinstance(within, str):
            if self.classes != 2:
                raise InputError(
                    f"within={within!r} needs two classes; give class numbers instead."
                )
            within = (int(within == "diseased"),)
        if within[-1] >= self.classes:
            raise InputError(
                f"within names class {within[-1]}, but classes run from 0 to {self.classes - 1}."
            )
        self.symmetric &= len(within) == self.classes
        return within

    def columns_of(self, tests: Sequence[str]) -> list[list[int]]:
        require_tests(tests, self._columns_by_test)
        return [self._columns_by_test[test] for test in tests]

    @cached_property
    def _columns_by_test(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {test: [] for test in self.tests}
        for position, column in enumerate(self.columns):
            found[self.tests[column.test]].append(position)
        return found

    def claim(self, tests: Iterable[str], classes: Sequence[int]) -> None:
        for test in tests:
            for c in classes:
                if (c, test) in self._claimed:
                    raise InputError(
                        f"Test {test!r} is in two kinds of dependence in class "
                        f"{self.class_name(c)}. Give each random effect its own tests=, and keep "
                        "covariances off them."
                    )
                self._claimed.add((c, test))

    def stated(self, field: str, *names: str) -> Prior | None:
        """The user's prior for a parameter that goes by these names, the most particular first."""
        self._offered.setdefault(field, {}).update(dict.fromkeys(names))
        stated = getattr(self.priors, field)
        if isinstance(stated, Mapping):
            return next((stated[name] for name in names if name in stated), None)
        return stated

    def refuse_unused_priors(self) -> None:
        for name, stated in self.priors.stated().items():
            offered = self._offered.get(name)
            # One prior for all is harmless where the model has none of them: the same priors can
            # then serve the models that are being compared.
            if offered is None and name in ("prevalence", "se", "sp"):
                needs = "two classes" + " and no formula" * (name == "prevalence")
                raise InputError(f"A prior on {name} needs a model with {needs}.")
            unknown = (
                [key for key in stated if key not in offered]
                if offered is not None and isinstance(stated, Mapping)
                else []
            )
            if unknown:
                raise InputError(
                    f"The priors for {name} name {unknown[0]!r}, which is not among: "
                    f"{listing(offered or ()) or 'none'}."
                )


def require_tests(names: Iterable[str], tests: Collection[str]) -> None:
    for name in names:
        if name not in tests:
            raise InputError(f"There is no test {name!r}. The tests are {listing(tests)}.")
