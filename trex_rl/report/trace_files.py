"""One episode's steps, as a table or a figure."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trex_rl.evaluation.trace import Trace
from trex_rl.report.paper_figures import STYLES, Drawn, save
from trex_rl.report.wording import figure

WIDTH, PANEL_HEIGHT, ROW_HEIGHT = 7.5, 1.0, 0.115
"""Inches."""
TORQUE_LINES, MAX_ROWS = 3, 80
SATURATED = 0.99
Curves = Mapping[str, np.ndarray]
Panel = tuple[float, Callable[[Axes], None]]
"""Its height, and what draws it."""


def trace_file(trace: Trace, title: str, ending: str) -> bytes:
    if ending == ".csv":
        return pd.DataFrame(trace.columns).to_csv(index=False, float_format="%.6g").encode()
    return save(lambda: _figure(trace, title), ending)[0]


def _figure(trace: Trace, title: str) -> Drawn:
    panels = [*_body_panels(trace)] if trace.group("trunk") else []
    if actions := trace.group("action"):
        panels.append(_rows(trace, "actions", _scaled(actions)))
    if terms := trace.group("reward"):
        sums = {name: figure(np.nansum(values)) for name, values in terms.items()}
        about = "reward terms, each to its own scale: blue earns, red costs; on the right, its sum"
        panels.append(_rows(trace, about, _scaled(terms), sums))
    else:
        panels.append(
            (PANEL_HEIGHT, partial(_lines, trace, "reward", {"": trace.columns["reward"]}))
        )
    heights = [height for height, _ in panels]
    drawing = Figure((WIDTH, sum(heights) + 0.22 * len(panels) + 0.6), layout="constrained")
    grid = drawing.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (_, draw) in zip(grid, panels, strict=True):
        draw(axes)
    grid[-1].set(xlabel="seconds", xlim=(0, trace.seconds + trace.dt / 2))
    drawing.suptitle(title, fontweight="bold")
    return drawing, []


def _body_panels(trace: Trace) -> list[Panel]:
    trunk, loads = trace.group("trunk"), trace.group("load")
    panels: list[Panel] = [
        (1.3 * PANEL_HEIGHT, partial(_speeds, trace)),
        (0.8 * PANEL_HEIGHT, partial(_trunk, trace, trunk)),
        (PANEL_HEIGHT, partial(_torques, trace, loads)),
    ]
    if errors := trace.group("error"):
        about = "mean error from the clip: of the links in m, and of the joints in rad"
        panels.insert(0, (PANEL_HEIGHT, partial(_lines, trace, about, errors)))
    shares = {name: f"{np.mean(np.abs(each) >= SATURATED):.0%}" for name, each in loads.items()}
    about = "torque as a share of its limit, black at the limit; on the right, the time there"
    panels.append(_rows(trace, about, loads, shares, saturation=True))
    if feet := trace.group("contact"):
        panels.append(_rows(trace, "feet on the ground", {name: 0.8 * feet[name] for name in feet}))
    return panels


def _speeds(trace: Trace, axes: Axes) -> None:
    about = "speed in m/s, turn in rad/s" if "turn" in trace.group("speed") else "speed in m/s"
    commands = trace.group("command")
    _lines(trace, about + "; dashed, the command" * bool(commands), trace.group("speed"), axes)
    for (colour, *_), values in zip(STYLES, commands.values(), strict=False):
        axes.plot(trace.columns["seconds"], values, "--", color=colour, linewidth=1.3)


def _trunk(trace: Trace, trunk: Curves, axes: Axes) -> None:
    pushed = trunk["push"] > 0
    curves = {"tilt, degrees": trunk["tilt"], "height, cm": 100 * trunk["height"]}
    _lines(trace, "trunk" + "; shaded, a push" * bool(pushed.any()), curves, axes)
    axes.fill_between(
        trace.columns["seconds"], 0, 1, pushed, color="#d55e00", alpha=0.3, step="mid",
        linewidth=0.5, transform=axes.get_xaxis_transform(),
    )  # fmt: skip


def _torques(trace: Trace, loads: Curves, axes: Axes) -> None:
    torques = trace.group("torque")
    busiest = sorted(loads, key=lambda name: -np.nanmean(loads[name] ** 4))[:TORQUE_LINES]
    curves = {name: torques[name] for name in busiest}
    _lines(trace, "torque of the busiest motors in N m, with a dot at the limit", curves, axes)
    for (colour, *_), name in zip(STYLES, busiest, strict=False):
        at_limit = np.where(np.abs(loads[name]) >= SATURATED, torques[name], np.nan)
        axes.plot(trace.columns["seconds"], at_limit, ".", color=colour, markersize=3)


def _lines(trace: Trace, title: str, curves: Curves, axes: Axes) -> None:
    seconds = trace.columns["seconds"]
    lines = [
        axes.plot(seconds, values, color=colour, linewidth=0.7)[0]
        for (colour, *_), values in zip(STYLES, curves.values(), strict=False)
    ]
    if any(curves):
        axes.legend(
            lines, list(curves), loc="lower right", bbox_to_anchor=(1, 0.97), ncols=len(lines),
            frameon=False, borderpad=0, borderaxespad=0.3, handlelength=1, columnspacing=0.8,
        )  # fmt: skip
    axes.set_title(title, loc="left", pad=3)
    axes.grid(color="0.9", linewidth=0.4)


def _rows(
    trace: Trace,
    title: str,
    rows: Curves,
    notes: Mapping[str, str] | None = None,
    saturation: bool = False,
) -> Panel:
    """A stripe for each of `rows`, whose values lie within ±1."""
    names = list(rows)[:MAX_ROWS]

    def draw(axes: Axes) -> None:
        values = np.array([rows[name] for name in names])
        extent = (trace.dt / 2, trace.seconds + trace.dt / 2, len(names) - 0.5, -0.5)
        show = partial(axes.imshow, aspect="auto", interpolation="nearest", extent=extent)
        if saturation:
            show(np.abs(values), cmap="Oranges", vmin=0, vmax=1.2)
            show(np.where(np.abs(values) >= SATURATED, 0, np.nan), cmap="gray", vmin=0, vmax=1)
        else:
            show(values, cmap="RdBu", vmin=-1, vmax=1)
        axes.set_yticks(range(len(names)), names, fontsize=6)
        if notes:
            right = axes.secondary_yaxis("right")
            right.set_yticks(range(len(names)), [notes[name] for name in names], fontsize=6)
        left_out = f" (the first {MAX_ROWS} of {len(rows)})" * (len(rows) > MAX_ROWS)
        axes.set_title(title + left_out, loc="left", pad=3)

    return ROW_HEIGHT * max(len(names), 2), draw


def _scaled(rows: Curves) -> Curves:
    reaches = (np.abs(np.nan_to_num(values)).max() or 1 for values in rows.values())
    return {name: rows[name] / reach for name, reach in zip(rows, reaches, strict=True)}
