"""`results.csv`: a row per trial."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from trex_rl.evaluation.metrics import EPISODE, in_order
from trex_rl.experiment.results import Result, shown, swept_keys

FIXED = ("trial", "algorithm", "stage", "seed", "status", "timesteps", "seconds", "parent", "path")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def results_csv(results: Sequence[Result]) -> str:
    keys = swept_keys(results)
    metrics = in_order([*EPISODE, *(name for result in results for name in result.metrics)])
    text = io.StringIO()
    writer = csv.writer(text)
    # A swept budget must not share its column with the steps that were taken.
    writer.writerow(
        [
            *FIXED,
            *(_cell(f"swept.{key}" if key in FIXED else key) for key in keys),
            *metrics,
            "note",
        ]
    )
    for result in results:
        record, state = result.record, result.state
        row = [
            record.id, record.algorithm, record.stage, record.seed, result.status, state.timesteps,
            round(state.seconds, 1), record.parent, record.path,
            *(record.values.get(key) for key in keys),
            *(result.metrics.get(name) for name in metrics),
            result.note,
        ]  # fmt: skip
        writer.writerow(map(_cell, row))
    return text.getvalue()


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if value is None or type(value) in (int, float):
        return value
    text = shown(value)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
