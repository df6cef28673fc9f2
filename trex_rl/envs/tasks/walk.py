"""Walk: any body with a free root moves along +x, cheaply and without falling."""

import math

import numpy as np

from trex_rl.envs.geometry import GRAVITY
from trex_rl.envs.legged import LeggedEnv, LeggedSettings, once
from trex_rl.envs.robots.from_file import FileRobot
from trex_rl.envs.robots.planar import NOTICE, Plane, is_planar
from trex_rl.envs.robots.robot import FallLimits, Robot
from trex_rl.envs.terms import joints, trunk
from trex_rl.settings import Fraction, NonNegative, Positive

STEP_TIME = 1.3
"""Of a usual step, in units of √(height / g)."""
SWING = 0.85
"""The fraction of that for which a foot is in the air."""


class WalkSettings(LeggedSettings):
    model: str | None
    speed: Positive
    fallen_height_share: Fraction
    fallen_tilt: NonNegative
    planar: bool = False


def forward(env: "Walk") -> np.ndarray:
    return np.maximum(1 - np.abs(env.world_velocity[:, 0] / env.settings.speed - 1), -1)


def swing(env: "Walk") -> np.ndarray:
    """The foot whose turn it is is in the air, the other is down, and the step is not overdue."""
    if not env.is_biped:
        return np.zeros(env.num_envs, np.float32)
    right, left = env.feet.down.T
    return (right != left) & (left == env.left_was_last) & (env.step_age < 1.25)


@once
def limp(env: "Walk") -> np.ndarray:
    """As a foot lands: 1 out of turn, and else how far the step and its swing are off time."""
    return env.misstep


class Walk(LeggedEnv):
    settings: WalkSettings
    settings_class = WalkSettings
    terms = {
        "forward": forward, "energy": joints.action_size, "alive": trunk.alive,
        "tilt": trunk.tilt, "heading": trunk.heading_error, "swing": swing, "limp": limp,
    }  # fmt: skip
    default_observations = (
        "qpos", "qvel", "activations", "up", "ahead", "root_spin", "velocity", "height",
    )  # fmt: skip

    def make_robot(self) -> Robot:
        return FileRobot(self.settings.model)

    def prepare(self) -> None:
        height = self.settings.fallen_height_share * self.robot.standing_height
        self.fall_limits = FallLimits(self.settings.fallen_tilt, height)
        super().prepare()
        self._plane = None
        if self.settings.planar and is_planar(self.robot.model):
            self._plane = Plane(self.robot.pose[self.robot.root_qpos])
            self.doubts.append(NOTICE)
        self.is_biped = len(self.robot.foot_sensors) == 2
        self.step_age, self._swung, self.misstep = np.zeros((3, self.num_envs), np.float32)
        """The time since a foot landed, and how much of it the other has swung, in usual steps."""
        self.left_was_last = np.zeros(self.num_envs, bool)
        self._step_time = STEP_TIME * math.sqrt(max(self.robot.standing_height, 0.01) / GRAVITY)

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        self.qvel[ids] += self.streams.uniform(ids, -0.05, 0.05, self.model.nv)
        self.step_age[ids] = self._swung[ids] = self.left_was_last[ids] = 0

    def sense(self) -> None:
        if self._plane:
            self._plane.hold(self.orientation, self.root_velocity, self.root_spin)
        were_down = self.feet.down
        super().sense()
        if self.is_biped:
            right, left = (self.feet.down & ~were_down).T
            self.step_age += self.dt / self._step_time
            in_turn = (right != left) & (right == self.left_was_last)
            was_down = np.where(self.left_was_last, were_down[:, 0], were_down[:, 1])
            self._swung += self.dt / self._step_time * ~was_down
            off_time = np.minimum(np.abs(self.step_age - 1) + np.abs(self._swung - SWING), 1)
            self.misstep = (right | left) * np.where(in_turn, off_time, 1)
            self.left_was_last ^= in_turn
            self.step_age *= ~in_turn
            self._swung *= ~in_turn
