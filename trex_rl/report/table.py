"""`results.csv`: a row per trial."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from trex_rl.evaluation.metrics import EPISODE, in_order
from trex_rl.experiment.storage.results import Result, shown, swept_keys
from trex_rl.report.conditions import gate_in_words, version

TABLE = "results.csv"
FIXED = ("trial", "algorithm", "stage", "seed", "status", "timesteps", "seconds", "parent", "path")
_CONDITIONS: dict[str, Callable[[Result], str]] = {
    "gate": lambda result: gate_in_words(result.record.gate),
    "version": version,
}
"""Columns that appear only where they tell a stage's finished trials apart."""
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def results_rows(results: Sequence[Result]) -> list[list[Any]]:
    """The header, then a row per trial."""
    keys = swept_keys(results)
    metrics = in_order([*EPISODE, *(name for result in results for name in result.metrics)])
    telling = {name: read for name, read in _CONDITIONS.items() if _differs(results, read)}
    rows: list[list[Any]] = [[*FIXED, *map(swept_column, keys), *telling, *metrics, "note"]]
    for result in results:
        record, state = result.record, result.state
        swept = (record.values.get(key) for key in keys)
        rows.append([
            record.id, record.algorithm, record.stage, record.seed, result.status, state.timesteps,
            round(state.seconds, 1), record.origin, record.path,
            *(shown(value) if isinstance(value, list | dict) else value for value in swept),
            *(read(result) for read in telling.values()),
            *(result.metrics.get(name) for name in metrics),
            result.note,
        ])  # fmt: skip
    return rows


def _differs(results: Sequence[Result], read: Callable[[Result], str]) -> bool:
    stages = defaultdict(set)
    for result in results:
        if result.status == "done":
            stages[result.record.stage].add(read(result))
    return any(len(values) > 1 for values in stages.values())


def swept_column(key: str) -> str:
    """A swept budget must not share its column with the steps that were taken."""
    return f"swept.{key}" if key in FIXED else key


def results_csv(results: Sequence[Result]) -> str:
    return as_csv(results_rows(results))


def as_csv(rows: Sequence[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if value is None or type(value) in (int, float):
        return value
    text = shown(value)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
