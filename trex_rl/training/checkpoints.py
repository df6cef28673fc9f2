"""Checkpoints are safetensors files with a checksum: numbers only, whole or refused."""

import json
import logging
import re
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from trex_rl.files.store import FORMAT, Store

KEPT = 2
CURRICULUM = "task/curriculum"
"""A row per robot, for tasks that have one. A name with a slash is no part of a network."""
_NAME = re.compile(r"checkpoint-\d+\.safetensors")
_PROGRESS, _CHECKSUM = "trial/progress", "trial/crc32"


class Checkpoint(NamedTuple):
    tensors: dict[str, np.ndarray]
    timesteps: int
    seconds: float
    complete: bool
    """Training is over, so the replay buffer is left out."""
    rows: list[dict[str, Any]] | None = None
    """The learning curve so far."""


def checkpoint_file(checkpoint: Checkpoint) -> tuple[str, bytes]:
    """Its name and its content."""
    progress = {"format": FORMAT, **checkpoint._asdict(), "tensors": None}
    tensors = {
        **checkpoint.tensors,
        _PROGRESS: np.frombuffer(json.dumps(progress).encode(), np.uint8),
    }
    tensors[_CHECKSUM] = np.array(_checksum(tensors))
    return f"checkpoint-{checkpoint.timesteps:012d}.safetensors", save(tensors)


def write_checkpoint(folder: Store, checkpoint: Checkpoint, kept: int = KEPT) -> None:
    name, content = checkpoint_file(checkpoint)
    folder.write(name, content, durable=True)
    # A later one is a damaged one that this run went back from.
    earlier = [other for other in checkpoint_names(folder) if other <= name][:kept]
    for other in set(checkpoint_names(folder)) - set(earlier):
        folder.remove(other)


def read_checkpoint(folder: Store) -> Checkpoint | None:
    """The latest that is whole."""
    for name in checkpoint_names(folder):
        try:
            tensors = load(folder.read(name))
            if tensors.pop(_CHECKSUM) != _checksum(tensors):
                raise ValueError("its checksum is wrong")
            progress = json.loads(tensors.pop(_PROGRESS).tobytes())
        except (SafetensorError, ValueError, KeyError, FileNotFoundError) as error:
            logging.getLogger(__name__).warning("Passing over %s/%s: %s", folder, name, error)
            continue
        return Checkpoint(tensors, *(progress.get(key) for key in Checkpoint._fields[1:]))
    return None


def checkpoint_names(folder: Store) -> list[str]:
    """Latest first."""
    return [name for name in reversed(folder.names()) if _NAME.fullmatch(name)]


def _checksum(tensors: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(
            np.ascontiguousarray(tensors[name]).data, zlib.crc32(name.encode(), checksum)
        )
    return checksum
