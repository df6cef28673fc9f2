"""Learning curves and final scores for a paper: one column wide, and readable in grey print."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from trex_rl.errors import BadInputError, unknown
from trex_rl.report import curves
from trex_rl.report.comparison import Comparison
from trex_rl.report.entries import Entry, short_labels
from trex_rl.report.own_files import CREATOR
from trex_rl.report.wording import rounded_count

MAX_PANELS = 12
WIDTH, PANEL_HEIGHT, LEGEND_LINE = 3.25, 1.8, 0.135
"""Inches. The width is a column's in the ICML, IEEE and AAAI styles, or just under it."""
SCORES_FRAME, SCORES_LINE = 0.7, 0.16
LEGEND_LETTERS, LABEL_LETTERS = 46, 22
STYLES = (
    ("#000000", "-", "o"), ("#e69f00", "--", "s"), ("#0072b2", "-.", "^"), ("#56b4e9", ":", "D"),
    ("#882255", "--", "v"), ("#009e73", "-", "X"), ("#d55e00", ":", "P"), ("#cc79a7", "-.", "*"),
    ("#332288", ":", "<"), ("#999933", "-", ">"),
)  # fmt: skip
"""Colours that differ in lightness and for the colour-blind, each with its dashes and marker."""
_SETTINGS: dict[Any, Any] = {
    "font.size": 8, "axes.titlesize": 8, "legend.fontsize": 7, "xtick.labelsize": 7,
    "ytick.labelsize": 7, "axes.spines.top": False, "axes.spines.right": False,
    "axes.linewidth": 0.6, "savefig.dpi": 300, "savefig.bbox": None, "svg.fonttype": "path",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "text.parse_math": False, "text.usetex": False,
}  # fmt: skip
Drawn = tuple[Figure, list[str]]
"""A figure, and a sentence for each thing that it lacks."""


def save(draw: Callable[[], Drawn], ending: str) -> tuple[bytes, list[str]]:
    """The file's content, and the figure's notes."""
    file, metadata = io.BytesIO(), {"Software" if ending == ".png" else "Creator": CREATOR}
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings(record=True) as caught:
        figure, notes = draw()
        figure.savefig(file, format=ending.lstrip("."), metadata=metadata)
    return file.getvalue(), [*notes, *(str(warning.message) for warning in caught)]


def scores_figure(comparisons: Sequence[Comparison], metrics: Sequence[str]) -> Drawn:
    """A panel per comparison and metric: each seed, and their interquartile mean's interval."""
    panels = [
        (comparison, styles, metric)
        for comparison, styles in zip(comparisons, curves.styles(comparisons), strict=True)
        for metric in metrics or [comparison.objective]
    ]
    _check_panels(len(panels))
    figure, heights = Figure(layout="constrained"), []
    grid = figure.add_gridspec(len(panels))
    for place, (comparison, styles, metric) in enumerate(panels):
        axes, top = figure.add_subplot(grid[place]), comparison.entries[: curves.PLOTTED_SETTINGS]
        for row, (entry, style) in enumerate(zip(top, styles, strict=True)):
            _scores(axes, row, entry, metric, style)
        labels = [textwrap.fill(label, LABEL_LETTERS) for label in short_labels(top)]
        axes.set_yticks(range(len(top)), labels)
        axes.set(ylim=(len(top) - 0.4, -0.6), xlabel=metric.replace("_", " "))
        axes.set_title(textwrap.fill(comparison.title, 30))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.grid(axis="x", color="0.9", linewidth=0.4)
        heights.append(SCORES_LINE * len(top) * max(2, *(1 + each.count("\n") for each in labels)))
    grid.set_height_ratios(heights)
    figure.set_size_inches(WIDTH, sum(heights) + SCORES_FRAME * len(panels))
    return figure, _left_out(comparisons)


def learning_figure(comparisons: Sequence[Comparison], across: str, metric: str | None) -> Drawn:
    """A panel per comparison. Without a metric, each shows one by which its settings compare."""
    _check_panels(len(comparisons))
    tops = [comparison.entries[: curves.PLOTTED_SETTINGS] for comparison in comparisons]
    runs = [list(map(curves.runs_of, top)) for top in tops]
    logged = {
        name for top in runs for seeds in top for rows in seeds for row in rows for name in row
    }
    if metric and logged and metric not in logged - {"video"}:
        raise BadInputError(unknown("--metric", metric, logged - {"video"}))
    figure, notes = Figure(layout="constrained"), _left_out(comparisons)
    panels = figure.subplots(len(comparisons), squeeze=False)[:, 0]
    legend: dict[tuple[int, str], Line2D] = {}
    for axes, comparison, top, seeds, styles in zip(
        panels, comparisons, tops, runs, curves.styles(comparisons), strict=True
    ):
        up = metric or curves.comparable(comparison)
        _label(axes, comparison.title, across, up)
        for label, own, style in zip(short_labels(top), seeds, styles, strict=True):
            if curve := curves.curve(own, across, up):
                legend[style, textwrap.fill(label, LEGEND_LETTERS)] = _line(
                    axes, curve, style, len(top)
                )
        if why := curves.why_no_curve(top, seeds, up):
            notes.append(f"{comparison.title}: {why}")
        if not axes.lines:
            axes.set(xticks=[], yticks=[])
            axes.text(0.5, 0.5, "no data", ha="center", transform=axes.transAxes)
        if up.endswith("episode_return") and comparison.rewards_differ:
            notes.append(f"{comparison.title}: these returns have different reward weights.")
    lines = _add_legend(figure, legend) if legend else 0
    figure.set_size_inches(WIDTH, PANEL_HEIGHT * len(panels) + LEGEND_LINE * lines)
    return figure, notes


def _check_panels(count: int) -> None:
    if count > MAX_PANELS:
        raise BadInputError(f"A figure has at most {MAX_PANELS} panels, not {count}. Use --stage.")


def _left_out(comparisons: Sequence[Comparison]) -> list[str]:
    return [
        f"{comparison.title}: only the first {curves.PLOTTED_SETTINGS} settings are drawn."
        for comparison in comparisons
        if len(comparison.entries) > curves.PLOTTED_SETTINGS
    ]


def _scores(axes: Axes, row: int, entry: Entry, metric: str, style: int) -> None:
    colour, _, marker = STYLES[style]
    seeds = entry.values(metric)
    axes.plot(seeds, [row + 0.25] * len(seeds), "|", color=colour, markersize=4, alpha=0.6)
    if interval := entry.interval_of(metric):
        axes.plot(interval, [row, row], color=colour, linewidth=1.4)
    if (middle := entry.typical(metric)) is not None:
        axes.plot(middle, row, marker=marker, color=colour, markersize=4)


def _label(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set_title(textwrap.fill(title, 46))
    axes.set(
        xlabel=curves.axis_title(across), ylabel=textwrap.fill(curves.axis_title(up), LABEL_LETTERS)
    )
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: rounded_count(value)))
    axes.set_axisbelow(True)
    axes.grid(color="0.9", linewidth=0.4)


def _line(axes: Axes, curve: curves.Curve, style: int, lines: int) -> Line2D:
    colour, dashes, marker = STYLES[style]
    faint = min(0.15, 0.45 / lines)  # Or bands on top of each other hide the lighter lines.
    axes.fill_between(curve.x, curve.low, curve.high, color=colour, alpha=faint, linewidth=0)
    marked = slice(2 * style % len(curve.x), None, 16)  # Staggered, so that they seldom overlap.
    (line,) = axes.plot(
        curve.x, curve.middle, color=colour, linestyle=dashes, linewidth=1.1, marker=marker,
        markersize=3, markevery=marked,
    )  # fmt: skip
    return line


def _add_legend(figure: Figure, legend: dict[tuple[int, str], Line2D]) -> int:
    """Returns its height in lines."""
    keys = sorted(legend)
    labels = [label for _, label in keys]
    columns = min(len(labels), max(1, (LEGEND_LETTERS + 8) // (max(map(len, labels)) + 9)))
    figure.legend(
        [legend[key] for key in keys], labels, loc="outside lower center", ncols=columns,
        frameon=False, handlelength=3, labelspacing=0.3, columnspacing=1.2,
    )  # fmt: skip
    return -(-sum(label.count("\n") + 1 for label in labels) // columns)
