"""What one cell, or one column of cells, says: a number, a word, a label or nothing."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Key = float | str  # a value stripped of its spelling: 1, 1.0 and " 1" are one key

MISSING_WORDS = frozenset({"", "na", "nan", ".", "n/a", "#n/a", "<na>", "null"})
WORD_PAIRS = (("true", "false"), ("yes", "no"), ("positive", "negative"), ("+", "-"))
_SYNONYMS = {"pos": "positive", "neg": "negative", "\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"}
_RESULT_WORDS = frozenset(word for pair in WORD_PAIRS for word in pair)
_FEW_VALUES = 4

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(rf"[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?", re.ASCII)
    for mark in ".,"
}
# 1 234 and 1,234.5 can be read in one way only; 1,234 can be read in two.
_GROUPED = {
    mark: re.compile(
        rf"[+-]?[1-9]\d{{0,2}}(([ ']\d{{3}})+([{mark}]\d+)?|([{other}]\d{{3}})+[{mark}]\d+)",
        re.ASCII,
    )
    for mark, other in _OTHER_MARK.items()
}
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+", re.ASCII)


def tidy_text(value: object) -> str:
    """Text without stray spaces or control characters, with accents composed."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", str(value))).split())


def folded(text: str) -> str:
    """One form for the ways to type a word: any case or letter width, or a closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def number(text: str, decimal: str = ".") -> float | None:
    """The number that `text` spells with the decimal mark `decimal`, if any."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if _NUMBER[decimal].fullmatch(text) or _GROUPED[decimal].fullmatch(text):
        return float(re.sub(f"[ '{_OTHER_MARK[decimal]}]", "", text).replace(",", "."))
    return None


def shows_decimal_mark(texts: Iterable[str], mark: str) -> bool:
    """Whether some text is a number in which `mark` cannot be a thousands separator."""
    return any(
        mark in text and number(text, mark) is not None and not THOUSANDS.fullmatch(text)
        for text in texts
    )


def key(value: object) -> Key | None:
    """The value whatever its spelling, or None if it is missing."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if _is_number(value):
        return None if value != value else float(value)
    text = folded(tidy_text(value))
    if text in MISSING_WORDS:
        return None
    parsed = number(text)
    return _SYNONYMS.get(text, text) if parsed is None else parsed


def is_value(text: str) -> bool:
    """Whether `text` reads as a number, a result or a missing value rather than as a name."""
    read = key(text.replace(",", "."))
    return not isinstance(read, str) or read in _RESULT_WORDS


def label(value: object) -> str:
    """The value as a user would type it: 3 and not 3.0."""
    if (
        isinstance(value, float | np.floating)
        and float(value).is_integer()
        and abs(float(value)) < 1e16
    ):
        return str(int(value))
    return tidy_text(value)


def quoted(value: object) -> str:
    """The value for a one-line message."""
    text = label(value)
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def listing(names: Iterable[object], most: int = 12) -> str:
    """The first few names, for a one-line message."""
    shown = [label(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def several(values: Any) -> list[Any]:
    """An option that takes nothing, one value or a list, as a list."""
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def factorize(values: Any) -> tuple[NDArray[np.signedinteger], list[Any]]:
    """Each cell's position among the distinct values (-1 if empty), and those values."""
    is_numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
    if is_numeric and (few := _factorize_few(np.ascontiguousarray(values))):
        return few
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # cells that hold lists or dicts
        codes, distinct = pd.factorize(np.array([str(cell) for cell in values], dtype=object))
    return codes, distinct.tolist()


def _factorize_few(numbers: NDArray[Any]) -> tuple[NDArray[np.int8], list[Any]] | None:
    """By a comparison for each value, which is many times faster than hashing every cell."""
    codes, unplaced = np.full(len(numbers), -1, dtype=np.int8), numbers == numbers
    distinct: list[Any] = []
    while unplaced.any():
        if len(distinct) == _FEW_VALUES:
            return None
        value = numbers[unplaced.argmax()]
        distinct.append(value.item())
        codes += unplaced.view(np.int8)
        unplaced &= numbers != value
    return codes, distinct


def categories(values: Any) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    """Codes (-1 if empty) and labels in order of first appearance, whatever the letter case."""
    codes, distinct = factorize(values)
    seen: dict[str, tuple[int, str]] = {}
    merged = [seen.setdefault(folded(text), (len(seen), text))[0] for text in map(label, distinct)]
    return np.array([*merged, -1], dtype=np.int32)[codes], tuple(text for _, text in seen.values())


def places(labels: Iterable[str], known: Iterable[str]) -> NDArray[np.int32]:
    """Each label's position among the known ones, or -1."""
    found = {folded(text): place for place, text in enumerate(known)}
    return np.array([found.get(folded(text), -1) for text in labels], dtype=np.int32)


def tidy_column(column: pd.Series, decimal: str = ".") -> Any:
    """The column with numbers as numbers, missing values as NaN and other text trimmed."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    codes, distinct = factorize(column.to_numpy() if column.dtype == object else column.array)
    distinct = [_plain(value) for value in distinct]
    other = _OTHER_MARK[decimal]
    texts = (value for value in distinct if isinstance(value, str))
    marks = (decimal, other) if shows_decimal_mark(texts, other) else (decimal,)
    cells = [*(_read(value, marks) for value in distinct), np.nan]
    numeric = all(type(cell) is float for cell in cells)
    return np.array(cells, dtype=float if numeric else object)[codes]


def _is_number(value: object) -> TypeGuard[float]:
    whole = isinstance(value, int | np.integer) and abs(int(value)) < 2**53  # longer ones are IDs
    return whole or isinstance(value, float | np.floating)


def _plain(value: object) -> bool | float | str:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if _is_number(value):
        return float(value)
    return tidy_text(value)


def _read(value: bool | float | str, marks: tuple[str, ...]) -> bool | float | str:
    if not isinstance(value, str):
        return value
    if value.casefold() in MISSING_WORDS:
        return np.nan
    for mark in marks:
        if (parsed := number(value, mark)) is not None:
            return parsed
    return value
