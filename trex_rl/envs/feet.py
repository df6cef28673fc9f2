"""What the feet do: where they are, whether they are down, and how their steps went."""

import numpy as np
from mujoco.batch import Batch

from trex_rl.envs.geometry import length
from trex_rl.envs.ground import Ground
from trex_rl.envs.robots.robot import Robot


class StepTracker:
    """How long and how high each foot has been in the air. Arrays are `[robots, feet]`."""

    def __init__(self, robots: int, feet: int, dt: float) -> None:
        self._dt = dt
        self.down, self.landing = np.zeros((2, robots, feet), bool)
        self.air_time, self.peak = np.zeros((2, robots, feet))
        self.step_time, self.step_peak = np.zeros((2, robots, feet))
        """Of the step that has just ended, where `landing`."""

    def begin(self, ids: np.ndarray) -> None:
        self.air_time[ids] = self.peak[ids] = self.down[ids] = 0

    def track(self, down: np.ndarray, heights: np.ndarray | float) -> None:
        """Call once a step."""
        self.landing, self.down, lifted = (self.air_time > 0) & down, down, ~down
        self.step_time, self.step_peak = self.air_time + self._dt, np.maximum(self.peak, heights)
        self.air_time, self.peak = self.step_time * lifted, self.step_peak * lifted


class Feet(StepTracker):
    """A robot with contact sensors but no sites at its feet has only `down` and `forces`."""

    def __init__(self, robot: Robot, sim: Batch, robots: int, dt: float, ground: Ground) -> None:
        self._ground = ground
        contacts = robot.contact_columns()
        super().__init__(robots, len(contacts), dt)
        self._sites, self._sensors = sim.site_xpos, sim.sensordata
        self._own_sites = np.array([robot.model.site(name).id for name in robot.feet], int)
        self._threshold = robot.contact_threshold
        self._contact_of_foot = np.zeros((robot.model.nsensordata, len(contacts)))
        for foot, columns in enumerate(contacts):
            self._contact_of_foot[columns, foot] = 1
        self._velocities = np.array(
            [robot.sensor_columns(name)[:2] for name in robot.foot_velocity_sensors]
        )
        self.positions = self._sites[:, self._own_sites]
        self.speeds = np.zeros(self.positions.shape[:2])
        """Horizontal."""

    @property
    def heights(self) -> np.ndarray:
        return self.positions[:, :, 2] - self._ground.heights_under(self.positions)

    @property
    def forces(self) -> np.ndarray:
        return np.sqrt(np.square(self._sensors) @ self._contact_of_foot)

    def begin(self, ids: np.ndarray) -> None:
        super().begin(ids)
        self.positions[ids] = self._sites[ids][:, self._own_sites]

    def update(self) -> None:
        down = self.forces > self._threshold
        if not len(self._own_sites):
            self.down = down
            return
        before, self.positions = self.positions, self._sites[:, self._own_sites]
        if len(self._velocities):
            self.speeds = length(self._sensors[:, self._velocities])
        else:
            self.speeds = length((self.positions - before)[:, :, :2]) / self._dt
        self.track(down, self.heights)
