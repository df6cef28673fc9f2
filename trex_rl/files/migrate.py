"""Brings what earlier releases stored up to date as it is read. Nothing on disk is rewritten."""

from collections.abc import Mapping
from typing import Any

_RENAMED = {
    "true_state": "privileged_observations",
    "evening": "advantage_scaling",
    "final_lr_share": "final_lr_fraction",
    "final_entropy_share": "final_entropy_fraction",
    "final_noise_share": "final_noise_fraction",
}
"""An algorithm's keys in the first release, and now."""


def config(values: dict[str, Any]) -> dict[str, Any]:
    """A trial's `config.yaml`."""
    algorithm = {_RENAMED.get(key, key): value for key, value in values["algorithm"].items()}
    return values | {"algorithm": algorithm}


def hashed_algorithm(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Trial ids are made from the first release's keys, so that stored trials keep theirs."""
    first = {new: old for old, new in _RENAMED.items()}
    return {first.get(key, key): value for key, value in settings.items()}
