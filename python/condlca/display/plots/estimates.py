"""Estimates with their intervals, one to a row."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from condlca.display.plots import style

_MOST_ROWS = 100
_INTERVAL = "Estimate and 95% interval"
Panels = dict[str, dict[str, str]]  # a panel's title -> a row's label -> the parameter's name


def accuracy(
    summaries: Mapping[str, pd.DataFrame], truth: Mapping[str, float] | None = None
) -> Figure:
    """Each test's accuracy and the prevalence, under one model or several side by side."""
    rates, shares = _sort_into_panels([n for summary in summaries.values() for n in summary.index])
    everything = list(dict.fromkeys(row for rows in rates.values() for row in rows))
    tests, groups = everything[:_MOST_ROWS], [row for rows in shares.values() for row in rows]
    groups = groups[:_MOST_ROWS]
    labels, group_labels = style.row_labels(tests), style.row_labels(groups)
    heights = [
        len(rows) * style.row_height(rows, len(summaries)) for rows in (labels, group_labels)
    ]
    heights = heights if groups else heights[:1]
    figure = style.new_figure(sum(heights) + 0.65 * len(heights) + 0.4)
    grid = figure.add_gridspec(len(heights), len(rates), height_ratios=heights)
    handles: dict[str, Any] = {}
    for place, (title, names) in enumerate(rates.items()):
        axes = figure.add_subplot(grid[0, place])
        handles |= _draw(axes, [names.get(test) for test in tests], summaries, truth)
        style.label_rows(axes, labels if place == 0 else [""] * len(tests))
        _probability_axis(axes, title, "" if groups else _INTERVAL)
    for title, names in shares.items():
        axes = figure.add_subplot(grid[1, :])
        handles |= _draw(axes, [names[group] for group in groups], summaries, truth)
        style.label_rows(axes, group_labels)
        _probability_axis(axes, title, _INTERVAL)
    _finish(figure, handles, len(everything))
    return figure


def intervals(
    rows: pd.DataFrame | Mapping[str, pd.DataFrame],
    *,
    title: str = "",
    truth: Mapping[str, float] | None = None,
    reference: float | None = 0.0,
) -> Figure:
    """Any rows with `estimate`, `lower` and `upper`, against a line at `reference`."""
    summaries = {"": rows} if isinstance(rows, pd.DataFrame) else rows
    everything = list(dict.fromkeys(n for summary in summaries.values() for n in summary.index))
    names = everything[:_MOST_ROWS]
    labels = style.row_labels(names, 42)
    figure = style.new_figure(len(names) * style.row_height(labels, len(summaries)) + 1.0)
    axes = figure.add_subplot()
    handles = _draw(axes, names, summaries, truth)
    if reference is not None:
        axes.axvline(reference, color=style.GREY, linewidth=0.8, zorder=1)
    style.label_rows(axes, labels or [""])
    style.tidy(axes, style.plain(title, 60), _INTERVAL)
    _finish(figure, handles, len(everything))
    return figure


def _sort_into_panels(names: Sequence[str]) -> tuple[Panels, Panels]:
    rates: Panels = {}
    shares: dict[str, str] = {}
    for name in names:
        kind, _, inside = name.removesuffix("]").partition("[")
        if kind in ("se", "sp"):
            title = "Sensitivity" if kind == "se" else "Specificity"
            rates.setdefault(title, {})[inside] = name
        elif kind == "p":
            test, _, number = inside.rpartition("|")
            if not number.isdigit():  # the rate in one population: p[A|k|population]
                (test, _, number), population = test.rpartition("|"), number
                test = f"{test}|{population}"
            rates.setdefault(f"Positive in class {number}", {})[test] = name
        elif kind in ("prevalence", "share"):
            shares[f"class {inside}" if kind == "share" else inside or "all subjects"] = name
    two_classes = any(name.startswith("prevalence") for name in shares.values())
    return rates, {"Prevalence" if two_classes else "Share": shares} if shares else {}


def _draw(
    axes: Axes,
    names: Sequence[Any],
    summaries: Mapping[str, pd.DataFrame],
    truth: Mapping[str, float] | None,
) -> dict[str, Any]:
    """One mark per row and summary. Returns what the legend needs."""
    rows = np.arange(len(names))
    handles = {}
    for place, (label, summary) in enumerate(summaries.items()):
        values = summary[["estimate", "lower", "upper"]].reindex(names).to_numpy(dtype=float)
        heights = rows + (place - (len(summaries) - 1) / 2) * 0.7 / len(summaries)
        colour = style.COLOURS[place % len(style.COLOURS)]
        axes.hlines(heights, values[:, 1], values[:, 2], color=colour, linewidth=1.4)
        marker = style.MARKERS[place % len(style.MARKERS)]
        (handles[label],) = axes.plot(values[:, 0], heights, marker, color=colour, markersize=4)
    if known := [(row, truth[name]) for row, name in enumerate(names) if truth and name in truth]:
        places, true = np.array(known).T
        axes.vlines(true, places - 0.42, places + 0.42, color="black", linewidth=1.1, zorder=1.5)
        (handles["truth"],) = axes.plot([], [], "|", color="black", markersize=10)
    return handles


def _probability_axis(axes: Axes, title: str, xlabel: str) -> None:
    lower, upper = axes.get_xlim()
    margin = 0.02 * (upper - lower)
    axes.set_xlim(max(lower, -margin), min(upper, 1 + margin))
    axes.locator_params(axis="x", nbins="auto", steps=[1, 2, 5, 10])
    style.tidy(axes, title.replace("Positive in class", "Positive in\nclass"), xlabel)


def _finish(figure: Figure, handles: Mapping[str, Any], rows: int) -> None:
    if len(handles) > 1:
        style.legend(figure, list(handles.values()), [label or "estimate" for label in handles])
    if rows > _MOST_ROWS:
        style.note(figure, f"The first {_MOST_ROWS} of {rows:,} rows")
