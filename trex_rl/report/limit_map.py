"""Metrics against the values that policies were tried under, as a table or a figure."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from trex_rl.evaluation.episodes import Evaluation
from trex_rl.experiment.storage.results import shown
from trex_rl.report import statistics
from trex_rl.report.paper_figures import (
    LEGEND_LETTERS,
    LEGEND_LINE,
    PANEL_HEIGHT,
    STYLES,
    WIDTH,
    Drawn,
    save,
)
from trex_rl.report.statistics import CONFIDENCE, MIN_SEEDS_FOR_INTERVAL, Interval

BAR_SPACING = 1.5
"""Points between the intervals of several lines, which would hide each other."""
Estimate = tuple[float | None, Interval | None]


class Point(NamedTuple):
    """One setting, at one value of each axis."""

    setting: str
    seeds: int
    values: Mapping[str, Any]
    metrics: Mapping[str, Estimate]

    def row(self) -> dict[str, Any]:
        # The seed may be an axis, so the count has a name of its own.
        row = {"setting": self.setting, "policies": self.seeds, **self.values}
        for name, (mean, interval) in self.metrics.items():
            low, high = interval or (None, None)
            row |= {name: mean, f"{name}_low": low, f"{name}_high": high}
        return row


def point(
    setting: str, values: Mapping[str, Any], seeds: Sequence[Evaluation], metrics: Sequence[str]
) -> Point:
    return Point(setting, len(seeds), values, {name: _estimate(seeds, name) for name in metrics})


def brackets_note(points: Sequence[Point]) -> str:
    counts = {each.seeds for each in points}
    notes = {
        f"For one policy, brackets hold a {CONFIDENCE:.0%} interval of the mean.": 1 in counts,
        "Several seeds give their interquartile mean.": max(counts) > 1,
        f"Under {MIN_SEEDS_FOR_INTERVAL} seeds, brackets span the seeds' own intervals.": any(
            1 < count < MIN_SEEDS_FOR_INTERVAL for count in counts
        ),
        f"From {MIN_SEEDS_FOR_INTERVAL} seeds, brackets hold its {CONFIDENCE:.0%} interval.": (
            max(counts) >= MIN_SEEDS_FOR_INTERVAL
        ),
    }
    return " ".join(note for note, holds in notes.items() if holds)


def map_file(points: Sequence[Point], ending: str) -> bytes:
    if ending == ".csv":
        rows = [
            each.row() | {key: shown(each.values[key]) for key in each.values} for each in points
        ]
        return pd.DataFrame(rows).to_csv(index=False, float_format="%.6g").encode()
    return save(lambda: _figure(points), ending)[0]


def _estimate(seeds: Sequence[Evaluation], metric: str) -> Estimate:
    known = [each for each in seeds if each.means().get(metric) is not None]
    if not known:
        return None, None
    means = [each.means()[metric] or 0.0 for each in known]
    # Each test's episodes count singly, so that a rate is one of events.
    columns = [
        np.array([ending.metrics[metric] for ending in each.endings])
        if metric in each.endings[0].metrics
        else each.column(metric)
        for each in known
    ]
    middle, are_events = float(statistics.interquartile_mean(means)), np.isin(columns[0], (0, 1))
    if len(known) >= MIN_SEEDS_FOR_INTERVAL:
        episodes = sum(map(len, known)) if are_events.all() else 0
        return middle, statistics.interval(means, episodes)
    own = [_own_interval(each, metric, all(are_events)) for each in known]
    if not all(own):
        return middle, None
    lows, highs = zip(*filter(None, own), strict=True)
    return middle, (min(lows), max(highs))


def _own_interval(evaluation: Evaluation, metric: str, is_rate: bool) -> Interval | None:
    values = evaluation.column(metric)
    values = values[np.isfinite(values)]
    if not is_rate:
        return statistics.mean_interval(values)
    # An episode's tests share its start and its commands, so together they count only once.
    low, _ = statistics.rate_interval(int(values.sum() + 1e-6), len(values))
    _, high = statistics.rate_interval(int(np.ceil(values.sum() - 1e-6)), len(values))
    return low, high


def _figure(points: Sequence[Point]) -> Drawn:
    """The first axis runs across. Each setting and each value of the other axes has a line."""
    across, *others = [*points[0].values] or ["setting"]
    several = len({each.setting for each in points}) > 1 and bool(points[0].values)
    lines: defaultdict[str, list[tuple[Any, Point]]] = defaultdict(list)
    for each in points:
        parts = (f"{key.removeprefix('stage.')}={shown(each.values[key])}" for key in others)
        place = each.values.get(across, each.setting)
        lines[" ".join([*[each.setting] * several, *parts])].append((place, each))
    numeric = all(type(place) in (int, float) for line in lines.values() for place, _ in line)
    metrics, figure = list(points[0].metrics), Figure(layout="constrained")
    panels = figure.subplots(len(metrics), sharex=True, squeeze=False)[:, 0]
    for index, (label, line) in enumerate(lines.items()):
        colour, dashes, marker = STYLES[index % len(STYLES)]
        line = sorted(line, key=lambda item: item[0]) if numeric else line
        places = [place if numeric else textwrap.fill(shown(place), 12) for place, _ in line]
        for axes, metric in zip(panels, metrics, strict=True):
            found = (each.metrics[metric] for _, each in line)
            means, lows, highs = np.array([(m, *(i or (None, None))) for m, i in found], float).T
            bars = axes.vlines(places, lows, highs, colour, linewidth=1, alpha=0.7)
            aside = BAR_SPACING * (index - (len(lines) - 1) / 2)
            bars.set_transform(offset_copy(axes.transData, figure, aside, units="points"))
            axes.plot(
                places, means, color=colour, linestyle=dashes if numeric else "", marker=marker,
                markersize=3, linewidth=1.1, label=textwrap.fill(label, LEGEND_LETTERS),
            )  # fmt: skip
            axes.set_ylabel(textwrap.fill(metric.replace("_", " "), 22))
            axes.grid(color="0.9", linewidth=0.4)
    panels[-1].set_xlabel(across)
    drawn = panels[0].lines if len(lines) > 1 else []
    labels = [str(line.get_label()) for line in drawn]
    if labels:
        figure.legend(drawn, labels, loc="outside lower center", frameon=False, handlelength=3)
    legend = LEGEND_LINE * sum(label.count("\n") + 1 for label in labels)
    figure.set_size_inches(WIDTH, 0.3 + 0.85 * PANEL_HEIGHT * len(metrics) + legend)
    return figure, []
