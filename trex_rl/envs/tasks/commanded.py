"""What the tasks with a joystick share."""

import numpy as np

from trex_rl.envs.commands import Commands
from trex_rl.envs.geometry import dot, unit
from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.observation_encoder import ObservationEncoder
from trex_rl.envs.overlay import Overlay, command_overlay
from trex_rl.envs.task import Motion


class Commanded(LeggedEnv):
    commands: Commands
    encoder: ObservationEncoder
    planar_velocity: np.ndarray
    """Ahead, to the left and turning."""
    arrow_height: float
    """Of the overlay, above the trunk."""

    def shown_velocity(self) -> np.ndarray:
        return self.planar_velocity

    def forward_velocity(self) -> np.ndarray:
        return dot(self.planar_velocity[:, :2], unit(self.commands.before[:, :2]))

    def motion(self) -> Motion:
        return super().motion()._replace(heading_alignment=np.full(self.num_envs, np.nan))

    def overlay(self) -> Overlay:
        above, wanted = self.position[0] + (0, 0, self.arrow_height), self.commands.before[0]
        return command_overlay(above, self.rotation[0], wanted, self.shown_velocity()[0])

    def press(self, key: str) -> None:
        self.commands.press(key)
