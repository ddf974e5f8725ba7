"""From a tidy table to `Data`."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condlca import limits
from condlca.data import roles
from condlca.data.cells import THOUSANDS, Key, categories, factorize, key, listing, places, quoted
from condlca.data.coding import (
    TRUE_FALSE,
    ZERO_ONE,
    Coding,
    Column,
    find_codings,
    require_coding,
    stated_coding,
    truth_classes,
    value_key,
)
from condlca.data.dataset import Data, Reading
from condlca.data.layout import input_index, is_total, row_name
from condlca.data.table import find_column, read_table, reading_notes
from condlca.errors import InputError


def load(
    source: Any,
    *,
    tests: Sequence[str] | None = None,
    count: str | None = None,
    population: str | None = None,
    positive: Any = None,
    missing: Any = None,
    truth: str | None = None,
    sheet: str | None = None,
) -> Data:
    """Read test results from a CSV, TSV or xlsx file, a pandas or polars frame, or a 2-D array.

    tests: the test columns; by default all that are neither claimed below nor row identifiers.
    count: the column of pattern counts; by default one named count, freq, frequency or n.
    population: the column of populations; by default one named population.
    positive: the value that means positive, or a dict by test. Not needed for 0/1, 1/2,
        true/false, yes/no, pos/neg, positive/negative or +/-.
    missing: a value, or several, that mean no result, besides empty cells, NA, NaN and ".".
    truth: the column with the true class of the verified subjects.
    sheet: the sheet of a workbook that has several with data.

    Anything ambiguous raises `InputError`, which names the cell and the option that settles it.
    """
    options = (tests, count, population, positive, missing, truth, sheet)
    if isinstance(source, Data):
        if any(option is not None for option in options):
            raise InputError("These data are already loaded: give the options with the table.")
        return source
    return load_with(
        source,
        sheet=sheet,
        tests=tests,
        count=count,
        population=population,
        positive=positive,
        missing=missing,
        truth=truth,
    )


def as_data(source: Any, *, reserved: Iterable[str] = ()) -> Data:
    """`Data` as it is, or anything else loaded by default. A formula has claimed `reserved`."""
    return source if isinstance(source, Data) else load_with(source, reserved=reserved)


def load_with(
    source: Any,
    *,
    sheet: str | None = None,
    tests: Sequence[str] | None = None,
    count: str | None = None,
    population: str | None = None,
    positive: Any = None,
    missing: Any = None,
    truth: str | None = None,
    reserved: Iterable[str] = (),
) -> Data:
    """`load`, with the columns in `reserved` kept for a formula."""
    table = read_table(source, sheet=sheet)
    cells = dict(table.items())
    absent = tuple(
        read for v in _several(missing) if (read := value_key(v, "missing=")) is not None
    )
    column = partial(_column, table, cells, absent)

    chosen = [find_column(cells, name, "tests=") for name in _several(tests)]
    count, population, truth = (
        None if name is None else find_column(cells, name, option)
        for name, option in ((count, "count="), (population, "population="), (truth, "truth="))
    )
    claimed = Counter(name for name in (*chosen, count, population, truth) if name is not None)
    for name in (name for name, times in claimed.items() if times > 1):
        raise InputError(
            f"Column {quoted(name)} is named twice among tests=, count=, population= and truth=."
        )
    covariates = tuple(find_column(cells, name, "the formula") for name in reserved)
    free = [name for name in cells if name not in claimed]
    population = population or roles.named(free, {"population"}, "population=")
    free = [name for name in free if name != population and name not in covariates]
    count = count or _default_count(table, column, free, chosen)

    identifiers: dict[str, pd.Series] = {}
    if tests is None:
        free = [name for name in free if name != count]
        identifiers = {name: cells[name] for name in free if roles.is_identifier(name, cells[name])}
        chosen = [name for name in free if name not in identifiers]
    limits.check("tests", len(chosen), limits.TESTS)
    columns = _with_results([column(name) for name in chosen], required=tests is not None)
    if tests is None:
        columns = [found for found in columns if not roles.holds_remarks(found)]
    if not columns:
        raise InputError(
            f"No column holds test results: name them with tests=. The columns are: "
            f"{listing(cells, 30)}."
        )
    if tests is None:
        roles.refuse_doubtful_tests(columns)

    if isinstance(positive, Mapping):
        coded = dict.fromkeys([*chosen, *([truth] if truth else [])])
        positive = {find_column(coded, name, "positive="): v for name, v in positive.items()}
    codings = find_codings(columns, positive)
    truth_coding = None
    if truth and isinstance(positive, Mapping) and truth in positive:
        truth_coding = stated_coding([column(truth)], positive[truth], columns)
    reading = Reading(
        codings={test.name: codings[test.name] for test in columns},
        missing=absent,
        count=count,
        truth_coding=truth_coding,
        reserved=covariates,
        notes=reading_notes(table),
    )
    data = _assemble(table, columns, reading, population, column(truth) if truth else None)
    if count is None:
        roles.refuse_hidden_counts(identifiers, data.results)
    if data.n == 0:
        raise InputError(f"The table is empty: every count in column {quoted(count)} is zero.")
    return data


def as_data_like(source: Any, fitted: Data) -> Data:
    """New rows with the tests, coding and populations of the data that a model was fitted to."""
    data = source if isinstance(source, Data) else _read_like(source, fitted)
    if data.tests != fitted.tests:
        given = {name: place for place, name in enumerate(data.tests)}
        order = [given[find_column(given, test, "the fitted model")] for test in fitted.tests]
        reading = replace(data.reading, codings=None)
        data = replace(data, tests=fitted.tests, results=data.results[:, order], reading=reading)
    if not fitted.populations:
        return replace(data, populations=(), population=None)
    if data.population is None:
        if len(fitted.populations) > 1:
            raise InputError(
                f"The new rows need a column {quoted(fitted.reading.population)} with one of the "
                f"fitted populations: {listing(fitted.populations)}."
            )
        codes = np.zeros(len(data.counts), dtype=np.int32)
        return replace(data, populations=fitted.populations, population=codes)
    codes = places(data.populations, fitted.populations)
    if (codes < 0).any():
        raise InputError(
            f"Population {quoted(data.populations[codes.argmin()])} is not among the fitted "
            f"populations: {listing(fitted.populations)}."
        )
    return replace(data, populations=fitted.populations, population=codes[data.population])


def _read_like(source: Any, fitted: Data) -> Data:
    table, was = read_table(source), fitted.reading
    if isinstance(source, np.ndarray | list | tuple):  # an array's columns go by position
        if table.shape[1] != len(fitted.tests):
            raise InputError(
                f"The array has {table.shape[1]} columns, and the model {len(fitted.tests)} tests."
            )
        table.columns = list(fitted.tests)
    cells = dict(table.items())
    column = partial(_column, table, cells, was.missing)
    columns = [column(find_column(cells, test, "the fitted model")) for test in fitted.tests]
    codings = list(was.codings.values()) if was.codings else [ZERO_ONE] * len(columns)
    truth_coding = was.truth_coding
    if not all(coding.covers(new.values) for coding, new in zip(codings, columns, strict=True)):
        for plain in (ZERO_ONE, TRUE_FALSE):
            if all(plain.covers(new.values) for new in columns):
                codings, truth_coding = [plain] * len(columns), None
    for new, coding in zip(columns, codings, strict=True):
        require_coding(new, coding)

    by_test = {new.name: coding for new, coding in zip(columns, codings, strict=True)}
    others = {name.casefold(): name for name in cells if name not in by_test}
    truth = others.get(was.truth.casefold()) if fitted.truth is not None else None
    reading = Reading(
        codings=by_test,
        missing=was.missing,
        count=others.get((was.count or "").casefold()),
        truth_coding=truth_coding,
        reserved=was.reserved,
    )
    population = others.get(was.population.casefold()) if fitted.populations else None
    return _assemble(table, columns, reading, population, column(truth) if truth else None)


def _assemble(
    table: pd.DataFrame,
    tests: Sequence[Column],
    reading: Reading,
    population: str | None,
    truth: Column | None,
) -> Data:
    codings: Mapping[str, Coding] = reading.codings or {}
    results = np.array([test.results(codings[test.name]) for test in tests]).T
    counts = _counts(table, reading.count) if reading.count else np.ones(len(table), np.int64)
    used = {*codings, reading.count, truth.name if truth else None}
    others = {name: table[name].array.copy() for name in table.columns if name not in used}
    labels: tuple[str, ...] = ()
    codes = classes = None
    if population is not None:
        codes, labels = _populations(table, population)
        others[population] = pd.Categorical.from_codes(codes, labels)
        reading = replace(reading, population=population)
    if truth is not None:
        distinct = list(dict.fromkeys(codings.values()))
        classes, coding = truth_classes(truth, distinct, reading.truth_coding)
        reading = replace(reading, truth=truth.name, truth_coding=coding)
    return Data(
        tests=tuple(codings),
        results=results,
        counts=counts,
        populations=labels,
        population=codes,
        truth=classes,
        columns=pd.DataFrame(others, index=table.index, copy=False) if others else None,
        index=input_index(table),
        reading=reading,
    )


def _column(
    table: pd.DataFrame, cells: Mapping[str, pd.Series], missing: Collection[Key], name: str
) -> Column:
    return Column(name, cells[name].to_numpy(), missing, partial(row_name, table))


def _several(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _with_results(columns: list[Column], *, required: bool) -> list[Column]:
    for column in columns:
        if required and not column.values:
            raise InputError(
                f"Column {quoted(column.name)} has no results: leave it out of tests=."
            )
    return [column for column in columns if column.values]


def _default_count(
    table: pd.DataFrame, column: partial[Column], free: list[str], tests: list[str]
) -> str | None:
    count = roles.default_count(free)
    if count is None or not roles.could_be_test(column(count), len(table)):
        return count
    if tests and table.duplicated(tests).any():
        return None  # a test that the user left out: counts would not repeat a pattern
    raise InputError(
        f"Column {quoted(count)} could be a test or the counts: name it in tests= or in count=."
    )


def _counts(table: pd.DataFrame, name: str) -> NDArray[np.int64]:
    codes, distinct = factorize(table[name].to_numpy())
    counts = np.array([*map(_count, distinct), np.nan])[codes]
    wrong = ~(np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts)))
    if wrong.any():
        place = int(wrong.argmax())
        held = "is empty" if codes[place] < 0 else f"holds {quoted(distinct[codes[place]])}"
        raise InputError(
            f"Count column {quoted(name)} {held} in {row_name(table, place)}: "
            "a count is a whole number and cannot be negative."
        )
    limits.check("subjects", int(counts.clip(max=1e18).sum()), limits.SUBJECTS)
    return counts.astype(np.int64)


def _count(value: object) -> float:
    if isinstance(value, str) and THOUSANDS.fullmatch(value):  # counts have no decimals
        value = value.replace(",", "").replace(".", "")
    read = key(value)
    return read if isinstance(read, float) else np.nan


def _populations(table: pd.DataFrame, name: str) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    codes, labels = categories(table[name].to_numpy())
    if (codes < 0).any():
        raise InputError(
            f"Population column {quoted(name)} is empty in {row_name(table, int(codes.argmin()))}: "
            "every row needs a population."
        )
    for code, text in enumerate(labels):
        if is_total(text):
            raise InputError(
                f"Column {quoted(name)} holds {quoted(text)} in "
                f"{row_name(table, int((codes == code).argmax()))}: delete the rows of totals."
            )
    return codes, labels
