"""Reading columns of concentrations, and the tables that give a number for each of their cells."""

import re
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from condlca.arrays import Floats
from condlca.data.cells import Key, factorize, key, label, listing, quoted, several
from condlca.data.layout import row_name
from condlca.data.table import find_column, read_table
from condlca.errors import InputError

_NON_DETECT = re.compile(r"[<≤].+|n\.? ?d\.?|bdl|blod|(not |non-?|un)detect(ed|able)?|below lod")
_SMALLEST, _LARGEST = 1e-100, 1e100


def is_non_detect(cell: object) -> bool:
    return isinstance(cell, str) and _NON_DETECT.fullmatch(cell.casefold()) is not None


def read_concentrations(
    table: pd.DataFrame, name: str, cells: Any, missing: Collection[Key], advice: str
) -> Floats:
    """A column with 0 for each non-detect and NaN for each missing cell."""
    if cells.dtype.kind in "iuf":
        values = cells.astype(float)
        if codes := [code for code in missing if isinstance(code, float)]:
            values[np.isin(values, codes)] = np.nan
    else:
        places, distinct = factorize(cells)
        values = np.array([*(_concentration(cell, missing) for cell in distinct), np.nan])[places]
    wrong = (values > _LARGEST) | ((values < _SMALLEST) & (values != 0))
    if wrong.any():
        place = int(wrong.argmax())
        raise InputError(
            f"Column {quoted(name)} holds {quoted(cells[place])} in {row_name(table, place)}, "
            "which is not a concentration. Write a non-detect as 0, ND or <limit, and list values "
            f"that mean not measured in missing=.{advice}"
        )
    return values


def _concentration(cell: object, missing: Collection[Key]) -> float:
    read = key(cell)
    if read is None or read in missing:
        return np.nan
    if isinstance(read, float):
        return read
    return 0.0 if is_non_detect(read) else -1.0


def undo_substitution(names: Sequence[str], columns: Sequence[Floats], wanted: Any) -> list[str]:
    """Turns substituted values into non-detects, and says in which columns."""
    if wanted is False:
        return []
    by_look = wanted is None or wanted is True
    named = () if by_look else [find_column(names, c, "substituted=") for c in several(wanted)]
    changed = []
    for name, values in zip(names, columns, strict=True):
        found = _substitute(values) if by_look else None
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


def _substitute(values: Floats) -> tuple[float, int] | None:
    """The smallest value and its count, if it repeats more than rounding would explain."""
    detected = values[values > 0]
    if len(detected) == 0:
        return None
    smallest = detected.min()
    times = int((detected == smallest).sum())
    if times < max(4, 0.03 * len(detected)):
        return None
    above = np.unique(detected, return_counts=True)[1][1:4]
    return (float(smallest), times) if times > 3 * above.max(initial=0) else None


def read_limits(limits: Any, biomarkers: Sequence[str], observed: Any) -> Floats | None:
    """Detection limits as one row for all subjects, or one row for each."""
    if limits is None:
        return None
    values = read_cells(limits, "limits=", biomarkers, observed)
    wrong = ~((values >= _SMALLEST) & (values <= _LARGEST)) & observed
    if wrong.any():
        name = biomarkers[int(wrong.any(axis=0).argmax())]
        raise InputError(f"The detection limit of {quoted(name)} in limits= must be positive.")
    return values


def read_cells(source: Any, option: str, biomarkers: Sequence[str], observed: Any) -> Floats:
    """From a dict by biomarker, or a table with one row or the data's rows. It may have gaps only
    where the concentration is missing."""
    if isinstance(source, Real):
        source = dict.fromkeys(biomarkers, source)
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame([{label(name): value for name, value in source.items()}])
    table = read_table(source)
    if isinstance(source, np.ndarray | list) and table.shape[1] == len(biomarkers):
        table.columns = list(biomarkers)
    if len(table) not in (1, len(observed)):
        raise InputError(
            f"The table in {option} has {len(table):,} rows, and the data have {len(observed):,}."
        )
    known = {name.casefold() for name in table}
    if lacking := [name for name in biomarkers if name.casefold() not in known]:
        raise InputError(f"{option} gives no value for {listing(lacking)}: give one for each.")
    chosen = table[[find_column(table.columns, name, option) for name in biomarkers]]
    values = chosen.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    gaps = ~(np.abs(values) <= _LARGEST)
    if (wrong := gaps & observed).any():
        row, column = np.argwhere(wrong)[0]
        where = f" in {row_name(table, int(row))}" if len(table) > 1 else ""
        raise InputError(f"{option} has no number for {quoted(biomarkers[column])}{where}.")
    return np.where(gaps, np.nan, values)
