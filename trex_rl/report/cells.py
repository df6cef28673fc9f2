"""A policy's headline metrics, test by test, alone or beside another's on the same episodes."""

from collections import Counter

import numpy as np

from trex_rl.envs.stage import Stage
from trex_rl.evaluation.episodes import Evaluation
from trex_rl.evaluation.metrics import headline_goals
from trex_rl.report.statistics import CONFIDENCE, margin_of_mean
from trex_rl.report.wording import EMPTY, tally


def cell_rows(stage: Stage, ours: Evaluation, rival: Evaluation | None) -> list[dict[str, str]]:
    rows = []
    for prefix in [f"{test}_" for test in stage.tests] or [""]:
        for name, goal in headline_goals(stage).items():
            values = ours.column(prefix + name)
            row = {"metric": prefix + name, "mean": _with_margin(values)}
            if rival:
                theirs = rival.column(prefix + name)
                gain = values - theirs if goal == "max" else theirs - values
                row |= {
                    "other": _with_margin(theirs),
                    "difference": _with_margin(values - theirs),
                    "verdict": _verdict(gain),
                }
            rows.append(row)
    return rows


def tally_cells(rows: list[dict[str, str]]) -> str:
    verdicts = tally(Counter(row["verdict"] for row in rows if "verdict" in row))
    return f"{verdicts}. " * bool(verdicts) + f"± spans a {CONFIDENCE:.0%} interval of the mean."


def _verdict(gain: np.ndarray) -> str:
    margin = margin_of_mean(gain)
    if margin is None or abs(gain.mean()) <= margin:
        return "too close"
    return "better" if gain.mean() > 0 else "worse"


def _with_margin(values: np.ndarray) -> str:
    if not np.isfinite(values).all():
        return EMPTY
    margin = margin_of_mean(values)
    mean = f"{values.mean() + 0.0:.4g}"
    return mean if margin is None else f"{mean} ± {float(f'{margin:.2g}'):g}"
