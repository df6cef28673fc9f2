"""A legged robot follows a joystick. The stage's file chooses each of the task's parts."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from trex_rl.envs.commands import Commands, CommandSettings
from trex_rl.envs.geometry import GRAVITY, directions, dot, length, turned, unit
from trex_rl.envs.legged import Names
from trex_rl.envs.observation_encoder import ObservationEncoder
from trex_rl.envs.observations.body import BODY
from trex_rl.envs.observations.joystick import (
    JOYSTICK,
    ClockSettings,
    EncoderSettings,
    make_encoder,
)
from trex_rl.envs.overlay import Overlay, command_overlay
from trex_rl.envs.robots.go1.robot import Go1Robot
from trex_rl.envs.robots.robot import Robot
from trex_rl.envs.robots.servo_robot import robot_for
from trex_rl.envs.scores import playground, tracking
from trex_rl.envs.sim_to_real import SimToReal, SimToRealSettings, speed_unit
from trex_rl.envs.task import Motion, Outcome, Scoring
from trex_rl.errors import BadInputError, unknown
from trex_rl.settings import Fraction, NonNegative, Positive, Settings

SCORES = {"tracking": tracking.SCORES, "playground": playground.SCORES}
STRIDE_MEAN_SECONDS, LAG_SECONDS = 0.25, 0.6
FOLLOWING = 0.27
"""The mean error in m/s under which a robot has followed its commands."""
CAUGHT_SPEED = 0.5
"""The sideways push, in m/s, that a biped's stance should catch without a step."""
MAX_NARROWNESS = 1.5
TIMESTEPS = {"more legs": 2_000_000, "biped": 16_000_000}
"""A robot follows commands well before that. The rest saves power and ends the last falls."""
TERRAIN_TIMESTEPS = {"flat": 0, "rough": 1_000_000, "slopes": 1_000_000, "stairs": 9_000_000}


class Start(Settings):
    """How far an episode's first state may be off the pose, either way."""

    angles: NonNegative = 0.02
    place: NonNegative = 0
    heading: NonNegative = 0
    speed: NonNegative = 0


class JoystickSettings(SimToRealSettings, CommandSettings):
    """conf/stage/joystick.yaml explains each."""

    observations: Names = ("gyro", "gravity", "joint_pos", "joint_vel", "command")
    privileged: Names = (
        "planar_velocity", "mean_velocity", "velocity", "gravity", "feet_down",
        "relative_foot_heights", "relative_height",
    )  # fmt: skip
    clock: ClockSettings | None = None
    encoder: EncoderSettings = EncoderSettings()
    start: Start = Start()
    scores: Literal["tracking", "playground"] = "tracking"
    floored: bool = False
    fallen_tilt: Positive | None = None
    trunk_height: Positive = 0.96
    stumbling_speed: Positive | None = 0.25
    stands_from: Fraction = 0.4
    on_stairs: dict[str, NonNegative] = {}


class Joystick(SimToReal):
    settings: JoystickSettings
    settings_class = JoystickSettings
    observations = BODY | JOYSTICK
    policy_keys = SimToReal.policy_keys | {"clock", "encoder"}

    @classmethod
    def scoring(cls, keys: Mapping[str, Any]) -> Scoring:
        scores = SCORES.get(str(keys.get("scores")), tracking.SCORES)
        names = (*cls.term_names, *scores.terms)
        return Scoring(names, {**scores.goals, **cls.metric_goals}, scores.weights, scores.episodes)

    @classmethod
    def usual_timesteps(cls, settings: Any) -> int:
        body = "more legs" if len(robot_for(settings, Go1Robot).feet) > 2 else "biped"
        return TIMESTEPS[body] + TERRAIN_TIMESTEPS[settings.terrain]

    def make_encoder(self, width: int) -> ObservationEncoder:
        return make_encoder(self, self.sensors, width)

    def make_robot(self) -> Robot:
        if self.settings.scores == "tracking" and not self.settings.model:
            raise BadInputError("stage.model needs a robot: a file, menagerie:NAME, trex or go1.")
        robot = robot_for(self.settings, Go1Robot)
        self.narrowness = _narrowness(robot)
        if not self.settings.hertz:
            robot.gait = robot.gait._replace(hertz=(self.narrowness * robot.gait.hertz[0],))
        if self.settings.fallen_tilt:
            robot.fall_limits = robot.fall_limits._replace(tilt=self.settings.fallen_tilt)
        return robot

    def prepare(self) -> None:
        super().prepare()
        self._scores = SCORES[self.settings.scores]
        self.terms = {**self._scores.terms, **self.terms}
        for name in self.settings.on_stairs:
            if name not in (known := {"fall", *self._scores.terms}):
                raise BadInputError(f"stage.on_stairs: {unknown('term', name, known)}")
        self.commands = Commands(self.settings, self.streams, self.dt, self.speed_unit)
        self.planar_velocity, self.mean_velocity = np.zeros((2, self.num_envs, 3), np.float32)
        """Ahead, to the left and turning, and its mean over about a stride."""
        self.lag = np.zeros((self.num_envs, 3), np.float32)
        """By how much that has lately fallen short of the command."""
        self._missed = np.zeros(self.num_envs, np.float32)

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        start, draws = self.settings.start, self.streams.uniform(ids, -1, 1, 9 + self.model.nu)
        self.qpos[ids[:, None], self.robot.driven_qpos] += start.angles * draws[:, 9:]
        self.origin[ids, 2] += start.angles * self.size  # So that no foot starts in the floor.
        self.origin[ids, :2] += start.place * draws[:, :2]
        if start.heading:
            half_turns = directions(np.radians(start.heading) * draws[:, 2] / 2)
            self.orientation[ids] = turned(self.orientation[ids], half_turns)
        if self.training and self.ground.kind == "stairs":
            self._start_anywhere(ids)
        self.qvel[ids, self.robot.root_qvel] = start.speed * draws[:, 3:9]
        self.planar_velocity[ids] = self.mean_velocity[ids] = 0
        self.lag[ids] = self._missed[ids] = 0
        self.commands.begin(ids)

    def _start_anywhere(self, ids: np.ndarray) -> None:
        """From the tile's edge, random commands would seldom take it onto the steps."""
        self.origin[ids, 0] += self.streams.uniform(ids, 0, 0.98 * self.ground.period)
        reach = self.size * (0.2 if len(self.robot.feet) == 2 else 0.8)
        under = self.position[:, None] + np.outer((-reach, 0, reach), (1, 0, 0))
        self.origin[ids, 2] += self.ground.relief(under)[ids].max(1)

    def move_on(self, outcome: Outcome) -> Outcome:
        changed_before = self.commands.has_changed
        self.commands.advance()
        changed = self.commands.has_changed
        shown = changed if "command" in self.sensors.parts else changed_before
        return outcome._replace(exogenous=outcome.exogenous | shown, privileged_exogenous=changed)

    def sense(self) -> None:
        super().sense()
        settings, ahead, flat = self.settings, self.heading, self.world_velocity[:, :2]
        left = ahead[:, 0] * flat[:, 1] - ahead[:, 1] * flat[:, 0]
        turn = dot(self.rotation[:, 2], self.gyro)
        self.planar_velocity = np.array([dot(ahead, flat), left, turn]).T
        change = self.planar_velocity - self.mean_velocity
        self.mean_velocity += min(self.dt / STRIDE_MEAN_SECONDS, 1) * change
        shortfall = self.commands.now - self.planar_velocity
        self.lag += min(self.dt / LAG_SECONDS, 1) * (shortfall - self.lag)
        self._missed += length((self.commands.now - self.mean_velocity)[:, :2])
        self.moving: np.ndarray = (self.commands.now != 0).any(axis=1) | (
            self.progress < settings.stands_from
        )
        if settings.stumbling_speed:
            self.moving |= length(flat) > settings.stumbling_speed * self.speed_unit
        self.clock.schedule(0, self.moving)

    def _weighted_terms(self, blown_up: np.ndarray) -> dict[str, np.ndarray]:
        terms = super()._weighted_terms(blown_up)
        factors = self.settings.on_stairs if self.ground.kind == "stairs" else {}
        return terms | {name: terms[name] * factors[name] for name in factors if name in terms}

    def combine(self, terms: dict[str, np.ndarray]) -> np.ndarray:
        total = super().combine(terms) * self._scores.reward_unit
        return np.maximum(total, 0) if self.settings.floored else total

    def succeeded(self) -> np.ndarray:
        """A robot that balks at an obstacle does not fall either."""
        return ~self.fallen & (self._missed < FOLLOWING * self.speed_unit * self.steps)

    def measures(self) -> dict[str, np.ndarray]:
        return self._scores.measures(self)

    def metrics(self, sums: dict[str, float], episode: dict[str, float]) -> dict[str, float]:
        return self._scores.metrics(sums, episode)

    def forward_velocity(self) -> np.ndarray:
        return dot(self.planar_velocity[:, :2], unit(self.commands.before[:, :2]))

    def motion(self) -> Motion:
        return super().motion()._replace(heading_alignment=np.full(self.num_envs, np.nan))

    def overlay(self) -> Overlay:
        above, wanted = self.position[0] + (0, 0, 0.5 * self.size), self.commands.before[0]
        return command_overlay(above, self.rotation[0], wanted, self.mean_velocity[0])

    def steering(self) -> np.ndarray:
        return np.outer((-2, 2), np.abs(self.commands.ranges).max(0))

    def steer(self, command: np.ndarray) -> None:
        self.commands.set(command)

    def press(self, key: str) -> None:
        self.commands.press(key)


def _narrowness(robot: Robot) -> float:
    """By this factor a biped stands wider and steps faster, if its stance falls short of the
    capture point of a push from the side."""
    if len(robot.feet) > 2:
        return 1
    capture_point = CAUGHT_SPEED * speed_unit(robot.size) * math.sqrt(robot.size / GRAVITY)
    stance = tracking.STANCE_AT_REST * np.abs(robot.foot_offsets).mean()
    return float(max(1, capture_point / max(stance, capture_point / MAX_NARROWNESS)))
