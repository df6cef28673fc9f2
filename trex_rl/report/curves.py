"""Learning curves over seeds, for the page and for a paper's figures."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from plotly.colors import qualitative

from trex_rl.experiment.storage.records import read_metrics
from trex_rl.experiment.storage.results import Result
from trex_rl.report.comparison import Comparison
from trex_rl.report.entries import Entry
from trex_rl.report.gate_times import EVALUATED
from trex_rl.report.statistics import interquartile_mean

Rows = Sequence[Mapping[str, Any]]
COLOURS = qualitative.D3
CURVE_POINTS = 80
PLOTTED_SETTINGS = 8
PLOTTED_SEEDS = 20
_TITLES = {
    "timesteps": "environment steps",
    "seconds": "seconds of training",
    "episode_return": "training return",
    "episode_length": "episode length",
}


class Curve(NamedTuple):
    x: np.ndarray
    middle: np.ndarray
    """The interquartile mean of the seeds, between the worst and the best of them."""
    low: np.ndarray
    high: np.ndarray
    seeds: int


def curve(seeds: Sequence[Rows], across: str, up: str, points: int = CURVE_POINTS) -> Curve | None:
    """Seeds are matched by their steps, since they may have run at very different speeds."""
    names = ("timesteps", across, up)
    lines = [
        np.array([[row[name] for name in names] for row in rows if _has(row, *names)]).T
        for rows in seeds
    ]
    lines = [line for line in lines if line.size]
    if not lines:
        return None
    # Only where every seed has data: nothing is extrapolated.
    first, last = max(line[0, 0] for line in lines), min(line[0, -1] for line in lines)
    steps = np.linspace(min(first, last), last, points if last > first else 1)
    x, y = (np.array([np.interp(steps, line[0], line[axis]) for line in lines]) for axis in (1, 2))
    return Curve(interquartile_mean(x, 0), interquartile_mean(y, 0), y.min(0), y.max(0), len(y))


def comparable(comparison: Comparison) -> str:
    """What to plot of its settings. Returns under different reward weights would mislead."""
    if not comparison.rewards_differ:
        return "episode_return"
    if comparison.objective in ("episode_return", "episode_length"):
        return "episode_length"
    return EVALUATED + comparison.objective


def axis_title(name: str) -> str:
    if name.startswith(EVALUATED):
        name = f"{name.removeprefix(EVALUATED)}, evaluated"
    return _TITLES.get(name, name.replace("_", " "))


def plotted_seeds(entry: Entry) -> list[Result]:
    """The finished ones if there are any, since a shorter one would cut their curve short."""
    return [result for result in entry.done or entry.results if result.state.timesteps][
        :PLOTTED_SEEDS
    ]


def runs_of(entry: Entry) -> list[Rows]:
    """The rows of each seed. A finished one's last row gets its final evaluation."""
    runs: list[Rows] = []
    for result in plotted_seeds(entry):
        rows = read_metrics(result.folder)
        if rows:
            rows[-1] |= {EVALUATED + name: value for name, value in result.metrics.items()}
        runs.append(rows)
    return runs


def why_no_curve(entries: Sequence[Entry], runs: Sequence[Sequence[Rows]], up: str) -> str:
    """Names the settings that a plot of `up` lacks."""
    ended = up in ("episode_return", "episode_length")
    causes: dict[str, list[str]] = {}
    for entry, seeds in zip(entries, runs, strict=True):
        if not any(_has(row, up) for rows in seeds for row in rows):
            cause = "no training episode has ended" if ended else f"{up} was not logged"
            cause = cause if any(seeds) else "no training has been logged"
            causes.setdefault(cause, []).append(entry.label)
    return " ".join(
        f"No curve for {', '.join(labels)}: {cause}." for cause, labels in causes.items()
    )


def styles(comparisons: Sequence[Comparison]) -> list[list[int]]:
    """A number for each plotted setting, which it keeps from stage to stage whatever its rank."""
    known: dict[str, int] = {}
    found = []
    for comparison in comparisons:
        top = comparison.entries[:PLOTTED_SETTINGS]
        order = {id(result): place for place, result in enumerate(comparison.results)}
        own: dict[str, int] = {}
        for entry in sorted(
            top, key=lambda entry: (entry.label not in known, order[id(entry.results[0])])
        ):
            free = [number for number in range(len(COLOURS)) if number not in own.values()]
            unused = [number for number in free if number not in known.values()]
            kept = known.get(entry.label)
            own[entry.label] = kept if kept is not None and kept in free else (unused or free)[0]
        known = own | known
        found.append([own[entry.label] for entry in top])
    return found


def _has(row: Mapping[str, Any], *names: str) -> bool:
    return all(isinstance(row.get(name), int | float) and np.isfinite(row[name]) for name in names)
