"""The Go1 follows a joystick: the task of MuJoCo Playground (Zakka et al., 2025)."""

import mujoco
import numpy as np

from trex_rl.envs.commands import Commands
from trex_rl.envs.disturbances import Shoves, vary_bodies
from trex_rl.envs.geometry import directions, into_frame, length
from trex_rl.envs.physics import PhysicsSettings
from trex_rl.envs.robots.go1.robot import Go1Robot
from trex_rl.envs.robots.mirroring import VECTOR
from trex_rl.envs.robots.robot import FallLimits, Robot
from trex_rl.envs.symmetry import Mirror, Symmetry
from trex_rl.envs.task import Outcome
from trex_rl.envs.tasks.commanded import Commanded
from trex_rl.envs.tasks.joystick_inputs import (
    COMMAND_MIRROR,
    TRUNK_MIRROR,
    Clock,
    input_mirror,
    make_encoder,
    sensor_noise,
)
from trex_rl.envs.tasks.joystick_scores import (
    AID_TERMS,
    METRIC_GOALS,
    ORIGINAL_WEIGHTS,
    TERMS,
    joystick_metrics,
)
from trex_rl.envs.terrain import ROUGH_CENTRE, RoughPatch, add_ground
from trex_rl.settings import Fraction, Positive, Whole

STILL_COMMAND = 0.01
ROUGH_START_LIFT = 0.35 - Go1Robot.standing_height
"""Above the standing height, to clear the bumps. The original task starts at 0.35 m."""


class JoystickSettings(PhysicsSettings):
    pushed: Fraction
    rough: Fraction
    randomised: Fraction
    ground_seed: Whole
    shove_strength: Positive
    shove_seconds: Positive
    command_seconds: Positive
    sideways: Fraction = 0.25
    reversals: Fraction = 0
    fallen_tilt: Positive
    floored: bool
    clock: Clock


class Joystick(Commanded):
    settings: JoystickSettings
    pushes: Shoves
    ground: RoughPatch
    settings_class = JoystickSettings
    terms = TERMS | AID_TERMS
    scoring_weights = ORIGINAL_WEIGHTS
    metric_goals = METRIC_GOALS
    policy_keys = frozenset({"clock"})
    usual_episodes = 1024
    arrow_height = 0.12

    def make_robot(self) -> Robot:
        return Go1Robot()

    def make_ground(self, robots: int) -> RoughPatch:
        return RoughPatch(robots, self.settings.ground_seed)

    def load_spec(self) -> mujoco.MjSpec:
        spec = super().load_spec()
        add_ground(spec, self.settings.ground_seed if self.settings.rough else None)
        return spec

    def prepare(self) -> None:
        settings, robot, joints = self.settings, self.robot, self.model.nu
        self.fall_limits = FallLimits(settings.fallen_tilt)
        super().prepare()
        self.commands = Commands(
            self.streams, settings.command_seconds / self.dt, settings.sideways, settings.reversals
        )
        self.pushes = Shoves(
            self.streams, self.mass, self.dt, settings.shove_strength, settings.shove_seconds
        )
        self._noise_range = sensor_noise(joints)
        self._noise = np.zeros((self.num_envs, len(self._noise_range)))
        self._zeros = np.zeros((self.num_envs, joints))

        self.symmetry = Symmetry(input_mirror(robot.mirrors.actuators), robot.mirrors.actuators)
        feet, same = [robot.foot_mirror] * 5, Mirror.in_place(1, 1)
        self.privileged_mirror = Mirror.join(
            TRUNK_MIRROR, *feet, VECTOR, VECTOR, COMMAND_MIRROR, same
        )
        imu_left = self.model.site(robot.imu).pos[1] if robot.imu else 0
        self.encoder = make_encoder(settings.clock, self.dt, joints, imu_left)

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        settings = self.settings
        shares = (settings.pushed, settings.rough, settings.randomised)
        pushed, rough, varied = (self.streams.uniform(ids, 0, 1, 3) < shares).T
        draws = self.streams.uniform(ids, -0.5, 0.5, 9)
        self.position[ids, :2] = draws[:, :2] + rough[:, None] * ROUGH_CENTRE
        self.position[ids, 2] += rough * ROUGH_START_LIFT
        self.orientation[ids, 0], self.orientation[ids, 3] = directions(np.pi * draws[:, 2]).T
        self.world_velocity[ids], self.qvel[ids, 3:6] = draws[:, 3:6], draws[:, 6:]
        self.ctrl[ids], self.clock.phase[ids] = self.robot.servos.neutral, 0
        self.ground.on_rough[ids] = rough
        if settings.randomised:
            self._zeros[ids] = vary_bodies(self.sim, self.model, self.streams, ids, varied)
        self.commands.begin(ids)
        self.pushes.begin(ids, pushed)
        self._draw_noise(ids)

    def reset(self, ids: np.ndarray) -> None:
        super().reset(ids)
        self._read_velocity()

    def step(self, actions: np.ndarray, active: np.ndarray | None = None) -> Outcome:
        self.clock.phase = self.encoder.next_phases(self.observe(), self.clock.phase)
        # A new command shows in the privileged observations a step before it does in the policy's.
        arriving = self.commands.on_its_way
        outcome = super().step(actions, active)
        return outcome._replace(
            exogenous=arriving | self.pushes.starting, privileged_exogenous=self.commands.on_its_way
        )

    def control(self) -> None:
        super().control()
        self.ctrl -= self._zeros

    def observe(self) -> np.ndarray:
        joints = [self.joint_offsets + self._zeros, self.joint_speeds]
        readings = np.hstack([self.base_velocity, self.gyro, self.gravity, *joints])
        # As in the original, the action and the command arrive one step late.
        parts = [readings + self._noise, self.previous_actions, self.commands.before]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def policy_inputs(self) -> np.ndarray:
        return self.encoder.inputs(self.observe(), self.clock.phase, self.actions)

    def privileged_observations(self) -> np.ndarray:
        speeds = np.hstack([self.base_velocity, self.gyro]) @ self.encoder.transform[:6, :6]
        feet = self.feet
        parts = [
            speeds, self.gravity, feet.down, feet.air_time, feet.peak, feet.heights,
            self.ground.bumps_under(feet.positions),
            into_frame(self.rotation, self.push) / self.mass,
            np.einsum("nij,ni->nj", self.rotation[:, :2], self.pushes.speed_to_come),
            self.commands.now @ self.encoder.transform[-3:, -3:],
            self.position[:, 2:], self.ground.on_rough[:, None],
        ]  # fmt: skip
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def sense(self) -> None:
        super().sense()
        self._read_velocity()
        speeds = length(self.commands.now)
        self.moving = speeds > STILL_COMMAND
        self.clock.schedule(speeds, self.moving)

    def assess(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        assessed = super().assess()
        self.commands.advance()
        self._draw_noise(np.arange(self.num_envs))
        return assessed

    def combine(self, weighted: dict[str, np.ndarray]) -> np.ndarray:
        total = super().combine(weighted) * self.dt
        return np.maximum(total, 0) if self.settings.floored else total

    @classmethod
    def metrics(cls, terms: dict[str, float], episode: dict[str, float]) -> dict[str, float]:
        return joystick_metrics(terms, episode)

    def _read_velocity(self) -> None:
        self.planar_velocity = np.hstack([self.base_velocity[:, :2], self.gyro[:, 2:]])

    def _draw_noise(self, ids: np.ndarray) -> None:
        reach = self._noise_range
        self._noise[ids] = self.streams.uniform(ids, -reach, reach, len(reach))
