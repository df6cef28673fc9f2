"""MuJoCo's own batch as a `Simulator`."""

from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

LOST_STATE = [
    int(mujoco.mjtWarning.mjWARN_BADQPOS),
    int(mujoco.mjtWarning.mjWARN_BADQVEL),
    int(mujoco.mjtWarning.mjWARN_BADQACC),
]
"""The warnings with which MuJoCo gives up a state."""


class MujocoBatch:
    def __init__(self, model: mujoco.MjModel, robots: int, threads: int = 1) -> None:
        self.model = model
        # Flexes and plugins may keep state that a batch cannot move between its simulations.
        persistent = bool(model.nflex or model.nplugin)
        self._batch = batch = Batch(model, robots, nthread=threads, persistent=persistent)
        self.qpos, self.qvel, self.ctrl = batch.qpos, batch.qvel, batch.ctrl
        self.xfrc_applied, self.mocap_pos = batch.xfrc_applied, batch.mocap_pos
        self.actuator_force, self.actuator_velocity = batch.actuator_force, batch.actuator_velocity
        self.site_xpos, self.site_xmat = batch.site_xpos, batch.site_xmat
        self.sensordata = batch.sensordata
        self.power, self.failed = np.zeros(robots), np.zeros(robots, bool)
        self._damping = np.repeat(model.actuator_damping, model.actuator_outnum)

    def step(self, ids: np.ndarray | None = None, nstep: int = 1) -> None:
        self.power[:] = self.failed[:] = 0
        for _ in range(nstep):
            try:
                self._batch.step(ids)
            except SimulationError as error:
                self.failed[error.ids] = True
            torques = self.actuator_force - self._damping * self.actuator_velocity
            self.power += np.maximum(torques * self.actuator_velocity, 0).sum(1) / nstep
        self.failed |= self._batch.warning[:, LOST_STATE, 1].any(1)

    def forward(self, ids: np.ndarray | None = None) -> None:
        self._batch.forward(ids)

    def reset(self, ids: np.ndarray | None = None, keyframe: int = -1) -> None:
        self._batch.reset(ids, keyframe, stage=mujoco.mjtStage.mjSTAGE_NONE)

    def expand(self, name: str) -> np.ndarray:
        return self._batch.expand(name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)
