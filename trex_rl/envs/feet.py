"""What the feet do: where they are, whether they are down, and how their steps went."""

import numpy as np

from trex_rl.envs.geometry import length
from trex_rl.envs.robots.robot import Robot
from trex_rl.envs.terrain import Terrain
from trex_rl.physics.simulator import Simulator


class StepTracker:
    """How long and how high each foot has been in the air. Arrays are `[robots, feet]`."""

    def __init__(self, robots: int, feet: int, dt: float) -> None:
        self._dt = dt
        self.down, self.landing = np.zeros((2, robots, feet), bool)
        self.air_time, self.peak = np.zeros((2, robots, feet), np.float32)
        self.step_time, self.step_peak = np.zeros((2, robots, feet), np.float32)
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

    def __init__(
        self, robot: Robot, sim: Simulator, robots: int, dt: float, ground: Terrain
    ) -> None:
        self._ground = ground
        contacts = robot.contact_columns()
        super().__init__(robots, len(contacts), dt)
        self._sites, self._sensors = sim.site_xpos, sim.sensordata
        self._own_sites = np.array([robot.model.site(name).id for name in robot.feet], int)
        self._threshold = robot.contact_threshold
        self._contacts = contacts
        self.forces = np.zeros((robots, len(contacts)), np.float32)
        self._velocities = np.array(
            [robot.sensor_columns(name)[:2] for name in robot.foot_velocity_sensors]
        )
        self.positions = self._sites[:, self._own_sites]
        self.speeds = np.zeros(self.positions.shape[:2], np.float32)
        """Horizontal."""

    @property
    def heights(self) -> np.ndarray:
        return self.positions[:, :, 2] - self._ground.heights_under(self.positions)

    def begin(self, ids: np.ndarray) -> None:
        super().begin(ids)
        self.positions[ids] = self._sites[ids][:, self._own_sites]
        self._weigh()

    def update(self) -> None:
        self._weigh()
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

    def _weigh(self) -> None:
        for foot, columns in enumerate(self._contacts):
            self.forces[:, foot] = length(self._sensors[:, columns])
