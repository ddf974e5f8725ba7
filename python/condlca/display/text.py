"""A document as plain, aligned text within 80 columns."""

import textwrap
import unicodedata
from collections.abc import Iterator

import pandas as pd

from condlca.display.document import Document
from condlca.display.tables import Column, formatted, groups

WIDTH = 80
_GAP = "  "
_SHORTEST_LABELS = 20  # longer labels move to a line of their own before a table is split


def as_text(document: Document) -> str:
    blocks = [_heading(document.title, "="), _paragraph(document.read)]
    if document.problems:
        items = (_paragraph(f"! {problem}", "  ") for problem in document.problems)
        blocks.append("\n".join([_heading("Problems", "-"), *items]))
    blocks += map(_paragraph, document.verdict)
    for section in document.sections:
        parts = list(map(_paragraph, section.text))
        if section.table is not None:
            parts += _tables(section.table)
        elif section.figure is not None:
            continue
        if section.heading:
            parts[:1] = ["\n".join([_heading(section.heading, "-"), *parts[:1]])]
        blocks += parts
    return "\n\n".join(filter(None, blocks))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (letter for letter in text if not unicodedata.combining(letter))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in visible)


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    """textwrap counts characters, and an East Asian one takes two columns."""
    for count in range(width, width // 2 - 2, -1):
        lines = textwrap.wrap(text, max(count, 1), subsequent_indent=indent, break_on_hyphens=False)
        if all(_width(line) <= width for line in lines):
            break
    return lines


def _paragraph(text: str, indent: str = "") -> str:
    return "\n".join(_wrap(text, WIDTH, indent))


def _heading(text: str, rule: str) -> str:
    return f"{_paragraph(text)}\n{rule * min(_width(text), WIDTH)}"


def _pad(text: str, width: int, *, right: bool) -> str:
    space = " " * (width - _width(text))
    return space + text if right else text + space


def _tables(frame: pd.DataFrame) -> Iterator[str]:
    """The table, in several parts if its columns do not fit side by side."""
    labels, *columns = formatted(frame)
    label_width = max(map(_width, [labels.heading, *labels.cells]))
    room = WIDTH - min(label_width, _SHORTEST_LABELS)
    runs = []
    for _, run in groups(columns):  # columns under one heading stay together where they can
        runs += [run] if _span(run) <= room else [[column] for column in run]
    part: list[Column] = []
    for run in runs:
        if part and _span(part + run) > room:
            yield _table(labels, label_width, part)
            part = []
        part += run
    yield _table(labels, label_width, part)


def _column_width(column: Column) -> int:
    words = column.heading.split()
    return min(max(map(_width, [*words, *column.cells, " "])), WIDTH - _SHORTEST_LABELS - len(_GAP))


def _span(columns: list[Column]) -> int:
    return sum(len(_GAP) + _column_width(column) for column in columns)


def _table(labels: Column, label_width: int, columns: list[Column]) -> str:
    if label_width > WIDTH - _span(columns):
        fitting = [w for w in map(_width, labels.cells) if w <= WIDTH - _span(columns)]
        label_width = max(fitting, default=0)
    widths = list(map(_column_width, columns))
    rights = [column.numeric for column in columns]
    lines = []
    if any(column.group for column in columns):
        runs = groups(columns)
        spans = [_span(run) - len(_GAP) for _, run in runs]
        lines += _row("", label_width, [group for group, _ in runs], spans, [False] * len(runs))
    lines += _row(labels.heading, label_width, [c.heading for c in columns], widths, rights)
    for place, label in enumerate(labels.cells):
        lines += _row(label, label_width, [c.cells[place] for c in columns], widths, rights)
    return "\n".join(line.rstrip() for line in lines)


def _row(
    label: str, label_width: int, cells: list[str], widths: list[int], rights: list[bool]
) -> list[str]:
    """The lines of one row. Nothing is cut: a long label stands above its numbers."""
    lines = []
    if _width(label) > label_width:
        lines, label = _wrap(label, WIDTH), ""
    wrapped = [
        [cell] if _width(cell) <= width else _wrap(cell, width)
        for cell, width in zip(cells, widths, strict=True)
    ]
    for depth in range(max(map(len, wrapped), default=1)):
        parts = [
            _pad(cell[depth] if depth < len(cell) else "", width, right=right)
            for cell, width, right in zip(wrapped, widths, rights, strict=True)
        ]
        lines.append(_GAP.join([_pad("" if depth else label, label_width, right=False), *parts]))
    return lines
