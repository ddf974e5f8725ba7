"""What clinicians derive from sensitivity and specificity, for one test or for several combined."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from condlca.arrays import Floats
from condlca.errors import InputError
from condlca.model.assembly import require_tests
from condlca.model.layout import Layout
from condlca.model.patterns import MISSING
from condlca.options import choice, number, test_names
from condlca.progress import runner

_KINDS = {  # and the scale of each
    **dict.fromkeys(("se", "sp", "ppv", "npv"), "logit"),
    "lr_positive": "log",
    "lr_negative": "log",
    "youden": "signed",
}


class Measures(NamedTuple):
    """Named functions of the parameters. `compute` takes and gives a row per point."""

    names: Sequence[str]
    scales: Sequence[str]  # on which each is near normal: "logit", "log", "signed" or "plain"
    compute: Callable[[Floats], Floats]


class _Subject(NamedTuple):
    """A test or a combination. Its accuracy holds in one population, or in all if that is None."""

    label: str
    population: int | None


def of_tests(layout: Layout) -> Measures:
    subjects = [_Subject(column.label, column.population) for column in layout.assembly.columns]
    return _measures(layout, subjects, lambda points: layout.shares_and_rates(points)[1])


def of_combination(layout: Layout, tests: Sequence[str], rule: str) -> Measures:
    names = layout.assembly.tests
    tests = test_names("tests", [tests] if isinstance(tests, str) else tests, 1)
    require_tests(tests, names)
    serial = choice("rule", rule, ("any", "all")) == "all"
    varies = not set(tests).isdisjoint(layout.model.varying)
    subjects = (
        [_Subject(name, p) for p, name in enumerate(layout.populations)]
        if varies
        else [_Subject("", None)]
    )
    cells = np.tile(
        np.where(np.isin(names, tests), int(serial), MISSING).astype(np.int8), (len(subjects), 1)
    )

    def rates(points: Floats) -> Floats:
        agreeing = layout.given_class(
            points, cells, np.arange(len(subjects), dtype=np.int32)
        ).transpose(0, 2, 1)
        return np.clip(agreeing if serial else 1 - agreeing, 0, 1)

    return _measures(layout, subjects, rates)


def _measures(
    layout: Layout, subjects: list[_Subject], rates: Callable[[Floats], Floats]
) -> Measures:
    """`rates` gives points by classes by subjects."""
    if layout.model.classes != 2:
        raise InputError(
            f"Accuracy needs a model with two classes; this one has {layout.model.classes}."
        )
    # Predictive values depend on the prevalence, so there is one for each population.
    places = [
        (k, p, label if population is not None else "|".join(filter(None, [label, name])))
        for k, (label, population) in enumerate(subjects)
        for p, name in enumerate(layout.populations or ("",))
        if population in (None, p)
    ]
    subject, population, placed = map(list, zip(*places, strict=True))
    own = [label for label, _ in subjects]
    rows = [
        (f"{kind}[{label}]" if label else kind, scale)
        for kind, scale in _KINDS.items()
        for label in (placed if kind in ("ppv", "npv") else own)
    ]

    def compute(points: Floats) -> Floats:
        prevalence = layout.shares_and_rates(points)[0][:, population, 1]
        return _derived(rates(points), prevalence, subject)

    return Measures([name for name, _ in rows], [scale for _, scale in rows], compute)


def _derived(rates: Floats, prevalence: Floats, subject: list[int]) -> Floats:
    """Each of `_KINDS`. A column of `prevalence` gives predictive values of one `subject`."""
    false_positive, se = rates.transpose(1, 0, 2)
    sp = 1 - false_positive
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ppv = _share(prevalence * se[:, subject], (1 - prevalence) * false_positive[:, subject])
        npv = _share((1 - prevalence) * sp[:, subject], prevalence * (1 - se[:, subject]))
        return np.hstack([se, sp, ppv, npv, se / false_positive, (1 - se) / sp, se + sp - 1])


def _share(right: Floats, wrong: Floats) -> Floats:
    return right / (right + wrong)


def given_effect(layout: Layout, b: float) -> Measures:
    """F(intercept + loading * b) for every class and column."""
    b, assembly = number("b", b), layout.assembly
    labels = [
        f"p[{column.label}|{assembly.class_name(c)}]"
        for c in range(assembly.classes)
        for column in assembly.columns
    ]
    return Measures(
        labels,
        ["logit"] * len(labels),
        lambda points: layout.density().conditional_rates(points, b, runner()),
    )
