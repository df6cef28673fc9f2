"""A policy's metrics with their intervals, alone or beside another's on the same episodes."""

from collections import Counter

import numpy as np

from trex_rl.envs.stage import Stage
from trex_rl.envs.task import Goal
from trex_rl.evaluation.episodes import Evaluation
from trex_rl.evaluation.metrics import headline_goals
from trex_rl.report.statistics import CONFIDENCE, Interval, difference_interval, mean_interval
from trex_rl.report.wording import EMPTY, bracketed, figure, tally


def metric_rows(evaluation: Evaluation) -> list[dict[str, str]]:
    """Every metric, over the episodes that have it."""
    rows, spreads = [], evaluation.spreads()
    for name, mean in evaluation.means().items():
        values = evaluation.column(name)
        interval = None if mean is None else mean_interval(values[np.isfinite(values)])
        rows.append({
            "metric": name,
            "mean": figure(mean),
            "std": figure(spreads[name]),
            "interval": bracketed(interval) or EMPTY,
        })  # fmt: skip
    return rows


def cell_rows(stage: Stage, ours: Evaluation, rival: Evaluation | None) -> list[dict[str, str]]:
    """The headline metrics, test by test."""
    rows = []
    for prefix in [f"{test}_" for test in stage.tests] or [""]:
        for name, goal in headline_goals(stage).items():
            values = ours.column(prefix + name)
            row = {"metric": prefix + name, "mean": _mean(values, mean_interval(values))}
            if rival:
                theirs = rival.column(prefix + name)
                difference = difference_interval(values, theirs)
                row |= {
                    "other": _mean(theirs, mean_interval(theirs)),
                    "difference": _mean(values - theirs, difference),
                    "verdict": _verdict(difference, goal),
                }
            rows.append(row)
    return rows


def tally_cells(rows: list[dict[str, str]]) -> str:
    verdicts = tally(Counter(row["verdict"] for row in rows if "verdict" in row))
    brackets = f"Brackets hold a {CONFIDENCE:.0%} interval of the mean."
    return f"{verdicts}. {brackets}" if verdicts else brackets


def _verdict(difference: Interval | None, goal: Goal) -> str:
    if difference is None or difference[0] <= 0 <= difference[1]:
        return "too close"
    return "better" if (difference[0] > 0) == (goal == "max") else "worse"


def _mean(values: np.ndarray, interval: Interval | None) -> str:
    if not np.isfinite(values).all():
        return EMPTY
    return f"{values.mean() + 0.0:.4g} {bracketed(interval)}".strip()
