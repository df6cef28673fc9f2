"""Walk: any body with a free root moves along +x, cheaply and without falling."""

import numpy as np

from trex_rl.envs.legged import LeggedEnv, LeggedSettings
from trex_rl.envs.robots.from_file import FileRobot
from trex_rl.envs.robots.robot import FallLimits, Robot
from trex_rl.envs.terms import joints, trunk
from trex_rl.settings import Fraction, NonNegative, Positive


class WalkSettings(LeggedSettings):
    model: str | None
    speed: Positive
    fallen_height_share: Fraction
    fallen_tilt: NonNegative


def forward(env: "Walk") -> np.ndarray:
    return np.maximum(1 - np.abs(env.world_velocity[:, 0] / env.settings.speed - 1), -1)


class Walk(LeggedEnv):
    settings: WalkSettings
    settings_class = WalkSettings
    terms = {"forward": forward, "energy": joints.action_size, "alive": trunk.alive}
    default_observations = (
        "qpos", "qvel", "activations", "up", "ahead", "root_spin", "velocity", "height",
    )  # fmt: skip

    def make_robot(self) -> Robot:
        return FileRobot(self.settings.model)

    def prepare(self) -> None:
        height = self.settings.fallen_height_share * self.robot.standing_height
        self.fall_limits = FallLimits(self.settings.fallen_tilt, height)
        super().prepare()

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        self.qvel[ids] += self.streams.uniform(ids, -0.05, 0.05, self.model.nv)
