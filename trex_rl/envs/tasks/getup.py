"""Get up: from lying in any attitude to standing still."""

from functools import cached_property

import numpy as np

from trex_rl.envs.geometry import directions, turned
from trex_rl.envs.legged import Names
from trex_rl.envs.observation_encoder import ObservationEncoder
from trex_rl.envs.observations.body import BODY
from trex_rl.envs.observations.sensors import SAME, Observation
from trex_rl.envs.robots.gentle_robot import GentleRobot, GentleSettings
from trex_rl.envs.robots.robot import FallLimits, Robot
from trex_rl.envs.robots.shapes import Underside
from trex_rl.envs.sim_to_real import SimToReal, SimToRealSettings
from trex_rl.envs.task import Goal, Motion
from trex_rl.envs.terms import effort, trunk
from trex_rl.errors import BadInputError
from trex_rl.settings import Fraction, Positive, Span

TIMESTEPS = {"more legs": 4_000_000, "biped": 16_000_000}
STANDING_TILT, STANDING_HEIGHT, STANDING_SECONDS = 25, 0.8, 1
SETTLING_SECONDS = 1.5
KEPT_STARTS = 12
"""For each robot in training, since a new one costs as much as a quarter of an episode."""
LIFT_ENDS = 0.6
"""The fraction of the budget by which the lift has faded."""
HARNESS = 0.4
"""How far above the trunk the lift pulls, in units of the robot's size."""


class GetupSettings(GentleSettings, SimToRealSettings):
    """conf/stage/getup.yaml explains each."""

    observations: Names
    memory: Positive | None
    seconds: Positive
    start_angles: Span
    midway_starts: Fraction
    lift: Fraction


def upright(env: "Getup") -> np.ndarray:
    return (1 + env.rotation[:, 2, 2]) / 2


def risen(env: "Getup") -> np.ndarray:
    """The height counts once it is the right way up, or it would make a bridge on its back."""
    return np.minimum(env.height / env.robot.standing_height, 1) * upright(env) ** 2


def in_pose(env: "Getup") -> np.ndarray:
    return env.stands * np.exp(-3 * np.abs(env.joint_offsets).mean(1))


def still(env: "Getup") -> np.ndarray:
    moving = np.abs(env.joint_speeds).mean(1) + 2 * trunk.drift(env) / env.speed_unit
    return env.stands * np.exp(-moving)


def haste(env: "Getup") -> np.ndarray:
    """How far joints turn faster than three quarters of `joint_speed`."""
    return np.maximum(np.abs(env.joint_speeds) / env.settings.joint_speed - 0.75, 0).sum(1)


class Getup(SimToReal):
    settings: GetupSettings
    robot: GentleRobot
    settings_class = GetupSettings
    policy_keys = SimToReal.policy_keys | {"memory", "joint_speed"}
    observations = BODY | {"lift": Observation(lambda env: env.lift, SAME)}
    terms = {
        "upright": upright,
        "risen": risen,
        "standing": lambda env: env.stands * env.rotation[:, 2, 2] ** 4,
        "in_pose": in_pose,
        "still": still,
        "haste": haste,
        "slip": effort.slip,
        "spin": lambda env: trunk.spin(env) * env.size,
        "power": effort.power,
        "action_rate": effort.action_rate,
    }
    metric_goals: dict[str, Goal] = {  # type: ignore[misc]
        "seconds_down": "min", "falls": "min", "joint_speed": "min",
    }  # fmt: skip

    @classmethod
    def usual_timesteps(cls, settings: GetupSettings) -> int:
        return TIMESTEPS["biped" if len(_robot(settings).feet) == 2 else "more legs"]

    def make_robot(self) -> Robot:
        return _robot(self.settings)

    def prepare(self) -> None:
        super().prepare()
        self.fall_limits = FallLimits(STANDING_TILT, STANDING_HEIGHT * self.robot.standing_height)
        self.max_steps = round(self.settings.seconds / self.dt * self.step_size)
        self.lift, self._fastest, self._faster = np.zeros((3, self.num_envs), np.float32)
        self.stands = np.zeros(self.num_envs, bool)
        self._last_down, self._longer_down = np.zeros((2, self.num_envs), int)
        self._underside = Underside(self.model)

    def make_encoder(self, width: int) -> ObservationEncoder:
        if "joint_pos" not in self.sensors.parts:
            raise BadInputError("stage.observations needs joint_pos, near which its targets stay.")
        means = self.running_means(self.settings.memory, width)
        return ObservationEncoder(np.eye(width, dtype=np.float32), None, *means)

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        choice, lifted = self.streams.uniform(ids, 0, 1, 2).T
        if not self.training:
            self._lay_down(ids)
        else:
            self.qpos[ids] = self._kept_starts[(choice * KEPT_STARTS).astype(int), ids]
        self.qvel[ids] = self._fastest[ids] = self._last_down[ids] = 0
        self.ctrl[ids] = self.qpos[ids[:, None], self.robot.driven_qpos]
        fading = max(0, 1 - self.progress / LIFT_ENDS)
        self.lift[ids] = self.settings.lift * fading * lifted

    def controls(self, actions: np.ndarray) -> np.ndarray:
        angles, lead = self.qpos[:, self.robot.driven_qpos], self.robot.lead
        return angles + np.clip(super().controls(actions) - angles, -lead, lead)

    def control(self) -> None:
        super().control()
        if self.settings.lift:  # As a harness does (Huang et al., 2025).
            force, (x, y, _) = self.lift * self.robot.weight, self.rotation[:, :, 2].T
            wrench = self.sim.xfrc_applied[:, self.robot.trunk_body]
            wrench[:, 2] = force
            wrench[:, 3], wrench[:, 4] = HARNESS * self.size * force * (y, -x)

    def sense(self) -> None:
        super().sense()
        self.stands = ~self.fallen
        self._longer_down = self.fallen * (self.steps - self._last_down)
        self._last_down += self._longer_down
        self._faster = np.maximum(np.abs(self.joint_speeds).max(1) - self._fastest, 0)
        self._fastest += self._faster
        # Only the end decides, and a learner, who cannot see the time, is not told of it.
        is_late = self._last_down > self.max_steps - STANDING_SECONDS / self.dt
        self.fallen = is_late & (self.steps >= self.max_steps) & (not self.training)

    def measures(self) -> dict[str, np.ndarray]:
        seconds = self._longer_down * self.dt
        return {"down": seconds / self.step_size, "fastest": self._faster / self.step_size}

    def metrics(self, sums: dict[str, float], episode: dict[str, float]) -> dict[str, float]:
        return {
            "seconds_down": self.settings.seconds if episode["blow_up_rate"] else sums["down"],
            "falls": 1 - episode["survival_rate"],
            "joint_speed": sums["fastest"],
        }

    def motion(self) -> Motion:
        return super().motion()._replace(heading_alignment=np.full(self.num_envs, np.nan))

    def _lay_down(self, ids: np.ndarray) -> None:
        """Sets each on the floor, tipped past the horizontal, and lets it settle."""
        robot, settings, joints = self.robot, self.settings, self.robot.driven_qpos
        midway, way_to_go, tipped, *turns = self.streams.uniform(ids, 0, 1, 5).T
        is_midway, pose = midway < settings.midway_starts, robot.pose[joints]
        way_to_go = np.where(is_midway, way_to_go, 1)
        reach = (way_to_go * self.streams.uniform(ids, *settings.start_angles))[:, None]
        low, high = np.clip([pose - reach, pose + reach], *robot.ranges)
        self.ctrl[ids] = angles = self.streams.uniform(ids, low, high, len(joints))
        self.qpos[ids[:, None], joints], self.qvel[ids] = angles, 0
        # The arccosine spreads them evenly over the attitudes in which it is upside down.
        tilts = np.where(is_midway, np.pi * way_to_go * tipped, np.arccos(-tipped))
        self.orientation[ids] = _tipped(
            robot.pose[robot.root_qpos][3:], tilts, *2 * np.pi * np.array(turns)
        )
        self.sim.forward(ids)
        lowest = self._underside.lowest(self.sim.xpos[ids], self.sim.xmat[ids])
        self.origin[ids, 2] += robot.floor_height + self.ground.rises[ids] - lowest
        self.sim.step(ids[~is_midway], round(SETTLING_SECONDS / self.model.opt.timestep))

    @cached_property
    def _kept_starts(self) -> np.ndarray:
        """Made at the first reset, which is of all robots."""
        standing, starts = self.qpos.copy(), []
        for _ in range(KEPT_STARTS):
            self._lay_down(np.arange(self.num_envs))
            starts.append(self.qpos.copy())
            self.sim.reset()
            self.qpos[:] = standing
        return np.array(starts)


def _tipped(
    standing: np.ndarray, tilts: np.ndarray, bearings: np.ndarray, headings: np.ndarray
) -> np.ndarray:
    """Quaternions: turned about the vertical, and then tilted toward a bearing."""
    w, x, y, z = turned(np.tile(standing, (len(tilts), 1)), directions(headings / 2)).T
    cos, (a, b) = np.cos(tilts / 2), np.sin(tilts / 2) * directions(bearings).T
    return np.array([
        cos * w - a * x - b * y, cos * x + a * w + b * z,
        cos * y + b * w - a * z, cos * z + a * y - b * x,
    ]).T  # fmt: skip


def _robot(settings: GetupSettings) -> GentleRobot:
    if not settings.model:
        raise BadInputError("stage.model needs a robot: a file, menagerie:NAME, trex or go1.")
    return GentleRobot(settings)
