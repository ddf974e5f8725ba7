"""The positive rate of each test in each class: with two classes, 1 - Sp and Se."""

from collections.abc import Sequence
from functools import partial
from itertools import product

from condlca import limits
from condlca.arrays import Floats
from condlca.data import Data
from condlca.errors import InputError
from condlca.model.assembly import Assembly, Column, Domain, Quantities, require_tests
from condlca.model.priors import UNIFORM, Normal, of_complement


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
    width = len(assembly.columns)
    for c, column in product(range(assembly.classes), range(width)):
        _add_rate(assembly, c, column)
    assembly.per_class += [range(j, assembly.classes * width, width) for j in range(width)]
    if assembly.classes == 2:
        assembly.report(range(width, 2 * width))
        names = [parameter.name for parameter in assembly.parameters[:width]]
        assembly.quantities.append(Quantities(names, "rate", partial(_specificities, width)))
    else:
        assembly.report(range(assembly.classes * width))


def _add_rate(assembly: Assembly, c: int, column: int) -> None:
    label, test = assembly.columns[column].label, assembly.tests[assembly.columns[column].test]
    prior = assembly.stated("intercept", label, test) or UNIFORM
    kind, name = "p", f"p[{test}|{c}{assembly.population_suffix(column)}]"
    if assembly.classes == 2:
        kind = ("sp", "se")[c]
        name, prior = f"{kind}[{label}]", assembly.stated(kind, label, test) or prior
    assembly.statements[name] = str(prior) + " on the probit intercept" * isinstance(prior, Normal)
    flipped = kind == "sp" and prior is not UNIFORM
    assembly.add(name, "rate", Domain.PROBABILITY, of_complement(prior) if flipped else prior)


def _specificities(width: int, report: Floats) -> Floats:
    return 1 - report[:, :width]
