"""Any legged robot follows a joystick, on readings that real hardware has."""

import math

import numpy as np

from trex_rl.envs.commands import MixedCommands
from trex_rl.envs.disturbances import Hardware, SteadyPushes
from trex_rl.envs.geometry import GRAVITY, dot, length
from trex_rl.envs.observation_encoder import ObservationEncoder
from trex_rl.envs.robots.anatomy import AnatomySettings
from trex_rl.envs.robots.mirroring import ROTATION, VECTOR
from trex_rl.envs.robots.robot import Robot
from trex_rl.envs.robots.servo_robot import RobotSettings, ServoRobot
from trex_rl.envs.symmetry import Mirror, Symmetry
from trex_rl.envs.task import Outcome
from trex_rl.envs.tasks.commanded import Commanded
from trex_rl.envs.tasks.joystick_inputs import COMMAND_MIRROR
from trex_rl.envs.tasks.velocity_scores import (
    METRIC_GOALS,
    SCORING,
    STANCE_AT_REST,
    TERMS,
    velocity_metrics,
)
from trex_rl.settings import Fraction, NonNegative, Positive, Span

COMMAND_RANGES = np.array([(-0.6, -0.5, -1.0), (1.1, 0.5, 1.0)])
USUAL_SIZES = (0.25, 1.0)
"""Robots of these heights get the speeds as they are stated, and others by the Froude number."""
MEMORY_SECONDS, STRIDE_MEAN_SECONDS = 0.1, 0.25
HASTE = 0.2 * np.array([1, 1.4, 0.3])
"""By how much of its rate the clock quickens for each unit of the command."""
TROUBLE_SPAN = (0.15, 0.5)
"""The fractions of the budget between which pushes, noise and variations are phased in."""
FOLLOWING = 0.27
"""The mean error in m/s under which a robot has followed its commands."""
STUMBLING_SPEED = 0.25
"""Above this, a robot that was asked to stand should step."""
CAUGHT_SPEED = 0.5
"""The sideways push, in m/s, that a biped's stance should catch without a step."""
MAX_NARROWNESS = 1.5
STANDS_FROM = 0.4
"""Until this fraction of the budget it always steps, so that it learns to catch itself."""


class VelocitySettings(RobotSettings):
    model: str
    speed: Positive
    command_seconds: Positive
    standing: Fraction = 0.12
    trunk_height: Positive = 0.96
    pushed: Fraction
    push_speed: Span
    randomised: Fraction
    noise: NonNegative


class VelocityTracking(Commanded):
    settings: VelocitySettings
    robot: ServoRobot
    pushes: SteadyPushes
    settings_class = VelocitySettings
    terms = TERMS
    scoring_weights = SCORING
    metric_goals = METRIC_GOALS
    policy_keys = frozenset(
        {*AnatomySettings.model_fields, "control_period"} - {"size", "step_height"}
    )

    def make_robot(self) -> Robot:
        robot = ServoRobot(self.settings)
        self.size = robot.anatomy.size
        self.speed_unit = math.sqrt(self.size / np.clip(self.size, *USUAL_SIZES))
        self.narrowness = self._narrowness(robot)
        if not self.settings.hertz:
            robot.gait = robot.gait._replace(hertz=(self.narrowness * robot.gait.hertz[0],))
        return robot

    def prepare(self) -> None:
        super().prepare()
        settings, count, joints = self.settings, self.num_envs, self.model.nu
        self.arrow_height = 0.5 * self.size
        ranges = settings.speed * COMMAND_RANGES * (self.speed_unit, self.speed_unit, 1)
        held = settings.command_seconds / self.dt
        self.commands = MixedCommands(self.streams, held, ranges, settings.standing)
        slowest, fastest = self.speed_unit * np.array(settings.push_speed)
        self.pushes = SteadyPushes(self.streams, self.mass, self.dt, (slowest, fastest), (1.5, 4))
        self.hardware = Hardware(self.sim, self.model, self.root_body, self.size, self.streams)
        self._noise_range = settings.noise * np.repeat(
            [0.12, 0.04, 0.012, 0.6], [3, 3, joints, joints]
        )
        self._noise_level, self._missed = np.zeros((count, 1)), np.zeros(count)
        self._seen, self._means = np.zeros((2, count, 9 + 2 * joints))
        self.planar_velocity, self.mean_velocity = np.zeros((2, count, 3))
        """The second is the first's mean over about a stride."""
        command = np.eye(9 + 2 * joints, dtype=np.float32)[:, -3:]
        cycles = self.robot.gait.hertz[0] * self.dt
        haste = cycles * command * HASTE / (self.speed_unit, self.speed_unit, 1)
        transform = np.eye(len(command), dtype=np.float32)
        self.encoder = ObservationEncoder(
            transform, command, cycles, haste, self.dt / MEMORY_SECONDS, rests=True
        )
        self._declare_symmetry()

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        settings, draws = self.settings, self.streams.uniform(ids, 0, 1, 3 + self.model.nu)
        self.qpos[ids[:, None], self.robot.driven_qpos] += 0.04 * draws[:, 3:] - 0.02
        self.position[ids, 2] += 0.02 * self.size
        self.ctrl[ids] = self.robot.servos.neutral
        self.clock.phase[ids] = self._means[ids] = self.planar_velocity[ids] = self.mean_velocity[
            ids
        ] = 0
        troubled = np.interp(self.progress, TROUBLE_SPAN, (0, 1))
        self._noise_level[ids] = np.minimum(2 * draws[:, :1], troubled)
        self._missed[ids] = 0
        self.pushes.begin(ids, draws[:, 1] < troubled * settings.pushed)
        if settings.randomised:
            self.hardware.vary(ids, draws[:, 2] < troubled * settings.randomised)
        self.commands.begin(ids)

    def reset(self, ids: np.ndarray) -> None:
        super().reset(ids)
        self._read_sensors(ids)

    def step(self, actions: np.ndarray, active: np.ndarray | None = None) -> Outcome:
        self.clock.phase = self.encoder.next_phases(self._seen, self.clock.phase)
        self._means += self.encoder.averaging * (self._seen - self._means)
        return super().step(actions, active)._replace(exogenous=self.commands.on_its_way)

    def control(self) -> None:
        super().control()
        late = np.minimum(self.hardware.delays / self.dt, 1)[:, None]
        self.ctrl += late * (self.robot.servos.controls(self.previous_actions) - self.ctrl)

    def sense(self) -> None:
        super().sense()
        ahead, flat = self.heading, self.world_velocity[:, :2]
        left = ahead[:, 0] * flat[:, 1] - ahead[:, 1] * flat[:, 0]
        turn = dot(self.rotation[:, 2], self.gyro)
        self.planar_velocity = np.column_stack([dot(ahead, flat), left, turn])
        self.mean_velocity += (
            self.dt / STRIDE_MEAN_SECONDS * (self.planar_velocity - self.mean_velocity)
        )
        self._missed += length((self.commands.now - self.mean_velocity)[:, :2])
        self.moving = self.commands.now.any(1) | (length(flat) > STUMBLING_SPEED * self.speed_unit)
        self.moving |= self.progress < STANDS_FROM
        self.clock.schedule(np.zeros(self.num_envs), self.moving)

    def assess(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        assessed = super().assess()
        self.commands.advance()
        self._read_sensors(np.arange(self.num_envs))
        return assessed

    def observe(self) -> np.ndarray:
        """The gyro, gravity, the joints' angles from the pose, their speeds, and the command."""
        return self._seen.astype(np.float32)

    def policy_inputs(self) -> np.ndarray:
        return self.encoder.inputs(self._seen, self.clock.phase, self.actions, self._means)

    def privileged_observations(self) -> np.ndarray:
        parts = [
            self.planar_velocity, self.mean_velocity, self.base_velocity, self.gravity,
            self.feet.down, self.feet.heights / self.size, self.height[:, None] / self.size,
        ]  # fmt: skip
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def shown_velocity(self) -> np.ndarray:
        return self.mean_velocity

    def succeeded(self) -> np.ndarray:
        """A robot that balks at an obstacle does not fall either."""
        return ~self.fallen & (self._missed < FOLLOWING * self.speed_unit * self.steps)

    @classmethod
    def metrics(cls, terms: dict[str, float], episode: dict[str, float]) -> dict[str, float]:
        return velocity_metrics(terms, episode)

    def _narrowness(self, robot: ServoRobot) -> float:
        """By this factor a biped stands wider and steps faster, if its stance falls short of the
        capture point of a push from the side."""
        if len(robot.foot_offsets) > 2:
            return 1
        capture_point = CAUGHT_SPEED * self.speed_unit * math.sqrt(self.size / GRAVITY)
        stance = STANCE_AT_REST * np.abs(robot.foot_offsets).mean()
        return float(max(1, capture_point / max(stance, capture_point / MAX_NARROWNESS)))

    def _read_sensors(self, ids: np.ndarray) -> None:
        readings = np.hstack([self.gyro, self.gravity, self.joint_offsets, self.joint_speeds])[ids]
        if self.settings.noise:
            reach = self._noise_range
            readings += self._noise_level[ids] * self.streams.uniform(
                ids, -reach, reach, len(reach)
            )
        self._seen[ids] = np.hstack([readings, self.commands.now[ids]])

    def _declare_symmetry(self) -> None:
        if not (sign := self.robot.mirrored_clock):
            return
        joints, feet = self.robot.joint_mirror, self.robot.foot_mirror
        seen = Mirror.join(ROTATION, VECTOR, joints, joints, COMMAND_MIRROR)
        clock, rhythmic = Mirror.in_place(sign, sign), Mirror.in_place(*sign * COMMAND_MIRROR.sign)
        inputs = (seen, clock, joints, rhythmic, rhythmic, seen, Mirror.in_place(1), clock)
        self.symmetry = Symmetry(Mirror.join(*inputs), joints)
        trunk = (COMMAND_MIRROR, COMMAND_MIRROR, VECTOR, VECTOR)
        self.privileged_mirror = Mirror.join(*trunk, feet, feet, Mirror.in_place(1))
