"""The report's figures, as Plotly specifications."""

import html
import math
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from plotly.colors import hex_to_rgb

from trex_rl.experiment.storage.results import shown
from trex_rl.report.curves import COLOURS, CURVE_POINTS, Rows, axis_title, curve
from trex_rl.report.entries import Entry
from trex_rl.report.importances import is_logarithmic, last_score, swept_value

Figure = dict[str, Any]
FAILURE_BINS = 30
HEIGHT = 280
LEGEND_LETTERS = 40
"""That fit across the narrowest plot."""
LEGEND_LINE = 19
REWARD = "reward/"


class Series(NamedTuple):
    name: str
    colour: str


def colour(rank: int) -> str:
    return str(COLOURS[rank % len(COLOURS)])


def curves(
    runs: Sequence[Sequence[Rows]],
    across: str,
    up: str,
    series: Sequence[Series],
) -> Figure | None:
    """For each setting, the interquartile mean of its seeds, in a band from worst to best."""
    traces: list[dict[str, Any]] = []
    for seeds, (name, shade) in zip(runs, series, strict=True):
        line = curve(seeds, across, up)
        if line is None:
            continue
        if line.seeds > 1:
            traces.append({
                "x": _short([*line.x, *line.x[::-1]]), "y": _short([*line.high, *line.low[::-1]]),
                "mode": "none", "fill": "toself", "hoverinfo": "skip",
                "fillcolor": "rgba({},{},{},0.15)".format(*hex_to_rgb(shade)),
                "legendgroup": name, "showlegend": False,
            })  # fmt: skip
        traces.append({
            "x": _short(line.x), "y": _short(line.middle), "name": name, "legendgroup": name,
            "mode": "lines" if len(line.x) > 1 else "markers", "line": {"color": shade},
        })  # fmt: skip
    return _with_legend(_figure(traces, axis_title(across), axis_title(up)))


def terms_over_training(
    stages: Sequence[tuple[str, Sequence[Rows]]], known: list[str]
) -> Figure | None:
    """One setting's reward terms along its chain. `known` lends each term its colour."""
    points: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    start, marks = 0.0, []
    for stage, seeds in stages:
        rows = [row for rows in seeds for row in rows]
        for name in dict.fromkeys(name for row in rows for name in row if name.startswith(REWARD)):
            if (line := curve(seeds, "timesteps", name, CURVE_POINTS // 2)) and line.middle.any():
                points[name.removeprefix(REWARD)] += [
                    *zip(start + line.x, line.middle, strict=True),
                    (math.nan, math.nan),  # The next stage weighs it anew.
                ]
        marks.append((stage, start))
        start += max((row["timesteps"] for row in rows), default=0)
    known += [name for name in points if name not in known]
    traces = [
        {
            "x": _short(x for x, _ in line), "y": _short(y for _, y in line), "name": name,
            "mode": "lines" if len(line) > 2 * len(stages) else "markers",
            "line": _term_style(known.index(name)),
        }
        for name, line in points.items()
    ]  # fmt: skip
    figure = _with_legend(_figure(traces, "environment steps", "reward per step"))
    if figure and len(marks) > 1:
        figure["layout"]["margin"]["t"] = 24
        figure["layout"]["shapes"] = [
            {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper",
             "line": {"color": "#555", "width": 1, "dash": "dot"}}
            for _, x in marks[1:]
        ]  # fmt: skip
        ends = [*(x for _, x in marks[1:]), start]
        figure["layout"]["annotations"] = [
            {"text": _plain(stage), "x": (x + end) / 2, "y": 1, "yref": "paper",
             "yanchor": "bottom", "showarrow": False}
            for (stage, x), end in zip(marks, ends, strict=True)
        ]  # fmt: skip
    return figure


def reward_terms(runs: Sequence[Sequence[Rows]], series: Sequence[Series]) -> Figure | None:
    """What each term added per step over the last tenth of training."""
    traces: list[dict[str, Any]] = []
    for seeds, (label, shade) in zip(runs, series, strict=True):
        terms = defaultdict(list)
        for row in (row for rows in seeds for row in rows[-max(1, len(rows) // 10) :]):
            for name, value in row.items():
                if name.startswith(REWARD) and value is not None:
                    terms[_plain(name.removeprefix(REWARD))].append(value)
        if terms:
            traces.append({
                "type": "bar", "x": list(terms), "y": _short(map(np.mean, terms.values())),
                "name": label, "marker": {"color": shade},
            })  # fmt: skip
    return _with_legend(_figure(traces, "", "reward per step"))


def footfalls(
    contacts: Sequence[Mapping[str, list[list[float]]]], series: Sequence[Series]
) -> Figure | None:
    traces: list[dict[str, Any]] = [
        {
            "type": "bar",
            "orientation": "h",
            "y": [_plain(side) + " " * place] * len(spans),  # A row of its own for each setting.
            "base": [start for start, _ in spans],
            "x": _short([stop - start for start, stop in spans]),
            "marker": {"color": shade, "opacity": 0.55 if foot % 2 else 1},
            "hoverinfo": "skip",
            "name": name,
            "legendgroup": name,
            "showlegend": foot == 0,
        }
        for place, (feet, (name, shade)) in enumerate(zip(contacts, series, strict=True))
        for foot, (side, spans) in enumerate(feet.items())
    ]
    figure = _figure(traces, "seconds; a bar is a foot on the ground", "")
    if figure:
        figure["layout"] |= {"barmode": "overlay", "height": 70 + 24 * len(traces)}
        figure["layout"]["yaxis"]["autorange"] = "reversed"
    return _with_legend(figure)


def episode(curves: Mapping[str, list[float]]) -> list[Figure]:
    """The outline of a trace: speeds against their commands, the tilt, and the motors' load."""

    def line(key: str, name: str, place: int, dash: str = "solid") -> dict[str, Any]:
        style = {"color": colour(place), "dash": dash, "width": 1.5}
        return {
            "x": curves["seconds"],
            "y": curves[key],
            "name": name,
            "mode": "lines",
            "line": style,
        }

    speeds = []
    for place, name in enumerate(key.partition("/")[2] for key in curves if "speed/" in key):
        speeds.append(line(f"speed/{name}", name, place))
        if f"command/{name}" in curves:
            speeds.append(line(f"command/{name}", f"{name}, asked", place, "dash"))
    titles = {"trunk/tilt": "tilt, degrees", "load": "top share of a torque limit"}
    titles["error/links"] = "links off the clip, m"
    figures = [
        _with_legend(_figure(speeds, "seconds", "speed, m/s or rad/s")),
        *(
            _figure([line(key, up, 0)], "seconds", up)
            for key, up in titles.items()
            if key in curves
        ),
    ]
    return list(filter(None, figures))


def failure_times(seconds: Sequence[float], longest: float) -> Figure | None:
    """When episodes failed, which in a clip is also where."""
    counts, edges = np.histogram(seconds, FAILURE_BINS, (0, longest))
    bars = {
        "type": "bar", "x": _short((edges[1:] + edges[:-1]) / 2), "y": counts.tolist(),
        "marker": {"color": colour(1)},
    }  # fmt: skip
    return _figure([bars] if seconds else [], "seconds into the episode", "failed episodes")


def importance_bars(shares: Mapping[str, float]) -> Figure | None:
    bars = {
        "type": "bar", "orientation": "h", "x": _short(shares.values()),
        "y": list(map(_plain, shares)), "marker": {"color": colour(0)},
    }  # fmt: skip
    figure = _figure([bars] if shares else [], "importance", "")
    if figure:
        figure["layout"]["height"] = max(HEIGHT, 70 + 24 * len(shares))
        figure["layout"]["xaxis"] |= {"tickformat": ".0%", "range": [0, 1]}
        figure["layout"]["yaxis"]["autorange"] = "reversed"
    return figure


def effect(entries: Sequence[Entry], key: str, objective: str) -> Figure | None:
    """Each trial's score against one swept key. A pruned trial shows its score at its last rung."""
    points: dict[str, list[tuple[Any, float]]] = {"done": [], "pruned": []}
    for result in (result for entry in entries for result in entry.results):
        value, score = swept_value(result, key), last_score(result)
        if value is not None and score is not None and result.status in points:
            points[result.status].append((value, score))
    values = [value for group in points.values() for value, _ in group]
    if len({shown(value) for value in values}) < 2:
        return None
    numeric = all(type(value) in (int, float) for value in values)
    traces = [
        {
            "x": [value if numeric else _plain(shown(value)) for value, _ in group],
            "y": _short([score for _, score in group]),
            "name": status,
            "mode": "markers",
            "marker": {"color": colour(0), "size": 8, "opacity": 0.7}
            if status == "done"
            else {"color": "#888", "symbol": "x"},
        }
        for status, group in points.items()
        if group
    ]
    figure = _figure(traces, key, objective)
    assert figure
    wide = numeric and is_logarithmic(values)
    figure["layout"]["xaxis"] |= {
        "type": "log" if wide else "linear" if numeric else "category",
        "exponentformat": "e",
    }
    if wide and math.log10(max(values) / min(values)) < 3:
        figure["layout"]["xaxis"]["dtick"] = "D2"
    return _with_legend(figure) if len(traces) > 1 else figure


def _figure(traces: list[dict[str, Any]], across: str, up: str) -> Figure | None:
    axes = {
        name: {"title": {"text": _plain(text), "standoff": 6}, "automargin": True}
        for name, text in (("xaxis", across), ("yaxis", up))
    }
    layout = {
        **axes,
        "showlegend": False,
        "height": HEIGHT,
        "margin": {"l": 50, "r": 10, "t": 10, "b": 40},
    }
    return {"data": traces, "layout": layout} if traces else None


def _with_legend(figure: Figure | None) -> Figure | None:
    """Below the plot and inside the picture, so that a saved one has it too."""
    if figure is None:
        return None
    named = [trace for trace in figure["data"] if trace.get("showlegend", True)]
    lines = [textwrap.wrap(trace["name"], LEGEND_LETTERS) for trace in named]
    for trace, parts in zip(named, lines, strict=True):
        trace |= {"name": "<br>".join(map(_plain, parts)), "hoverlabel": {"namelength": -1}}
    longest = max(len(part) for parts in lines for part in parts)
    columns = max(1, (LEGEND_LETTERS + 12) // (longest + 7))
    layout = figure["layout"]
    layout["height"] += LEGEND_LINE * math.ceil(sum(map(len, lines)) / columns) + 10
    layout["showlegend"] = True
    layout["legend"] = {
        "orientation": "h", "xref": "container", "x": 0.02, "yref": "container", "y": 0,
        "yanchor": "bottom", "tracegroupgap": 0, "traceorder": "normal", "maxheight": 0.8,
    }  # fmt: skip
    return figure


def _term_style(number: int) -> dict[str, Any]:
    round_, place = divmod(number, len(COLOURS))
    return {"color": colour(place), "dash": ("solid", "dash", "dot")[round_ % 3], "width": 1.6}


def _plain(text: str) -> str:
    """Plotly reads tags in any text that it draws."""
    return html.escape(text, quote=False)


def _short(values: Any) -> list[float | None]:
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in values]
