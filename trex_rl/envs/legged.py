"""The one legged environment. A step acts, simulates, senses, rewards, and ends episodes.

A task is a subclass that picks the robot and says what is wanted of it.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar

import mujoco
import numpy as np
from gymnasium.spaces import Box
from pydantic import Field

from trex_rl.envs.blow_ups import SpeedLimits
from trex_rl.envs.body_state import BodyState
from trex_rl.envs.clock import GaitClock
from trex_rl.envs.feet import Feet
from trex_rl.envs.geometry import GRAVITY, dot, length
from trex_rl.envs.observations.body import BODY
from trex_rl.envs.observations.sensors import Observation, Sensors
from trex_rl.envs.overlay import Overlay
from trex_rl.envs.physics import compile_lean
from trex_rl.envs.pushes import Pushes
from trex_rl.envs.robots.robot import Robot
from trex_rl.envs.streams import Streams
from trex_rl.envs.symmetry import Symmetry
from trex_rl.envs.task import Motion, Outcome, Task
from trex_rl.envs.terrain import Terrain, TerrainSettings
from trex_rl.physics.mujoco_batch import MujocoBatch
from trex_rl.physics.simulator import Simulator
from trex_rl.settings import Settings

Term = Callable[[Any], np.ndarray]
"""From the environment to a value per robot."""
Engine = Callable[[mujoco.MjModel, int], Simulator]
Names = Annotated[tuple[str, ...], Field(min_length=1)]


def once(term: Term) -> Term:
    """Marks a term that is paid for an event, such as a bite, and not for each moment."""
    term.is_paid_once = True  # type: ignore[attr-defined]
    return term


class LeggedSettings(TerrainSettings):
    observations: Names | None = None
    """None is the task's own list."""


class LeggedEnv(BodyState, Task):
    """Its arrays have a row per robot; docs/extending.md lists those that a term may read."""

    settings_class: ClassVar[type[Settings]] = LeggedSettings
    terms: Mapping[str, Term] = {}
    """By the names that `stage.reward` weighs. `fall` is always there."""
    term_names: ClassVar[tuple[str, ...]] = ("fall",)
    observations: ClassVar[Mapping[str, Observation]] = BODY
    """By the names that `stage.observations` chooses."""
    default_observations: Sequence[str] = ("qpos", "qvel", "gravity", "gyro", "velocity")
    max_steps: int = 1000
    pushes: Pushes | None = None
    scale = 1.0
    """The robot's size, over the size that the task's lengths are stated for."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "terms" in vars(cls):
            cls.term_names = ("fall", *cls.terms)

    def __init__(
        self,
        settings: Settings,
        weights: Mapping[str, float],
        streams: Streams,
        threads: int = 1,
        engine: Engine | None = None,
    ) -> None:
        super().__init__(settings, weights, streams, threads)
        common = settings if isinstance(settings, LeggedSettings) else LeggedSettings()
        self._common = common
        self.robot = robot = self.make_robot()
        self.root_body, self.fall_limits = robot.root_body, robot.fall_limits
        self.doubts = list(robot.doubts)
        """Warnings for the user."""
        self.spec = self.load_spec()
        usual_dt = common.period_of(self.spec, robot.control_period)
        common.apply_to(self.spec)
        self.ground = Terrain(common, robot.standing_height, self.num_envs, robot.floor_height)
        self.ground.build(self.spec)
        robot.gait = self.ground.adapted(robot.gait)
        self.model = compile_lean(self.spec)
        self.substeps = common.substeps(self.model, robot.control_period)
        self.dt = self.substeps * self.model.opt.timestep
        self.step_size = round(self.dt / usual_dt, 9)
        robots = self.num_envs
        self.sim = (
            engine(self.model, robots) if engine else MujocoBatch(self.model, robots, threads)
        )
        self._speed_limits = SpeedLimits(self.model)
        self.prepare()
        # An episode lasts as many seconds at any control rate.
        self.max_steps = max(1, round(self.max_steps / self.step_size))
        self.observation_space = Box(-np.inf, np.inf, self.observe().shape[1:], np.float32)

    @abstractmethod
    def make_robot(self) -> Robot:
        """`settings` is there already."""

    def load_spec(self) -> mujoco.MjSpec:
        """The whole scene but for the terrain, as it is drawn."""
        return self.robot.spec

    def prepare(self) -> None:
        """Makes the task's own arrays, once `sim` exists."""
        robot, robots, motors = self.robot, self.num_envs, self.model.nu
        self.action_space = Box(-robot.action_limit, robot.action_limit, (motors,), np.float32)
        self.joint_names = robot.joint_names
        self.bind_body()
        self.feet = Feet(robot, self.sim, robots, self.dt, self.ground)
        self.clock = GaitClock(robot.gait, robots)
        self.steps, self.fallen = np.zeros(robots, int), np.zeros(robots, bool)
        self.actions, self.previous_actions = np.zeros((2, robots, motors), np.float32)
        self.power = np.zeros(robots, np.float32)
        self._hull = [robot.sensor_columns(name)[0] for name in self.fall_limits.hull_sensors]

    def reset(self, ids: np.ndarray) -> None:
        if self.training and not self.ground.is_flat:
            played = ids[self.steps[ids] > 0]
            self.ground.move_on(played, self.succeeded()[played])
        self.sim.reset(ids, self.robot.keyframe)
        self.steps[ids] = self.actions[ids] = self.previous_actions[ids] = self.fallen[ids] = 0
        self.begin_episodes(ids)
        self.sim.forward(ids)
        self.feet.begin(ids)
        self.orient()

    def begin_episodes(self, ids: np.ndarray) -> None:
        """Writes the starting state."""
        self.qpos[ids] = self.robot.pose
        if not self.ground.is_flat:
            draws = self.streams.uniform(ids, 0, 1)
            progress = self.progress if self.training else None
            self.origin[ids] += self.ground.begin(ids, draws, progress)

    def step(self, actions: np.ndarray, active: np.ndarray | None = None) -> Outcome:
        clip, self.previous_actions = self.robot.action_clip, self.actions
        self.actions = np.clip(actions, -clip, clip).astype(np.float32, order="F")
        self.control()
        blown_up = self._simulate_safely(active)
        self.steps += 1
        self.sense()
        self.fallen |= blown_up
        terms = self._weighted_terms(blown_up)
        terminated = self.fallen | self.finished()
        truncated = (self.steps >= self.max_steps) & ~terminated
        return Outcome(self.combine(terms), terminated, truncated, blown_up, terms)

    def controls(self, actions: np.ndarray) -> np.ndarray:
        """What these actions would send to the motors now."""
        return self.robot.servos.controls(actions)

    def control(self) -> None:
        """Turns `actions` into controls and forces."""
        self.ctrl[:] = self.controls(self.actions)
        if self.pushes:
            self.push[:, :2] = self.pushes.forces(self.steps)
        self.ground.recentre(self.origin, self.feet.positions, self.sim.mocap_pos)

    def simulate(self, active: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """One control step. Returns the motors' mean power, and whose state was lost."""
        self.sim.step(active, self.substeps)
        return self.sim.power.copy(), self.sim.failed.copy()

    def sense(self) -> None:
        """After the physics and before the terms. A task adds what its own terms read."""
        self.orient()
        self.feet.update()
        limits = self.fall_limits
        self.fallen = self.rotation[:, 2, 2] < math.cos(math.radians(limits.tilt))
        self.fallen |= self.height < limits.height
        if self._hull:
            self.fallen |= self.sim.sensordata[:, self._hull].any(1)

    def term(self, name: str) -> np.ndarray:
        """Unweighted."""
        return self.terms[name](self)

    def combine(self, terms: dict[str, np.ndarray]) -> np.ndarray:
        return sum(terms.values(), np.zeros(self.num_envs, np.float32))

    def finished(self) -> np.ndarray | bool:
        """Whether an episode ends by reaching its goal."""
        return False

    def succeeded(self) -> np.ndarray:
        """Whether an episode that ends now earns harder terrain."""
        return ~self.fallen

    @cached_property
    def sensors(self) -> Sensors:
        names = list(self._common.observations or self.default_observations)
        if self._common.height_scan and "height_scan" not in names:
            names.append("height_scan")
        return Sensors(self, "stage.observations", names, self.observations)

    def observe(self) -> np.ndarray:
        return self.sensors.read()

    def privileged_observations(self) -> np.ndarray:
        return self.torques.astype(np.float32)

    def mirrored(self, *sensors: Sensors) -> bool:
        """Whether left and right can be treated alike. Warns if an observation prevents it."""
        lacking = [name for each in sensors for name in each.unmirrored]
        if lacking and self.robot.mirrored_clock:
            self.doubts.append(
                f"The observation {lacking[0]} states no mirror, so it trains without one."
            )
        return bool(self.robot.mirrored_clock and not lacking)

    def declare_symmetry(self) -> None:
        """Call at the end of `prepare`."""
        if self.mirrored(self.sensors):
            self.symmetry = Symmetry(self.sensors.mirror(), self.robot.joint_mirror)
            self.privileged_mirror = self.robot.joint_mirror

    def curriculum(self) -> np.ndarray:
        return self.ground.earned[:, None].copy()

    def restore_curriculum(self, rows: np.ndarray) -> None:
        self.ground.earned[:] = rows[:, 0]

    def specific_power(self) -> np.ndarray:
        return self.power / (self.mass * GRAVITY)

    def goal_direction(self) -> np.ndarray:
        """The horizontal unit vector along which the metrics measure progress."""
        return np.tile([1.0, 0.0], (self.num_envs, 1))

    def forward_velocity(self) -> np.ndarray:
        return dot(self.world_velocity[:, :2], self.goal_direction())

    def motion(self) -> Motion:
        from_floor = np.column_stack([self.position[:, :2], self.height])
        feet_down = self.feet.down[:, self.robot.measured_feet].copy()
        return Motion(
            position=from_floor + self.ground.moved_back,
            forward_velocity=self.forward_velocity(),
            heading_alignment=dot(self.heading, self.goal_direction()),
            specific_power=self.specific_power(),
            fallen=self.fallen.copy(),
            feet_down=feet_down if self.robot.foot_sensors else None,
        )

    def overlay(self) -> Overlay:
        """For the first robot."""
        return Overlay()

    def steering(self) -> np.ndarray:
        """The lowest and the highest command that `steer` takes: ahead, to the left and turning."""
        return np.zeros((2, 3))

    def steer(self, command: np.ndarray) -> None:
        """From now on, in place of the commands that the task draws."""

    def press(self, key: str) -> None:
        """Answers a key that was pressed in the viewer."""

    def _simulate_safely(self, active: np.ndarray | None) -> np.ndarray:
        """Returns the robots that blew up, which are back at the model's defaults."""
        speed_before = length(self.world_velocity)
        self.power, failed = self.simulate(active)
        failed |= self._speed_limits.exceeded(self.qvel)
        failed |= self._speed_limits.flung(speed_before, length(self.world_velocity))
        if failed.any():
            self.sim.reset(failed)
            self.sim.forward(failed)
            self.power[failed] = 0
        return failed

    def _weighted_terms(self, blown_up: np.ndarray) -> dict[str, np.ndarray]:
        weighted, any_blown_up = {}, blown_up.any()
        for name, weight in self.weights.items():
            if name == "fall":
                weighted[name] = np.float32(weight) * self.fallen
                continue
            values = self.term(name)
            steps = 1 if hasattr(self.terms[name], "is_paid_once") else self.step_size
            earned = np.where(blown_up, 0, values) if any_blown_up else values
            weighted[name] = np.float32(weight * steps) * earned
        return weighted
