"""Dependence through normal random effects."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import NDArray

from condlca.errors import InputError
from condlca.model.assembly import Assembly, Block, Domain, checked_within
from condlca.model.dependence import Dependence
from condlca.model.priors import DEFAULTS, Fixed, Prior, is_even
from condlca.options import choice, flag, items, settle, test_names

Groups = Sequence[Sequence[str]]


@dataclass(frozen=True)
class RandomEffect(Dependence):
    """P(x | c) = integral over b ~ N(0, 1) of prod_j F(+-(a_cj + loading_j * b)).

    `tests`: those that it acts on; all by default. `loadings`: "test" for one each, "shared" for
    one in all, or lists of tests that share one (the rest have their own). `within`: "all",
    "diseased", "healthy" or class numbers. `by_class`: separate loadings in each class.
    """

    tests: Sequence[str] | None = None
    _: KW_ONLY
    loadings: str | Groups = "test"
    within: str | int | Sequence[int] = "all"
    by_class: bool = False
    positive: bool = False

    def __post_init__(self) -> None:
        settle(
            self,
            tests=None if self.tests is None else test_names("A random effect", self.tests, 2),
            loadings=_checked_loadings(self.loadings),
            within=checked_within(self.within),
            by_class=flag("by_class", self.by_class),
            positive=flag("positive", self.positive),
        )

    def __str__(self) -> str:
        tests = "" if self.tests is None else f" on {', '.join(self.tests)}"
        loadings = (
            _describe_loadings(self.loadings, "test")
            + ", positive" * self.positive
            + ", by class" * self.by_class
        )
        within = "" if self.within == "all" else f", within {self.within}"
        return f"a random effect{tests} ({loadings}{within})"

    @staticmethod
    def assemble(effects: Sequence["RandomEffect"], assembly: Assembly) -> None:
        covered = Counter(test for effect in effects for test in effect.tests or assembly.tests)
        for effect in effects:
            tests = effect.tests or assembly.tests
            table = _add_loadings(
                assembly,
                tests,
                _groups(effect.loadings, tests, [[test] for test in tests]),
                assembly.classes_within(checked_within(effect.within)),
                bare=effect.loadings == "shared" and len(effects) == 1 and not assembly.effects,
                by_class=effect.by_class,
                name_class=effect.by_class or any(covered[test] > 1 for test in tests),
                positive=effect.positive,
            )
            _add_block(assembly, "RandomEffect", tests, table)
            assembly.cost += 7 * assembly.classes * len(tests) / len(assembly.tests)


@dataclass(frozen=True)
class TwoLevelEffect(Dependence):
    """A random effect with F(a_cj + loading_j * (b + tau * t_occasion)), t ~ N(0, 1) per occasion.

    `occasions`: equally long lists of tests, in the same order. `loadings`: "test" for one per
    place in those lists, "shared", or lists of tests that share one.
    """

    occasions: Groups
    _: KW_ONLY
    loadings: str | Groups = "test"

    def __post_init__(self) -> None:
        occasions = _checked_groups("occasions", self.occasions)
        if len(occasions) < 2 or len({len(tests) for tests in occasions}) > 1:
            sizes = [len(tests) for tests in occasions]
            raise InputError(
                f"occasions must be two or more equally long lists; their lengths are {sizes}."
            )
        settle(self, occasions=occasions, loadings=_checked_loadings(self.loadings))

    def __str__(self) -> str:
        loadings = _describe_loadings(self.loadings, "repeated test")
        return f"a two-level effect over {len(self.occasions)} occasions ({loadings})"

    @staticmethod
    def assemble(effects: Sequence["TwoLevelEffect"], assembly: Assembly) -> None:
        for effect in effects:
            tests = [test for occasion in effect.occasions for test in occasion]
            groups = _groups(effect.loadings, tests, list(zip(*effect.occasions, strict=True)))
            bare = effect.loadings == "shared" and len(effects) == 1 and not assembly.effects
            table = _add_loadings(assembly, tests, groups, range(assembly.classes), bare=bare)
            name = "tau" if len(effects) == 1 else f"tau[{tests[0]}]"
            prior = assembly.stated("tau", tests[0]) or DEFAULTS["tau"]
            assembly.statements[name] = _stated(prior, positive=True)
            tau = assembly.add(name, "tau", Domain.POSITIVE, prior)
            assembly.report([tau])
            sizes = [sum(map(len, assembly.columns_of(occasion))) for occasion in effect.occasions]
            _add_block(assembly, "TwoLevelEffect", tests, table, sizes, tau)
            assembly.cost += 20 * assembly.classes


def _checked_groups(name: str, groups: object) -> tuple[tuple[str, ...], ...]:
    checked = tuple(
        test_names(f"Each list in {name}", group, 1)
        for group in items(name, groups, "lists of tests")
    )
    test_names(name, [test for group in checked for test in group])
    return checked


def _checked_loadings(loadings: object) -> str | Groups:
    if isinstance(loadings, str):
        return choice("loadings", loadings, ("test", "shared"))
    return _checked_groups("loadings", loadings)


def _describe_loadings(loadings: str | Groups, each: str) -> str:
    if isinstance(loadings, str):
        return "one shared loading" if loadings == "shared" else f"a loading per {each}"
    return "loadings shared in groups"


def _groups(loadings: str | Groups, tests: Sequence[str], by_test: Groups) -> Groups:
    """The sets of tests that each have one loading."""
    if isinstance(loadings, str):
        return [tests] if loadings == "shared" else by_test
    grouped = {test for group in loadings for test in group}
    if strays := grouped.difference(tests):
        raise InputError(f"loadings names {min(strays)!r}, which is not a test of that effect.")
    return [*loadings, *([test] for test in tests if test not in grouped)]


def _add_loadings(
    assembly: Assembly,
    tests: Sequence[str],
    groups: Groups,
    classes: Sequence[int],
    *,
    bare: bool,
    by_class: bool = False,
    name_class: bool = False,
    positive: bool = False,
) -> NDArray[np.int32]:
    """The loading of each test (column) in each class (row), or -1."""
    assembly.columns_of(tests)
    assembly.claim(tests, classes)
    place = {test: k for k, test in enumerate(tests)}
    table = np.full((assembly.classes, len(tests)), -1, dtype=np.int32)
    for alike in [[c] for c in classes] if by_class else [list(classes)]:
        in_class = [",".join(map(assembly.class_name, alike))] * name_class
        added = []
        for group in groups:
            label = "|".join([",".join(group)] * (not bare) + in_class)
            added.append(_add_loading(assembly, label, group, positive))
            table[np.ix_(alike, [place[test] for test in group])] = added[-1]
        assembly.report(added)
        priors = [assembly.parameters[k].prior for k in added]
        sign_is_given = positive or any(isinstance(p, Fixed) and p.value for p in priors)
        if not sign_is_given and not all(isinstance(prior, Fixed) for prior in priors):
            assembly.signs.append((table[alike[0]].tolist(), all(map(is_even, priors))))
    if by_class and len(classes) == assembly.classes:
        assembly.per_class += np.unique(table, axis=1).T.tolist()
    return table


def _add_loading(assembly: Assembly, label: str, tests: Sequence[str], positive: bool) -> int:
    name, own = (f"loading[{label}]", [label]) if label else ("loading", [])
    stated = {prior for test in tests if (prior := assembly.stated("loading", *own, test))}
    if len(stated) > 1:
        raise InputError(f"The tests that share {name} have different priors for it.")
    prior = stated.pop() if stated else DEFAULTS["loading"]
    assembly.statements[name] = _stated(prior, positive)
    return assembly.add(name, "loading", Domain.POSITIVE if positive else Domain.LOADING, prior)


def _stated(prior: Prior, positive: bool) -> str:
    return str(prior) + " cut off at zero" * (positive and not isinstance(prior, Fixed))


def _add_block(
    assembly: Assembly, kind: str, tests: Sequence[str], table: NDArray[np.int32], *more: object
) -> None:
    copies = assembly.columns_of(tests)
    columns = [column for copy in copies for column in copy]
    table = np.repeat(table, [len(copy) for copy in copies], axis=1)
    assembly.effects[len(assembly.blocks)] = ",".join(tests)
    assembly.blocks.append(Block(kind, (columns, table, *more)))
