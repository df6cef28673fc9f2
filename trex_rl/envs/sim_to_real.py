"""What the tasks for real robots share: pushes, varied bodies, late motors and noisy sensors."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from trex_rl.envs.legged import LeggedEnv, LeggedSettings, Names
from trex_rl.envs.motors import Motors
from trex_rl.envs.observation_encoder import EncoderState, ObservationEncoder
from trex_rl.envs.observations.sensors import Sensors
from trex_rl.envs.pushes import Pushes
from trex_rl.envs.randomisation import MAX_DELAY, Randomiser, Ranges
from trex_rl.envs.robots.body_settings import AnatomySettings
from trex_rl.envs.robots.servo_robot import RobotSettings
from trex_rl.envs.task import Outcome
from trex_rl.errors import BadInputError, unknown
from trex_rl.settings import Fraction, NonNegative, Span

USUAL_SIZES = (0.25, 1.0)
"""Robots of these heights get speeds as they are stated, and others by the Froude number."""
PUSHED_ON_STAIRS = 0.35
"""A factor on how many of a biped's episodes of training have pushes. It can catch few there,
and the falls drown what the steps teach."""


def speed_unit(size: float) -> float:
    return math.sqrt(size / np.clip(size, *USUAL_SIZES))


class SimToRealSettings(RobotSettings, LeggedSettings):
    """conf/stage/shared/robot.yaml explains each."""

    privileged: Names
    pushed: Fraction
    push_speed: Span
    push_interval: Span = (1.5, 4)
    push_seconds: Span = (0.1, 0.1)
    shoves: bool = False
    randomised: Fraction
    randomisation: Ranges = Ranges()
    delay: Annotated[NonNegative, Field(le=MAX_DELAY)] = 0
    noise: NonNegative
    sensor_noise: dict[str, NonNegative] = {}
    quiet: Fraction = 0.5
    phase_in: Span = (0.15, 0.5)


class SimToReal(LeggedEnv):
    """Its trials get a `deploy/` folder."""

    settings: SimToRealSettings
    pushes: Pushes
    encoder: ObservationEncoder
    policy_keys = frozenset(
        {*AnatomySettings.model_fields, "control_period", "observations", "height_scan"}
        | {"privileged"}
    ) - {"size", "step_height"}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Only now is it known what a subclass adds to `observe`.
        seen, chosen = self.observe(), self.sensors.width
        if not np.array_equal(seen[:, :chosen], SimToReal.observe(self)):
            raise BadInputError(
                "This task's observe() may only add columns at the end. "
                "stage.observations chooses the others."
            )
        self.encoder = self.make_encoder(seen.shape[1])
        self._encoding = EncoderState(self.encoder, self.num_envs)
        self._encoding.take(seen)
        self.clock.phase = self._encoding.phases
        if seen.shape[1] > chosen:
            self.doubts.append(
                "What observe() adds has no mirror, so it trains without one. "
                "A function in stage.observations can have one."
            )
        elif "symmetry" not in vars(self) and self.mirrored(self.sensors, self.critic_sensors):
            mirrors = self.sensors.mirror(), self.robot.joint_mirror
            self.symmetry = self.encoder.symmetry(*mirrors, self.robot.mirrored_clock)
            self.privileged_mirror = self.critic_sensors.mirror()

    @abstractmethod
    def make_encoder(self, width: int) -> ObservationEncoder:
        """For observations of this `width`, which begin with those of `sensors`."""

    def running_means(self, seconds: float | None, width: int) -> tuple[float, int]:
        """An encoder's `averaging` and `averaged`. A scan and a clip are left out."""
        columns = self.sensors.columns
        ends = [columns[name].start for name in ("height_scan", "clip") if name in columns]
        return (min(self.dt / seconds, 1), min(ends, default=width)) if seconds else (0, 0)

    def prepare(self) -> None:
        super().prepare()
        settings, ranges = self.settings, self.settings.randomisation
        self.size, self.speed_unit = self.robot.size, speed_unit(self.robot.size)
        slowest, fastest = (self.speed_unit * each for each in settings.push_speed)
        self.pushes = Pushes(
            self.streams, self.mass, self.dt, (slowest, fastest),
            settings.push_interval, settings.push_seconds, settings.shoves,
        )  # fmt: skip
        longest_delay = settings.delay + ranges.delay[1] * bool(settings.randomised)
        self.motors = Motors(self.sim, self.robot.driven_qpos, self.substeps, longest_delay)
        self.motors.delays[:], self.motors.backlash[:] = settings.delay, self.robot.backlash
        self._randomiser = Randomiser(ranges, self.robot, self.sim, self.motors, self.streams)
        self._noise_level = np.zeros((self.num_envs, 1), np.float32)

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        settings, (loud, pushed, varied) = self.settings, self.streams.uniform(ids, 0, 1, 3).T
        begins, ends = settings.phase_in
        troubled = 1 if self.progress >= ends else np.interp(self.progress, (begins, ends), (0, 1))
        quiet = loud / settings.quiet if settings.quiet else 1
        self._noise_level[ids, 0] = settings.noise * np.minimum(quiet, troubled)
        climbs = self.training and self.ground.kind == "stairs" and len(self.robot.feet) == 2
        rarity = PUSHED_ON_STAIRS if climbs else 1
        self.pushes.begin(ids, pushed < troubled * settings.pushed * rarity)
        if settings.randomised:
            self._randomiser.vary(ids, varied < troubled * settings.randomised)
        self.ctrl[ids] = self.robot.servos.neutral

    def reset(self, ids: np.ndarray) -> None:
        super().reset(ids)
        self.motors.begin(ids)
        self._draw_noise(ids)
        self._encoding.begin(ids)
        self._encoding.take(self.observe())

    def simulate(self, active: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        return self.motors.drive(active)

    def step(self, actions: np.ndarray, active: np.ndarray | None = None) -> Outcome:
        self._encoding.advance()
        outcome = super().step(actions, active)
        self._draw_noise(slice(None))
        outcome = self.move_on(outcome._replace(exogenous=self.pushes.starting))
        self._encoding.take(self.observe())
        return outcome

    def move_on(self, outcome: Outcome) -> Outcome:
        """After a step has been paid, and before the policy looks again."""
        return outcome

    def policy_inputs(self) -> np.ndarray:
        return self._encoding.inputs(self.actions)

    @cached_property
    def critic_sensors(self) -> Sensors:
        return Sensors(self, "stage.privileged", self.settings.privileged, self.observations)

    def observe(self) -> np.ndarray:
        rows = self.sensors.read()
        rows += self._noise
        if angles := self.sensors.columns.get("joint_pos"):
            rows[:, angles] += self.motors.zeros
        return rows

    def privileged_observations(self) -> np.ndarray:
        return self.critic_sensors.read()

    @cached_property
    def _noise(self) -> np.ndarray:
        return np.zeros((self.num_envs, self.sensors.width), np.float32, order="F")

    @cached_property
    def _noise_reach(self) -> np.ndarray:
        for name in self.settings.sensor_noise:
            if name not in (known := {*self.observations, *self.sensors.parts}):
                raise BadInputError(f"stage.sensor_noise: {unknown('observation', name, known)}")
        return self.sensors.noise(self.settings.sensor_noise)

    def _draw_noise(self, ids: np.ndarray | slice) -> None:
        reach = self._noise_reach
        if self.settings.noise:
            drawn = self.streams.uniform(ids, -reach, reach, len(reach))
            self._noise[ids] = self._noise_level[ids] * drawn
