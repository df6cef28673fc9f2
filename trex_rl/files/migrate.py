"""Brings what earlier releases stored up to date as it is read. Nothing on disk is rewritten."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from typing import Any
from zipfile import BadZipFile, ZipFile

from trex_rl.files.store import FORMAT

_RENAMED = {
    "true_state": "privileged_observations",
    "evening": "advantage_scaling",
    "final_lr_share": "final_lr_fraction",
    "final_entropy_share": "final_entropy_fraction",
    "final_noise_share": "final_noise_fraction",
}
"""An algorithm's keys in the first release, and now."""

_GO1 = {
    "model": None, "friction": 0.6, "terrain": "rough", "terrain_height": 0.05,
    "terrain_spacing": 0.078125, "terrain_friction": 1.0, "terrain_levels": 1,
    "heights_from_floor": True,
    "observations": [
        "velocity", "gyro", "gravity", "joint_pos", "joint_vel", "earlier_action",
        "earlier_command",
    ],
    "privileged": [
        "centred_velocity", "gyro", "gravity", "feet_down", "air_time", "step_peaks",
        "foot_heights", "ground_under_feet", "push", "push_to_come", "centred_command", "height",
        "on_terrain",
    ],
    "noise": 1, "quiet": 0,
    "sensor_noise": {
        "velocity": 0.1, "gyro": 0.2, "gravity": 0.05, "joint_pos": 0.03, "joint_vel": 1.5,
    },
    "encoder": {"memory": None, "rests": False, "rhythmic_velocity": True},
    "commands": {"forward": [-1.5, 1.5], "sideways": [-0.8, 0.8], "turn": [-1.2, 1.2]},
    "speed": 1, "standing": 0, "forward": 0.9, "sideways": 0.25, "turning": 0.5, "redrawn": 0.5,
    "whole_first_command": True,
    "start": {"angles": 0, "place": 0.5, "heading": 180, "speed": 0.5},
    "push_seconds": [0.05, 0.2], "shoves": True,
    "randomisation": {
        "friction": [0.4, 1.0], "mass": [0.92, 1.08], "link_masses": [0.9, 1.1],
        "centre_of_mass": 0.18, "gains": 1, "gain_spread": 0, "armature": [1, 1.05],
        "joint_friction": [0.9, 1.1], "zeros": 0.05, "delay": 0,
    },
    "phase_in": 0, "scores": "playground", "stumbling_speed": None, "stands_from": 0,
}  # fmt: skip
"""In format 1 the Go1 had a task of its own, in which these were constants."""
_GO1_KEYS = (
    "control_period", "timestep", "solver", "solver_iterations", "pushed", "rough", "randomised",
    "ground_seed", "command_seconds", "sideways", "reversals", "fallen_tilt", "floored", "clock",
)  # fmt: skip
_TREX_TASKS = ("balance", "locomotion", "hunting")
_ROBOT_KEYS = (
    "joints", "feet", "pose", "mirror", "kp", "kd", "action_range", "gait", "hertz", "cadence",
    "step_height", "size", "payload", "motor_strength",
)  # fmt: skip
"""Without a `model`, format 1 took these and did nothing with them."""
_OWN_PERIODS = dict.fromkeys(_TREX_TASKS, 0.01) | dict.fromkeys(("walk", "joystick"), 0.02)
_PAID_ONCE = ("fall", "bite", "foot_peak", "air_time")


def config(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A trial's `config.yaml`."""
    values = copy.deepcopy(dict(stored))
    if values.pop("format", 1) > 1:
        return values
    values["algorithm"] = {
        _RENAMED.get(key, key): each for key, each in values["algorithm"].items()
    }
    if "shove_strength" in values["stage"]:
        values["stage"] = _go1_as_joystick(values["stage"])
    if not values["stage"].get("model") and values["stage"]["task"] in _TREX_TASKS:
        values["stage"] = {k: v for k, v in values["stage"].items() if k not in _ROBOT_KEYS}
    _restate_per_second(values["stage"], values["algorithm"])
    return values


def _go1_as_joystick(stage: dict[str, Any]) -> dict[str, Any]:
    for keys in (stage, stage.get("training", {}), *stage.get("tests", {}).values()):
        if strength := keys.pop("shove_strength", None):
            keys["push_speed"] = [0, round(3 * strength / math.pi, 3)]
        if wait := keys.pop("shove_seconds", None):
            keys["push_interval"] = [round(wait / 2, 6), round(wait * 1.5, 6)]
    return _GO1 | stage | ({"task": "joystick"} if stage.get("task") == "go1" else {})


def hashed_go1(
    keys: Mapping[str, Any], parse: Callable[[Mapping[str, Any]], Any]
) -> dict[str, Any] | None:
    """A joystick task's keys as format 1 had them for the Go1, if they can be put that way."""
    if keys.get("scores") != "playground":
        return None
    old = {key: keys[key] for key in _GO1_KEYS}
    old["shove_strength"] = round(keys["push_speed"][1] * math.pi / 3, 2)
    old["shove_seconds"] = round(sum(keys["push_interval"]) / 2, 6)
    if parse(_go1_as_joystick(dict(old))) != parse(keys):
        return None
    defaults = {"sideways": 0.25, "reversals": 0}
    return {key: value for key, value in old.items() if value != defaults.get(key)}


def _restate_per_second(stage: dict[str, Any], algorithm: dict[str, Any]) -> None:
    """Format 1 stated weights and discounts for a step of training, whatever its length."""
    period = stage.get("training", {}).get("control_period", stage.get("control_period"))
    if not period or stage["task"] not in _OWN_PERIODS:
        return
    size = period / _OWN_PERIODS[stage["task"]]
    for weights in (stage.get("reward", {}), stage.get("initial_reward") or {}):
        for name in weights:
            factor = size if name == "action_rate" else 1 if name in _PAID_ONCE else 1 / size
            # The Go1's sum was multiplied by the step's length already.
            weights[name] *= factor * (size if stage.get("scores") == "playground" else 1)
    for key in ("gamma", "gae_lambda", "final_gae_lambda"):
        if algorithm.get(key):
            algorithm[key] **= 1 / size


def hashed_task(task: str, keys: Mapping[str, Any]) -> str:
    return "go1" if task == "joystick" and "shove_strength" in keys else task


def hashed_algorithm(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Trial ids are made from the first release's keys, so that stored trials keep theirs."""
    first = {new: old for old, new in _RENAMED.items()}
    return {first.get(key, key): value for key, value in settings.items()}


def model_archive(stored: bytes, packed: bytes) -> bytes:
    """A trial of format 1 keeps its own, from which its robot is worked out as it was then."""
    with suppress(BadZipFile), ZipFile(BytesIO(stored)) as archive:
        if not archive.comment and archive.testzip() is None:
            return stored
    return packed


def _current(override_key: str) -> str:
    scope, dot, key = override_key.rpartition(".")
    return scope + dot + _RENAMED.get(key, key)


def manifest(values: dict[str, Any]) -> dict[str, Any]:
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


def overrides(lineage: Sequence[dict[str, Any]], spelt: Mapping[str, str]) -> list[str]:
    """The first release kept only a trial's values. `lineage` ends with the trial's own record."""
    record = lineage[-1]
    reported = len(lineage) > 1 and not record["gate_blocks"]
    return [
        f"algorithm={record['algorithm']}",
        f"stage={','.join(each['stage'] for each in lineage)}",
        *(f"{_current(key)}={value}" for key, value in spelt.items()),
        *["gates=report"] * reported,
    ]


def state(values: dict[str, Any]) -> dict[str, Any]:
    """A trial's `state.json`."""
    if values.get("format") == FORMAT:
        return values
    values = {"progress" if key == "share" else key: value for key, value in values.items()}
    # The first release kept only the score of each rung.
    rungs: dict[str, Any] = {rung: {} for rung in values.get("rung_scores", {})}
    return values | {"format": FORMAT, "rung_metrics": rungs | values.get("rung_metrics", {})}


def search_command(words: Sequence[str]) -> dict[str, Any]:
    """Earlier releases kept a search's command only as the words in `command.json`."""
    options = [word.partition("=") for word in words if word.startswith("--")]
    return {
        "arguments": [word for word in words[2:] if not word.startswith("-")],
        "config_dirs": [value for name, _, value in options if name == "--config-dir"],
        "sweep": "default" if "sweep" in words[1:2] else None,
    }


def is_own_checkpoint(
    saved: Mapping[str, Any], curve: Sequence[dict[str, Any]], spent: float
) -> bool:
    """For a trial whose state does not list its checkpoints. `curve` and `spent` are the trial's.

    The first release counted no `spent`, and its checkpoints hold no curve. Since then, only one
    that `Trainer.save` wrote holds none, and that one is never complete.
    """
    if saved["rows"] is None:
        return bool(saved["complete"] or (curve and not spent))
    # A garbled line may differ, but two trainings share no whole line.
    shared = any(row in curve for row in saved["rows"])
    return shared or bool(spent and not (curve and saved["rows"]))


def checkpoint_curve(timesteps: int, curve: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first release kept a checkpoint's curve only in `metrics.jsonl`."""
    return [row for row in curve if row["timesteps"] <= timesteps]
