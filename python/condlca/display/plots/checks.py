"""The data against what the fitted model expects."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from condlca.display.plots import style
from condlca.display.plots.estimates import intervals

_MOST_LISTED_PAIRS = 28  # eight tests; with more, a matrix is easier to read
_MOST_MATRIX_TESTS = 60
_MOST_LISTED_PATTERNS = 40
_LONGEST_PATTERN = 60


def residuals(frame: pd.DataFrame) -> Figure:
    """Residual correlations by pair of tests, with `residual` between `lower` and `upper`."""
    if len(frame) > _MOST_LISTED_PAIRS:
        return _residual_matrix(frame)
    rows = frame.rename(columns={"residual": "estimate"})
    rows.index = [f"{first} \N{MULTIPLICATION SIGN} {second}" for first, second in frame.index]
    return intervals(rows, title="Residual correlation")


def _residual_matrix(frame: pd.DataFrame) -> Figure:
    first, second = (frame.index.get_level_values(level) for level in (0, 1))
    tests = everything = first.append(second).unique()
    if len(tests) > _MOST_MATRIX_TESTS:
        worst = frame["residual"].abs().nlargest(_MOST_MATRIX_TESTS**2).index
        kept = pd.Index([test for pair in worst for test in pair]).unique()[:_MOST_MATRIX_TESTS]
        tests = tests[tests.isin(kept)]
    places = np.array([tests.get_indexer(first), tests.get_indexer(second)])
    shown = places.min(axis=0) >= 0
    columns, rows = np.sort(places[:, shown], axis=0)
    matrix = np.full((len(tests), len(tests)), np.nan)
    matrix[rows, columns] = frame["residual"].to_numpy()[shown]
    clear = ((frame["lower"] > 0) | (frame["upper"] < 0)).to_numpy()[shown]

    figure = style.new_figure(min(3.0 + 0.12 * len(tests), 7.0))
    axes = figure.add_subplot()
    reach = max(0.1, np.abs(np.nan_to_num(matrix)).max())
    image = axes.imshow(
        matrix, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation="none"
    )
    (dots,) = axes.plot(columns[clear], rows[clear], "ko", markersize=3.5, mec="white", mew=0.5)
    style.tidy(axes, "Residual correlation", "Test number")
    size = min(style.FONT, 330 / len(tests))
    labels = [f"{style.plain(test, 100)}  {n}" for n, test in enumerate(tests, 1)]
    axes.set_yticks(range(len(tests)), labels, fontsize=min(size, 430 / max(map(len, labels))))
    ticks = range(0, len(tests), 1 + len(tests) // 16)
    axes.set_xticks(ticks, [str(tick + 1) for tick in ticks], fontsize=size)
    scale = figure.colorbar(image, cax=axes.inset_axes((0.84, 0.58, 0.035, 0.38)))
    scale.ax.tick_params(labelsize=style.FONT)
    style.legend(figure, [dots], ["95% interval excludes zero"])
    if len(everything) > len(tests):
        style.note(figure, f"The {len(tests)} of {len(everything):,} tests that fit worst")
    return figure


def expected(frame: pd.DataFrame) -> Figure:
    """Observed counts of each pattern against `expected`, between `lower` and `upper`."""
    shown = frame
    if len(frame) > _MOST_LISTED_PATTERNS:
        size = np.maximum(frame["observed"], frame["expected"]).to_numpy()
        shown = frame.iloc[np.sort(np.argsort(-size, kind="stable")[:_MOST_LISTED_PATTERNS])]
    labels = [style.plain(pattern, _LONGEST_PATTERN) for pattern in shown.index]
    rows = np.arange(len(shown))
    figure = style.new_figure(len(shown) * 0.85 * style.row_height(labels) + 1.3)
    axes = figure.add_subplot()
    blue, red = style.COLOURS[:2]
    axes.hlines(rows, shown["lower"], shown["upper"], color=blue, linewidth=4, alpha=0.35)
    marks = {"expected, with 95% range": axes.plot(shown["expected"], rows, "|", c=blue, mew=1.5)}
    seen = shown["observed"].to_numpy()
    outside = (seen < shown["lower"].to_numpy()) | (seen > shown["upper"].to_numpy())
    marks["observed"] = axes.plot(seen[~outside], rows[~outside], "ko", markersize=3.5)
    if outside.any():
        marks["observed, outside it"] = axes.plot(seen[outside], rows[outside], "D", c=red, ms=4)
    # On a square-root scale, counts large and small have about the same sampling error.
    axes.set_xscale(
        "function", functions=(lambda x: np.sign(x) * np.abs(x) ** 0.5, lambda x: x * abs(x))
    )
    top = max(shown[["observed", "expected", "upper"]].max().max(), 1) * 1.05
    axes.set_xlim(-top / 4000, top)
    ticks = sorted({round(float(f"{top * share:.1g}")) for share in (0, 0.02, 0.1, 0.3, 0.75)})
    axes.set_xticks([tick for tick in ticks if tick <= top])
    style.label_rows(axes, labels)
    style.tidy(axes, "Observed and expected counts", "Subjects (square-root scale)")
    for label in axes.get_yticklabels():
        label.set(fontfamily="monospace", fontsize=style.FONT - 1)
    style.legend(figure, [lines[0] for lines in marks.values()], list(marks))
    if len(shown) < len(frame):
        style.note(figure, f"The {len(shown)} most common of {len(frame):,} patterns")
    return figure
