"""Brings the records of a sweep that an earlier release stored up to date, as they are read."""

from collections.abc import Mapping, Sequence
from typing import Any

from trex_rl.files.store import FORMAT

Values = dict[str, Any]


def manifest(values: Values) -> Values:
    """`sweep.json`."""
    if values["format"] == FORMAT:
        return values
    records = values.get("trials", {})
    # The first release did not tell a training from its evaluation, and searched without gates.
    trials = {key: {"training": each["setting"]} | each for key, each in records.items()}
    searches = {
        name: [{"shortfalls": [0] * len(draw["scores"])} | draw for draw in draws]
        for name, draws in values.get("searches", {}).items()
    }
    return values | {"format": FORMAT, "trials": trials, "searches": searches}


def overrides(lineage: Sequence[Values], spelt: Mapping[str, str]) -> list[str]:
    """The first release kept only a trial's values. `lineage` ends with the trial's own record."""
    record = lineage[-1]
    reported = len(lineage) > 1 and not record["gate_blocks"]
    return [
        f"algorithm={record['algorithm']}",
        f"stage={','.join(each['stage'] for each in lineage)}",
        *(f"{key}={value}" for key, value in spelt.items()),
        *["gates=report"] * reported,
    ]


def state(values: Values) -> Values:
    """A trial's `state.json`."""
    if values.get("format") == FORMAT:
        return values
    values = {"progress" if key == "share" else key: value for key, value in values.items()}
    # The first release kept only the score of each rung.
    rungs: Values = {rung: {} for rung in values.get("rung_scores", {})}
    return values | {"format": FORMAT, "rung_metrics": rungs | values.get("rung_metrics", {})}


def search_command(words: Sequence[str]) -> Values:
    """Earlier releases kept a search's command only as the words in `command.json`."""
    options = [word.partition("=") for word in words if word.startswith("--")]
    return {
        "arguments": [word for word in words[2:] if not word.startswith("-")],
        "config_dirs": [value for name, _, value in options if name == "--config-dir"],
        "sweep": "default" if "sweep" in words[1:2] else None,
    }


def is_own_checkpoint(saved: Mapping[str, Any], curve: Sequence[Values], spent: float) -> bool:
    """For a trial whose state does not list its checkpoints. `curve` and `spent` are the trial's.

    The first release counted no `spent`, and its checkpoints hold no curve. Since then, only one
    that `Trainer.save` wrote holds none, and that one is never complete.
    """
    if saved["rows"] is None:
        return bool(saved["complete"] or (curve and not spent))
    # A garbled line may differ, but two trainings share the seconds of none.
    own = {(row["timesteps"], row.get("seconds")) for row in curve}
    shared = any((row["timesteps"], row.get("seconds")) in own for row in saved["rows"])
    return shared or bool(spent and not (own and saved["rows"]))


def checkpoint_curve(timesteps: int, curve: Sequence[Values]) -> list[Values]:
    """The first release kept a checkpoint's curve only in `metrics.jsonl`."""
    return [row for row in curve if row["timesteps"] <= timesteps]
