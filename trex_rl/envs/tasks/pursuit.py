"""What balance, locomotion and hunting share: prey to face, a wanted speed, the observations."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import mujoco
import numpy as np

from trex_rl.envs.geometry import directions, length, unit
from trex_rl.envs.legged import LeggedEnv, LeggedSettings, Term
from trex_rl.envs.observations.body import BODY
from trex_rl.envs.observations.sensors import SAME, VECTOR, Observation
from trex_rl.envs.robots.robot import Robot
from trex_rl.envs.robots.servo_robot import RobotSettings, ServoRobot, robot_for
from trex_rl.envs.robots.trex.robot import TRexRobot
from trex_rl.envs.task import Motion
from trex_rl.envs.terms import gait, joints, trunk
from trex_rl.settings import Settings

PREY_HEIGHT = 0.5
PREY_RADIUS = 0.25
SIGHT = 8.0
"""Prey farther than this many metres is reported at this distance."""
SEEN_BEARINGS = np.radians([(-180, -30, 30, 180), (-45, -30, 30, 45)])
"""True and reported. Prey behind is seen to one side, or a symmetric policy would not turn."""
ACCELERATION = 4.0
"""The wanted speed moves toward the goal at this many m/s², so no start asks for a lunge."""


TERM_POWERS = {
    "height": 1, "foot_low": 1, "foot_path": 1, "narrow": 1, "head_high": 1, "spin": -1,
    "drift": 0.5, "slip": 0.5, "power": 0.5, "progress": 0.5, "approach": 0.5, "turn": -0.5,
}  # fmt: skip
METRIC_POWERS = {
    "mean_forward_velocity": 0.5, "distance_covered": 0.5, "stride_frequency": -0.5,
    "mean_pelvis_height": 1, "min_prey_distance": 1,
}  # fmt: skip
"""The power of a body's size that each grows with, at the same Froude number."""


class PursuitSettings(RobotSettings, LeggedSettings):
    """Lengths and speeds are stated for the T-Rex, and scaled to any other `model`."""


def seen_prey(env: "Pursuit") -> np.ndarray:
    """Its direction from the trunk's heading, and its distance."""
    x, y, z = (env.prey - env.position).T
    cos, sin = env.heading.T
    bearing = np.interp(np.arctan2(cos * y - sin * x, cos * x + sin * y), *SEEN_BEARINGS)
    prey = np.column_stack([np.hypot(x, y)[:, None] * directions(bearing.astype(np.float32)), z])
    return np.column_stack([unit(prey), np.minimum(length(prey) / env.scale, SIGHT)])


class Pursuit(LeggedEnv):
    settings: PursuitSettings
    settings_class: ClassVar[type[Settings]] = PursuitSettings
    training_defaults = {"simplified": True}
    is_stranger = False
    """The robot is the user's `model`."""
    pace = 1.0
    """The factor on speeds that goes with `scale`."""
    observations = BODY | {
        "prey": Observation(seen_prey, (*VECTOR, *SAME)),
        "wanted_speed": Observation(lambda env: env.wanted_speed, SAME),
    }
    terms: Mapping[str, Term] = {
        "alive": trunk.alive,
        "tilt": trunk.tilt,
        "height": trunk.crouch,
        "spin": trunk.spin,
        "heading": trunk.heading_error,
        "posture": joints.posture,
        "power": joints.specific_power,
        "action_rate": joints.action_rate,
        "locked_knee": joints.locked_knee,
        "slip": gait.slip,
        "off_beat": gait.off_beat,
        "foot_low": gait.foot_low,
        "foot_path": gait.foot_path,
        "lifted": gait.lifted,
        "narrow": lambda env: (gait.crossing if env.is_stranger else gait.narrow)(env),
    }

    def make_robot(self) -> Robot:
        if not isinstance(self.settings, RobotSettings):
            return TRexRobot()
        robot, self.is_stranger = robot_for(self.settings, TRexRobot), bool(self.settings.model)
        if not self.is_stranger:
            return robot
        robot.control_period = TRexRobot.control_period
        self.scale = robot.size / TRexRobot.standing_height
        self.pace, usual = math.sqrt(self.scale), TRexRobot.gait
        quickening = np.divide(usual.hertz, usual.hertz[0])
        robot.gait = usual._replace(
            offsets=robot.gait.offsets,
            speeds=tuple(self.pace * np.array(usual.speeds)),
            hertz=tuple(robot.gait.hertz[0] * quickening),
            lift=tuple(robot.gait.lift[0] * np.divide(usual.lift, usual.lift[1])),
        )
        return robot

    @classmethod
    def metric_scales(cls, settings: Any) -> Mapping[str, float]:
        if not getattr(settings, "model", None):
            return {}
        scale = ServoRobot(settings).anatomy.size / TRexRobot.standing_height
        return {name: scale**power for name, power in METRIC_POWERS.items()}

    def load_spec(self) -> mujoco.MjSpec:
        spec = super().load_spec()
        spec.worldbody.add_body(name="prey", mocap=True, pos=(4, 0, PREY_HEIGHT)).add_geom(
            name="prey", type=mujoco.mjtGeom.mjGEOM_SPHERE, size=(PREY_RADIUS * self.scale, 0, 0),
            rgba=(0.8, 0.2, 0.15, 1), mass=0, contype=0, conaffinity=0,
        )  # fmt: skip
        return spec

    def prepare(self) -> None:
        super().prepare()
        robot = self.robot
        self.prey = self.sim.mocap_pos[:, -1]
        sites = self.sim.site_xpos
        self.mouth = sites[:, self.model.site(robot.mouth).id] if robot.mouth else self.position
        self.goal_speed, self.wanted_speed = np.zeros((2, self.num_envs), np.float32)
        self._locate_prey()
        self.default_observations = (
            *(("joint_pos", "joint_vel") if self.is_stranger else ("qpos", "qvel")),
            "gravity", "gyro", "velocity", "height", "foot_loads", "prey", "clock", "wanted_speed",
        )  # fmt: skip
        self.declare_symmetry()

    def reset(self, ids: np.ndarray) -> None:
        super().reset(ids)
        self._locate_prey()

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        noise = self.streams.uniform(ids, -1, 1, self.model.nu + 4)
        self.qpos[ids[:, None], self.robot.driven_qpos] += 0.02 * noise[:, 4:]
        self.origin[ids, 2] += 0.015 * self.scale  # So that no toe starts in the floor.
        self.root_velocity[ids] = 0.05 * noise[:, 1:4]
        self.clock.phase[ids] = noise[:, 0] % 1
        self.wanted_speed[ids] = 0

    def control(self) -> None:
        super().control()
        change = ACCELERATION * self.dt
        self.wanted_speed += np.clip(self.goal_speed - self.wanted_speed, -change, change)
        self.clock.advance(self.dt, self.wanted_speed)

    def sense(self) -> None:
        super().sense()
        self._locate_prey()
        self.clock.schedule(self.wanted_speed)

    def term(self, name: str) -> np.ndarray:
        return super().term(name) / self.scale ** TERM_POWERS.get(name, 0)

    def goal_direction(self) -> np.ndarray:
        return self.toward_prey

    def motion(self) -> Motion:
        return super().motion()._replace(prey_distance=self.prey_distance())

    def prey_distance(self) -> np.ndarray:
        """From the mouth to the prey's centre."""
        return length(self.prey - self.mouth)

    def place_prey(self, ids: np.ndarray | slice, offsets: np.ndarray) -> None:
        """At offsets that are stated for the T-Rex."""
        self.prey[ids, :2] = self.position[ids, :2] + self.scale * offsets
        self.prey[ids, 2] = self._prey_heights()[ids]

    def _prey_heights(self) -> np.ndarray:
        # Not every body can stoop, so a stranger's prey is at the height of its trunk.
        above = self.robot.standing_height * 0.9 if self.is_stranger else PREY_HEIGHT
        return np.full(self.num_envs, above) + self.ground.heights_under(self.prey, smooth=True)

    def _locate_prey(self) -> None:
        if not self.ground.is_flat:
            self.prey[:, 2] = self._prey_heights()
        self.toward_prey = unit((self.prey - self.position)[:, :2])
