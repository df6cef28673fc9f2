"""The one legged environment: a robot on its ground, under pushes, scored by a table of terms.

A task is a subclass that picks the robot and says what is wanted of it.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import mujoco
import numpy as np
from gymnasium.spaces import Box

from trex_rl.envs.clock import GaitClock
from trex_rl.envs.course import LEVELS, Course, TerrainSettings
from trex_rl.envs.disturbances import Pushes
from trex_rl.envs.feet import Feet
from trex_rl.envs.geometry import dot, into_frame, rotation_matrices, unit
from trex_rl.envs.ground import Ground
from trex_rl.envs.mujoco_task import MujocoTask
from trex_rl.envs.robots.robot import Robot
from trex_rl.envs.streams import Streams
from trex_rl.envs.task import Motion
from trex_rl.settings import Settings

Term = Callable[[Any], np.ndarray]
"""From the environment to a value per robot."""


class LeggedEnv(MujocoTask):
    """Its arrays have a row per robot; docs/extending.md lists those that a term may read."""

    settings_class: ClassVar[type[Settings]] = TerrainSettings
    terms: ClassVar[Mapping[str, Term]] = {}
    """By the names that `stage.reward` weighs. `fall` is always there."""
    term_names: ClassVar[tuple[str, ...]] = ("fall",)
    pushes: Pushes | None = None
    scale = 1.0
    """The robot's size, over the size that the task's lengths are stated for."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "terms" in vars(cls):
            cls.term_names = ("fall", *cls.terms)

    def __init__(
        self, settings: Settings, weights: Mapping[str, float], streams: Streams, threads: int = 1
    ) -> None:
        self.settings = settings
        self.robot = robot = self.make_robot()
        self.control_period, self.action_clip = robot.control_period, robot.action_clip
        self.root_body, self.fall_limits = robot.root_body, robot.fall_limits
        self.keyframe = robot.keyframe
        self.user_terms: Mapping[str, Term] = {}
        self.ground = self.make_ground(len(streams))
        super().__init__(settings, weights, streams, threads)
        self.observation_space = Box(-np.inf, np.inf, self.observe().shape[1:], np.float32)

    @abstractmethod
    def make_robot(self) -> Robot:
        """`settings` is there already."""

    def make_ground(self, robots: int) -> Ground:
        robot, settings = self.robot, self.settings
        if not isinstance(settings, TerrainSettings) or settings.terrain == "flat":
            return Ground(robots, robot.floor_height)
        course = Course(settings, robot.standing_height, robots, robot.floor_height)
        course.build(robot.spec)
        robot.gait = course.adapted(robot.gait)
        return course

    def load_spec(self) -> mujoco.MjSpec:
        return self.robot.spec

    def prepare(self) -> None:
        robot, model, sim = self.robot, self.model, self.sim
        self.action_space = Box(-robot.action_limit, robot.action_limit, (model.nu,), np.float32)
        self.position, self.orientation = np.split(self.qpos[:, robot.root_qpos], [3], axis=1)
        self.world_velocity, spin = np.split(self.qvel[:, robot.root_qvel], 2, axis=1)
        self.gyro = sim.sensor("gyro").data if robot.imu else spin
        self.push = sim.xfrc_applied[:, self.root_body, :3]
        self.feet = Feet(robot, sim, self.num_envs, self.dt, self.ground)
        self.clock = GaitClock(robot.gait, self.num_envs)
        self._other_qpos = np.delete(np.arange(model.nq), robot.root_qpos)
        self._other_qvel = np.delete(np.arange(model.nv), robot.root_qvel)
        self._hull = [robot.sensor_columns(name)[0] for name in self.fall_limits.hull_sensors]
        if robot.imu:
            self.rotation = sim.site(robot.imu).xmat.reshape(-1, 3, 3)
            self._imu_velocity = sim.sensor("velocity").data
        self._orient()

    @property
    def heading(self) -> np.ndarray:
        """The horizontal unit vector along which the trunk points."""
        return unit(self.rotation[:, :2, 0])

    @property
    def height(self) -> np.ndarray:
        """Of the root above the ground."""
        return self.position[:, 2] - self.ground.heights_under(self.position, smooth=True)

    @property
    def gravity(self) -> np.ndarray:
        """The unit vector that points down, in the trunk's frame."""
        return -self.rotation[:, 2]

    @property
    def base_velocity(self) -> np.ndarray:
        """In the trunk's frame."""
        if self.robot.imu:
            return self._imu_velocity
        return into_frame(self.rotation, self.world_velocity)

    @property
    def joint_offsets(self) -> np.ndarray:
        """The angles of the driven joints, from the standing pose."""
        return self.qpos[:, self.robot.driven_qpos] - self.robot.pose[self.robot.driven_qpos]

    @property
    def joint_speeds(self) -> np.ndarray:
        return self.qvel[:, self.robot.driven_qvel]

    def joint_state(self) -> list[np.ndarray]:
        """`qpos` and `qvel` without the root's part."""
        return [self.qpos[:, self._other_qpos], self.qvel[:, self._other_qvel]]

    def reset(self, ids: np.ndarray) -> None:
        if isinstance(self.ground, Course) and self.training:
            played = ids[self.steps[ids] > 0]
            self.ground.move_on(played, self.succeeded()[played])
        elif isinstance(self.ground, Course):
            self.ground.levels[ids] = LEVELS - 1
        super().reset(ids)
        self.feet.begin(ids)
        self._orient()

    def begin_episodes(self, ids: np.ndarray) -> None:
        self.qpos[ids] = self.robot.pose
        self.position[ids] += self.ground.begin(ids)

    def curriculum(self) -> np.ndarray:
        if isinstance(self.ground, Course):
            return self.ground.levels[:, None].copy()
        return super().curriculum()

    def restore_curriculum(self, rows: np.ndarray) -> None:
        if isinstance(self.ground, Course):
            self.ground.levels[:] = rows[:, 0]

    def succeeded(self) -> np.ndarray:
        """Whether an episode that ends now earns harder terrain."""
        return ~self.fallen

    def control(self) -> None:
        self.ctrl[:] = self.robot.servos.controls(self.actions)
        if self.pushes:
            self.push[:, :2] = self.pushes.forces(self.steps)
        self.ground.recentre(self.position, self.feet.positions, self.sim.mocap_pos)

    def sense(self) -> None:
        """After the physics and before the terms. A task adds what its own terms read."""
        self._orient()
        self.feet.update()
        limits = self.fall_limits
        self.fallen = self.rotation[:, 2, 2] < math.cos(math.radians(limits.tilt))
        self.fallen |= self.height < limits.height
        if self._hull:
            self.fallen |= self.sim.sensordata[:, self._hull].any(1)

    def assess(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        self.sense()
        terms = (*self.terms.items(), *self.user_terms.items())
        return {name: term(self) for name, term in terms}, self.fallen

    def goal_direction(self) -> np.ndarray:
        """The horizontal unit vector along which the metrics measure progress."""
        return np.tile([1.0, 0.0], (self.num_envs, 1))

    def forward_velocity(self) -> np.ndarray:
        return dot(self.world_velocity[:, :2], self.goal_direction())

    def motion(self) -> Motion:
        from_floor = np.column_stack([self.position[:, :2], self.height])
        return Motion(
            position=from_floor + self.ground.moved_back,
            forward_velocity=self.forward_velocity(),
            heading_alignment=dot(self.heading, self.goal_direction()),
            specific_power=self.specific_power(),
            fallen=self.fallen.copy(),
            feet_down=self.feet.down[:, self.robot.measured_feet].copy()
            if self.robot.foot_sensors
            else None,
        )

    def _orient(self) -> None:
        if not self.robot.imu:  # An IMU's rotation is a view of the simulation.
            self.rotation = rotation_matrices(self.orientation)
            if self.robot.upright is not None:
                self.rotation = self.rotation @ self.robot.upright.T
