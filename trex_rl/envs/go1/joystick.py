"""The Go1 follows a joystick: the task of MuJoCo Playground (Zakka et al., 2025)."""

import mujoco
import numpy as np
from gymnasium.spaces import Box

from trex_rl.envs.geometry import directions, dot, into_frame, length, unit
from trex_rl.envs.go1 import ground, rewards, senses
from trex_rl.envs.go1.commands import Commands
from trex_rl.envs.go1.disturbances import Shoves, vary_bodies
from trex_rl.envs.go1.model import HOME, LEGS, STANDING_HEIGHT, build_go1
from trex_rl.envs.go1.senses import COMMAND_MIRROR, NOISE, OBSERVATIONS, TRUNK_MIRROR
from trex_rl.envs.mirroring import VECTOR, joint_mirrors
from trex_rl.envs.mujoco_task import MujocoTask
from trex_rl.envs.overlay import Arrow, Overlay
from trex_rl.envs.task import Motion, Outcome
from trex_rl.perception import Perception
from trex_rl.settings import Positive, Settings, Share, Whole
from trex_rl.symmetry import Mirror, Symmetry

RADIANS_PER_ACTION = 0.5
ACTION_LIMIT = 2.0
"""For our learners. Any other policy's actions are taken as they come."""
ROUGH_START_HEIGHT = 0.35
TROT_OFFSETS = np.array([0, 0.5, 0.5, 0])
_FEET = Mirror(np.array([1, 0, 3, 2]), np.ones(4, np.float32))


class JoystickSettings(Settings):
    pushed: Share
    rough: Share
    randomised: Share
    ground_seed: Whole
    shove_strength: Positive
    shove_seconds: Positive
    command_seconds: Positive
    sideways: Share = 0.25
    fallen_tilt: Positive
    floored: bool
    clock: senses.Clock


class Joystick(MujocoTask):
    settings: JoystickSettings
    perception: Perception
    settings_class = JoystickSettings
    term_names = (*rewards.ORIGINAL_WEIGHTS, *rewards.AIDS)
    scoring_weights = rewards.ORIGINAL_WEIGHTS
    figure_goals = rewards.FIGURE_GOALS
    policy_keys = frozenset({"clock"})
    usual_episodes = 1024
    control_period = 0.02
    action_clip = np.inf

    def load_spec(self) -> mujoco.MjSpec:
        spec = build_go1()
        ground.add_ground(spec, self.settings.ground_seed if self.settings.rough else None)
        return spec

    def prepare(self) -> None:
        sim, robots = self.sim, self.num_envs
        self.observation_space = Box(-np.inf, np.inf, (OBSERVATIONS,), np.float32)
        self.action_space = Box(-ACTION_LIMIT, ACTION_LIMIT, (len(HOME),), np.float32)
        self.commands = Commands(
            self.streams, self.settings.command_seconds / self.dt, self.settings.sideways
        )
        self.shoves = Shoves(
            self.streams,
            self.mass,
            self.dt,
            self.settings.shove_strength,
            self.settings.shove_seconds,
        )
        self.phases = np.zeros(robots)
        self.rotation = sim.site("imu").xmat.reshape(robots, 3, 3)
        self.velocity, self.gyro = sim.sensor("velocity").data, sim.sensor("gyro").data
        self.push = sim.xfrc_applied[:, self.root_body, :3]
        self._foot_senses = sim.sensordata[:, 6:].reshape(robots, len(LEGS), 4)
        self._feet, self._foot_heights = sim.site_xpos[:, 1:, :2], sim.site_xpos[:, 1:, 2]
        self._bumps = ground.bumps(self.settings.ground_seed)
        self._steps_of_feet = rewards.Footsteps(robots, self.dt)
        self._noise, self._zeros = np.zeros((robots, len(NOISE))), np.zeros((robots, len(HOME)))
        self._on_rough, self._moved_back = np.zeros(robots, bool), np.zeros((robots, 2))

        joints, *_ = joint_mirrors(self.model)
        self.symmetry = Symmetry(senses.input_mirror(joints), joints)
        self.state_mirror = Mirror.join(
            TRUNK_MIRROR, *[_FEET] * 5, VECTOR, VECTOR, COMMAND_MIRROR, Mirror.in_place(1, 1)
        )
        self.perception = senses.perception(self.settings.clock, self.dt)

    def begin_episodes(self, ids: np.ndarray) -> None:
        settings = self.settings
        shares = (settings.pushed, settings.rough, settings.randomised)
        pushed, rough, varied = (self.streams.uniform(ids, 0, 1, 3) < shares).T
        draws = self.streams.uniform(ids, -0.5, 0.5, 9)
        self.qpos[ids, :2] = draws[:, :2] + rough[:, None] * ground.ROUGH_CENTRE
        self.qpos[ids, 2] = np.where(rough, ROUGH_START_HEIGHT, STANDING_HEIGHT)
        self.qpos[ids, 3], self.qpos[ids, 6] = directions(np.pi * draws[:, 2]).T
        self.qpos[ids, 7:] = self.ctrl[ids] = HOME
        self.qvel[ids, :6] = draws[:, 3:]
        self._on_rough[ids], self._moved_back[ids], self.phases[ids] = rough, 0, 0
        if settings.randomised:
            self._zeros[ids] = vary_bodies(self.sim, self.model, self.streams, ids, varied)
        self.commands.begin(ids)
        self.shoves.begin(ids, pushed)
        self._steps_of_feet.begin(ids)
        self._noise[ids] = self.streams.uniform(ids, -NOISE, NOISE, len(NOISE))

    def step(self, actions: np.ndarray, active: np.ndarray | None = None) -> Outcome:
        self.phases = self.perception.next_phases(self.observe(), self.phases)
        outcome = super().step(actions, active)
        new_command = (self.commands.now != self.commands.before).any(1)
        return outcome._replace(surprised=new_command | self.shoves.starting)

    def control(self) -> None:
        self.ctrl[:] = HOME + RADIANS_PER_ACTION * self.actions - self._zeros
        self.push[:, :2] = self.shoves.forces(self.steps)
        back = ground.overshoot(self.qpos[:, :2]) * self._on_rough[:, None]
        self.qpos[:, :2] -= back
        self._moved_back += back

    def observe(self) -> np.ndarray:
        readings = np.hstack([
            self.velocity, self.gyro, -self.rotation[:, 2],
            self.qpos[:, 7:] + self._zeros - HOME, self.qvel[:, 6:],
        ])  # fmt: skip
        # As in the original, the action and the command arrive one step late.
        parts = [readings + self._noise, self.previous_actions, self.commands.before]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def policy_inputs(self) -> np.ndarray:
        return self.perception.inputs(self.observe(), self.phases, self.actions)

    def true_state(self) -> np.ndarray:
        speeds = np.hstack([self.velocity, self.gyro]) @ self.perception.transform[:6, :6]
        feet = self._steps_of_feet
        parts = [
            speeds, -self.rotation[:, 2], feet.down, feet.air_time, feet.peak, self._foot_heights,
            ground.heights(self._bumps, self._feet) * self._on_rough[:, None],
            into_frame(self.rotation, self.push) / self.mass,
            np.einsum("nij,ni->nj", self.rotation[:, :2], self.shoves.speed_to_come),
            self.commands.now @ self.perception.transform[-3:, -3:],
            self.qpos[:, 2:3], self._on_rough[:, None],
        ]  # fmt: skip
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def assess(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        self.fallen = self.rotation[:, 2, 2] < np.cos(np.radians(self.settings.fallen_tilt))
        command = self.commands.now
        moving = length(command) > rewards.STILL_COMMAND
        phases = (self.phases[:, None] + TROT_OFFSETS) % 1
        terms = {
            **rewards.trunk_terms(command, self.velocity, self.gyro, self.rotation),
            **rewards.joint_terms(
                self.qpos[:, 7:], self.qvel[:, 6:], self.torques, self.model.jnt_range[1:], moving
            ),
            **self._steps_of_feet.terms(
                self._foot_senses[:, :, 3] > 0,
                self._foot_heights,
                length(self._foot_senses[:, :, :2]),
                moving,
                phases,
            ),
            "alive": np.ones(self.num_envs),
            "action_rate": np.square(self.actions - self.previous_actions).sum(1),
        }
        self.commands.advance()
        self._noise = self.streams.uniform(np.arange(self.num_envs), -NOISE, NOISE, len(NOISE))
        return terms, self.fallen

    def combine(self, weighted: dict[str, np.ndarray]) -> np.ndarray:
        total = super().combine(weighted) * self.dt
        return np.maximum(total, 0) if self.settings.floored else total

    def motion(self) -> Motion:
        return Motion(
            position=self.qpos[:, :3] + np.pad(self._moved_back, ((0, 0), (0, 1))),
            forward_velocity=dot(self.velocity[:, :2], unit(self.commands.before[:, :2])),
            heading_alignment=np.full(self.num_envs, np.nan),
            specific_power=self.specific_power(),
            fallen=self.fallen.copy(),
            feet_down=self._steps_of_feet.down[:, :2].copy(),
        )

    @classmethod
    def figures(cls, terms: dict[str, float], episode: dict[str, float]) -> dict[str, float]:
        return rewards.figures(terms, episode)

    def overlay(self) -> Overlay:
        heading, aside, _ = self.rotation[0].T
        actual = (*self.velocity[0, :2], self.gyro[0, 2])
        shown = {
            "command (green)": (self.commands.before[0], 0.15, (0.1, 0.75, 0.2, 1)),
            "actual (blue)": (actual, 0.12, (0.15, 0.35, 0.95, 1)),
        }
        arrows, lines = [], []
        for name, ((forward, left, turn), lift, rgba) in shown.items():
            vector = 0.5 * (forward * heading + left * aside)
            arrows.append(Arrow(self.qpos[0, :3] + np.array([0, 0, lift]), vector, rgba))
            lines.append(f"{forward:+.1f} ahead  {left:+.1f} left  {turn:+.1f} turn  {name}")
        return Overlay(tuple(arrows), "\n".join(lines))

    def press(self, key: str) -> None:
        self.commands.press(key)
