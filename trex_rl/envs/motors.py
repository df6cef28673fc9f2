"""What lies between a policy's targets and the simulated servos: delay, backlash and offsets."""

import numpy as np

from trex_rl.physics.simulator import Simulator


class Motors:
    """Its arrays have a row per robot, and may be changed as an episode begins."""

    def __init__(
        self, sim: Simulator, driven_qpos: np.ndarray, substeps: int, longest_delay: float
    ) -> None:
        self._sim, self._driven_qpos, self._substeps = sim, driven_qpos, substeps
        self._timestep = sim.model.opt.timestep
        self.delays = np.zeros(len(sim.ctrl))
        """Seconds from a target to the servo, which count in whole physics steps."""
        self.backlash, self.zeros = np.zeros((2, *sim.ctrl.shape), np.float32)
        """The play in which a servo gives no torque, and how far its sensor is off."""
        periods = -(-round(longest_delay / self._timestep) // substeps)
        self._sent = np.zeros((periods + 1, *sim.ctrl.shape), sim.ctrl.dtype)
        """The latest targets first."""

    def begin(self, ids: np.ndarray) -> None:
        """Before an episode, the servos have been holding `ctrl`."""
        self._sent[:, ids] = self._sim.ctrl[ids]

    def drive(self, active: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Sends `ctrl`, and simulates a control step. Returns the mean power, and who failed."""
        sim, sent = self._sim, self._sent
        sent[1:], sent[0] = sent[:-1], sim.ctrl - self.zeros
        late, robots = np.round(self.delays / self._timestep).astype(int), np.arange(len(sim.ctrl))
        has_play = self.backlash.any()
        calls = self._substeps if has_play or late.any() else 1
        power, failed = np.zeros_like(sim.power), np.zeros_like(sim.failed)
        for substep in range(calls):
            targets = sent[-((substep - late) // self._substeps), robots]
            if has_play:
                error = targets - sim.qpos[:, self._driven_qpos]
                targets -= np.clip(error, -self.backlash / 2, self.backlash / 2)
            sim.ctrl[:] = targets
            sim.step(active, self._substeps // calls)
            power += sim.power / calls
            failed |= sim.failed
        return power, failed
