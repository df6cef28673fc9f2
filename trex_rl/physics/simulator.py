"""The seam between environments and the engines. Nothing above it knows which one runs."""

from typing import Any, Protocol

import mujoco
import numpy as np

from trex_rl.errors import BadInputError


class Unsupported(BadInputError):
    """An engine lacks something that a model has, or that was asked for. The message names it."""

    @property
    def sentence(self) -> str:
        return f"The compiled engine does not cover {self}."


class Simulator(Protocol):
    """Many copies of one model. Arrays are live views with a row per robot, named as MuJoCo's.

    The state may be written between calls. The other arrays are outputs, which after `step`
    describe the state before its last substep, as after `mj_step`.
    """

    model: mujoco.MjModel

    qpos: np.ndarray
    qvel: np.ndarray
    ctrl: np.ndarray
    xfrc_applied: np.ndarray
    mocap_pos: np.ndarray

    actuator_force: np.ndarray
    actuator_velocity: np.ndarray
    site_xpos: np.ndarray
    site_xmat: np.ndarray
    sensordata: np.ndarray

    power: np.ndarray
    """The motors' positive power, as its mean over the substeps of the last `step`. A motor's
    torque is its force less what its own `actuator_damping` takes."""
    failed: np.ndarray
    """Robots whose state the last `step` lost, such as to a NaN. They need a `reset`."""

    def step(self, ids: np.ndarray | None = None, nstep: int = 1) -> None:
        """`ids` are indices or a mask. The other robots stay as they are."""

    def forward(self, ids: np.ndarray | None = None) -> None:
        """Works out the outputs of the present state."""

    def reset(self, ids: np.ndarray | None = None, keyframe: int = -1) -> None:
        """To the model's defaults or a keyframe. The outputs are stale until the next call."""

    def expand(self, name: str) -> np.ndarray:
        """A field of the model with a row per robot, to be written."""

    def __getattr__(self, name: str) -> Any:
        """Anything else of `mujoco.batch.Batch`. An engine that lacks it raises `Unsupported`."""
