"""Brings what earlier releases stored up to date as it is read. Nothing on disk is rewritten."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import Any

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
