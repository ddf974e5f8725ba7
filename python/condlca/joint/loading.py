"""From a user's file or frame to the joint model's data."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condlca import limits as bounds
from condlca.arrays import Floats
from condlca.data.cells import Key, listing, quoted
from condlca.data.coding import KNOWN, Coding, Column, stated_coding, value_key
from condlca.data.layout import is_unnamed, row_name
from condlca.data.roles import is_identifier
from condlca.data.table import find_column, read_table, reading_notes
from condlca.errors import InputError
from condlca.joint.concentrations import (
    is_non_detect,
    read_cells,
    read_concentrations,
    read_limits,
    substitute,
)
from condlca.joint.data import Data

_ASK = " If it is no biomarker, name those that are with biomarkers=."
_IDENTIFIER = re.compile(
    r"(.*[\W_]|subject|patient|sample)?(id|no|nr)\.?|subject|patient|sample|seqn"
)
_COVARIATE = re.compile(r"(.*[\W_])?(age|bmi|weight|height|income)([\W_].*)?")


def load(
    source: Any,
    outcome: str = "y",
    biomarkers: str | Sequence[str] | None = None,
    limits: Any = None,
    *,
    tables: Mapping[str, Any] | None = None,
    substituted: bool | Sequence[str] | None = None,
    positive: Any = None,
    missing: Any = None,
    sheet: str | None = None,
) -> Data:
    """Read an outcome and concentrations from a CSV, TSV or xlsx file, or a pandas or polars frame.

    0, "ND" and "<0.05" are non-detects; an empty cell or NA is missing.

    biomarkers: columns, or patterns such as "PCB*". Other columns are kept for formulas. By default
        every column but the outcome and identifiers.
    limits: detection limits, as a dict by biomarker or a table with a limit for every cell.
    tables: covariates that differ by biomarker, by the name that formulas use; each like `limits`.
    substituted: the columns whose smallest value stands for a non-detect (LOD/2 and the like); True
        for all in which it repeats often, False for none. Left out, such a column is an error.
    positive: the outcome's value that means diseased, unless it is 0/1, yes/no or the like.
    missing: a value, or several, that mean not measured.
    sheet: the sheet of a workbook that has several with data.
    """
    return load_with(
        source, (), outcome, biomarkers, limits, tables, substituted, positive, missing, sheet
    )


def load_with(
    source: Any,
    reserved: Iterable[str],
    outcome: str = "y",
    biomarkers: Any = None,
    limits: Any = None,
    tables: Mapping[str, Any] | None = None,
    substituted: Any = None,
    positive: Any = None,
    missing: Any = None,
    sheet: str | None = None,
) -> Data:
    """`load`, when formulas have claimed the columns in `reserved`."""
    if isinstance(source, Data):
        raise InputError("These data are already loaded: give the options with the table.")
    table = read_table(source, sheet=sheet)
    name = find_column(table.columns, outcome, "outcome=")
    covariates = [find_column(table.columns, wanted, "the formula") for wanted in reserved]
    absent = tuple(
        read for cell in _several(missing) if (read := value_key(cell, "missing=")) is not None
    )
    coding = _outcome_coding(_column(table, name, absent), positive)
    chosen = _choose(table, name, biomarkers, covariates)
    return _assemble(table, name, coding, chosen, absent, limits, tables, substituted)


def as_data(source: Any, reserved: Iterable[str] = ()) -> Data:
    """`Data` as it is, or anything else loaded by default."""
    return source if isinstance(source, Data) else load_with(source, reserved)


def as_data_like(source: Any, fitted: Data) -> Data:
    """New subjects, read as `fitted` was. They need no outcome."""
    if isinstance(source, Data):
        if source.biomarkers != fitted.biomarkers:
            raise InputError(f"The data need the fitted biomarkers: {listing(fitted.biomarkers)}.")
        return source
    table = read_table(source)
    names = [find_column(table.columns, name, "the fit") for name in fitted.biomarkers]
    outcome = next((c for c in table if c.casefold() == fitted.outcome_name.casefold()), None)
    if outcome is None:
        table = table.assign(**{(outcome := fitted.outcome_name): np.nan})
    by_column = fitted.limits is not None and len(fitted.limits) == 1
    limits = fitted.limits if by_column else None
    return _assemble(
        table, outcome, fitted.coding, (names, False), fitted.missing, limits, None, False
    )


def _several(values: Any) -> list[Any]:
    return [] if values is None else list(values) if pd.api.types.is_list_like(values) else [values]


def _column(table: pd.DataFrame, name: str, missing: Collection[Key]) -> Column:
    return Column(name, table[name].to_numpy(), missing, partial(row_name, table))


def _outcome_coding(column: Column, positive: object) -> Coding:
    if len(column.values) < 2:
        raise InputError(
            f"The outcome {quoted(column.name)} never varies: the model needs subjects with the "
            "disease and without it."
        )
    if positive is not None:
        return stated_coding([column], positive, [column])
    times = column.frequencies()
    return max(KNOWN, key=lambda coding: times[coding.positive] + times[coding.negative or 0.0])


def _outcome(column: Column, coding: Coding) -> Floats:
    for value in column.values:
        if not coding.covers([value]):
            raise InputError(
                f"The outcome must be binary, but column {column.holds(value)}. Say which value "
                "means diseased with positive=, and list any that mean unknown in missing=."
            )
    codes = column.results(coding)
    return np.where(codes < 0, np.nan, codes)


def _choose(
    table: pd.DataFrame, outcome: str, wanted: Any, reserved: Collection[str]
) -> tuple[list[str], bool]:
    """The biomarkers' columns, and whether they were guessed."""
    others = [name for name in table if name != outcome]
    if wanted is None:
        found = [c for c in others if c not in reserved and not _is_identifier(c, table[c])]
    else:
        found = [name for entry in _several(wanted) for name in _matches(table, others, entry)]
    if outcome in found:
        raise InputError(f"Column {quoted(outcome)} is the outcome, and cannot be a biomarker too.")
    if not found:
        raise InputError("There are no biomarkers: name their columns with biomarkers=.")
    return list(dict.fromkeys(found)), wanted is None


def _matches(table: pd.DataFrame, names: Sequence[str], entry: object) -> list[str]:
    is_pattern = isinstance(entry, str) and entry not in table.columns and set(entry) & set("*?[")
    pattern = str(entry).casefold()
    if is_pattern and (found := [name for name in names if fnmatchcase(name.casefold(), pattern)]):
        return found
    return [find_column(table.columns, entry, "biomarkers=")]


def _is_identifier(name: str, cells: pd.Series) -> bool:
    """Concentrations are all different too, so a column of numbers needs more to show for it."""
    if is_unnamed(name) or _IDENTIFIER.fullmatch(name.casefold()):
        return cells.dtype.kind not in "iuf" or bool((cells.dropna() % 1 == 0).all())
    if cells.dtype.kind in "iuf":
        return len(cells) > 2 and bool((np.diff(cells) == 1).all())
    texts = (isinstance(cell, str) and not is_non_detect(cell) for cell in cells.dropna())
    return all(texts) and is_identifier(name, cells)


def _refuse_doubtful(name: str, values: Floats) -> None:
    detected = values[values > 0]
    if len(detected) and (detected == np.floor(detected)).all():
        raise InputError(f"Column {quoted(name)} holds only whole numbers.{_ASK}")
    if _COVARIATE.fullmatch(name.casefold()):
        raise InputError(f"Column {quoted(name)} may be a covariate, by its name.{_ASK}")


def _undo_substitution(names: Sequence[str], columns: Sequence[Floats], wanted: Any) -> list[str]:
    """Turns substituted values into non-detects, and says in which columns."""
    if wanted is False:
        return []
    by_look = wanted is None or wanted is True
    named = () if by_look else [find_column(names, c, "substituted=") for c in _several(wanted)]
    changed = []
    for name, values in zip(names, columns, strict=True):
        found = substitute(values) if by_look else None
        if found and wanted is None:
            raise InputError(
                f"The smallest value of column {quoted(name)}, {found[0]:g}, occurs {found[1]:,} "
                "times, so it may stand for non-detects (LOD/2 or the like). Say whether such "
                "values do with substituted= (True, False, or a list of their columns)."
            )
        if found or name in named:
            values[values == values[values > 0].min(initial=np.inf)] = 0
            changed.append(name)
    return [f"The smallest value was read as a non-detect in {listing(changed)}."] * bool(changed)


def _assemble(
    table: pd.DataFrame,
    outcome: str,
    coding: Coding,
    chosen: tuple[list[str], bool],
    missing: tuple[Key, ...] = (),
    limits: Any = None,
    tables: Mapping[str, Any] | None = None,
    substituted: Any = None,
) -> Data:
    names, guessed = chosen
    bounds.check("biomarkers", len(names), bounds.BIOMARKERS)
    bounds.check("concentrations", len(names) * len(table), bounds.CONCENTRATIONS)
    status = _outcome(_column(table, outcome, missing), coding)
    columns = []
    for name in names:
        cells = table[name].to_numpy()
        columns.append(read_concentrations(table, name, cells, missing, _ASK if guessed else ""))
        if guessed:
            _refuse_doubtful(name, columns[-1])
    notes = [*_undo_substitution(names, columns, substituted), *reading_notes(table)]
    concentrations = np.column_stack(columns)
    observed = ~np.isnan(concentrations)
    if not isinstance(tables, Mapping | None):
        raise InputError("tables= takes a dict from each covariate's name to its table.")
    return Data(
        outcome_name=outcome,
        outcome=status,
        biomarkers=tuple(names),
        concentrations=concentrations,
        columns=table.drop(columns=[outcome, *names]),
        limits=read_limits(limits, names, observed),
        tables={
            str(name): read_cells(cells, f"tables[{quoted(name)}]", names, observed)
            for name, cells in (tables or {}).items()
        },
        coding=coding,
        missing=missing,
        notes=tuple(notes),
    )
