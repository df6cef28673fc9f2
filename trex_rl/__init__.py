"""Sweeps of reinforcement learning on legged bodies. Importing registers the environments."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

from trex_rl.errors import BadInputError

if TYPE_CHECKING:
    from trex_rl.api import SweepResult, TrialResult, load, sweep
    from trex_rl.training.trainer import Trainer

__all__ = ["BadInputError", "SweepResult", "Trainer", "TrialResult", "load", "sweep"]

STAGES_BY_ENV_ID = {
    "TRexRL/Balance-v0": "balance",
    "TRexRL/Locomotion-v0": "locomotion",
    "TRexRL/Hunting-v0": "hunting",
    "TRexRL/Walk-v0": "walk",
    "TRexRL/Go1Joystick-v0": "go1",
    "TRexRL/Joystick-v0": "joystick",
}

for _id, _stage in STAGES_BY_ENV_ID.items():
    gymnasium.register(
        _id,
        entry_point="trex_rl.envs.adapters:SingleEnv",
        vector_entry_point="trex_rl.envs.adapters:BatchedEnv",
        max_episode_steps=1000,
        kwargs={"stage": _stage},
    )


def __getattr__(name: str) -> Any:
    """On first use, so that importing the package loads neither Ray nor torch."""
    if name not in __all__:
        raise AttributeError(f"module 'trex_rl' has no attribute {name!r}")
    module = "trex_rl.training.trainer" if name == "Trainer" else "trex_rl.api"
    return getattr(importlib.import_module(module), name)
