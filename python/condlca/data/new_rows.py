"""New rows, read as the data were that a model was fitted to."""

from dataclasses import replace
from typing import Any

import numpy as np

from condlca.data.building import build
from condlca.data.cells import listing, places, quoted
from condlca.data.coding import (
    TRUE_FALSE,
    ZERO_ONE,
    Column,
    require_coding,
)
from condlca.data.dataset import Data, Reading
from condlca.data.table import find_column, read_table
from condlca.errors import InputError


def as_data_like(source: Any, fitted: Data) -> Data:
    """New rows with the tests, coding and populations of the data that a model was fitted to."""
    data = source if isinstance(source, Data) else _read_like(source, fitted)
    if data.tests != fitted.tests:
        given = {name: place for place, name in enumerate(data.tests)}
        order = [given[find_column(given, test, "the fitted model")] for test in fitted.tests]
        reading = replace(data.reading, codings=None)
        data = replace(data, tests=fitted.tests, results=data.results[:, order], reading=reading)
    return _in_populations_of(data, fitted)


def _in_populations_of(data: Data, fitted: Data) -> Data:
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
    names = [find_column(table.columns, test, "the fitted model") for test in fitted.tests]
    columns = [Column(table, name, was.missing) for name in names]
    codings = list(was.codings.values()) if was.codings else [ZERO_ONE] * len(columns)
    truth_coding = was.truth_coding
    if not all(coding.covers(new.values) for coding, new in zip(codings, columns, strict=True)):
        for plain in (ZERO_ONE, TRUE_FALSE):
            if all(plain.covers(new.values) for new in columns):
                codings, truth_coding = [plain] * len(columns), None
    for new, coding in zip(columns, codings, strict=True):
        require_coding(new, coding)

    by_test = {new.name: coding for new, coding in zip(columns, codings, strict=True)}
    others = {name.casefold(): name for name in table if name not in by_test}
    truth = others.get(was.truth.casefold()) if fitted.truth is not None else None
    reading = Reading(
        codings=by_test,
        missing=was.missing,
        count=others.get((was.count or "").casefold()),
        truth_coding=truth_coding,
        reserved=was.reserved,
    )
    population = others.get(was.population.casefold()) if fitted.populations else None
    return build(table, columns, reading, population, truth)
