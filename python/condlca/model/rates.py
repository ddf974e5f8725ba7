"""The positive rate of each test in each class: with two classes, 1 - Sp and Se."""

from collections.abc import Sequence
from functools import partial

from condlca import limits
from condlca.arrays import Floats
from condlca.data import Data
from condlca.errors import InputError
from condlca.model.assembly import Assembly, Column, Domain, Quantities, require_tests
from condlca.model.priors import UNIFORM, Normal, Prior, of_complement


def columns_for(data: Data, varying: Sequence[str], classes: int) -> list[Column]:
    require_tests(varying, data.tests)
    if varying and len(data.populations) < 2:
        raise InputError(
            "varying needs data from several populations; name their column with population=."
        )
    count = len(data.tests) + len(varying) * (len(data.populations) - 1)
    limits.check("positive rates in the model", count * classes, limits.PARAMETERS)
    columns = []
    for j, test in enumerate(data.tests):
        if test in varying:
            columns += [Column(j, p, f"{test}|{name}") for p, name in enumerate(data.populations)]
        else:
            columns.append(Column(j, None, test))
    return columns


def add_rates(assembly: Assembly) -> None:
    two = assembly.classes == 2
    for c in range(assembly.classes):
        kind = ("sp", "se")[c] if two else "p"
        for column in assembly.columns:
            test = assembly.tests[column.test]
            name = (
                f"{kind}[{column.label if two else f'{test}|{c}{column.label.removeprefix(test)}'}]"
            )
            intercept = assembly.stated("intercept", column.label, test)
            prior: Prior = (
                (assembly.stated(kind, column.label, test) if two else None) or intercept or UNIFORM
            )
            assembly.statements[name] = (
                f"{prior} on the probit intercept" if isinstance(prior, Normal) else str(prior)
            )
            flipped = kind == "sp" and prior is not UNIFORM
            assembly.add(
                name, "rate", Domain.PROBABILITY, of_complement(prior) if flipped else prior
            )

    width = len(assembly.columns)
    assembly.per_class += [range(j, assembly.classes * width, width) for j in range(width)]
    if two:
        assembly.report(range(width, 2 * width))
        names = [parameter.name for parameter in assembly.parameters[:width]]
        assembly.quantities.append(Quantities(names, "rate", partial(_specificities, width)))
    else:
        assembly.report(range(assembly.classes * width))


def _specificities(width: int, report: Floats) -> Floats:
    return 1 - report[:, :width]
