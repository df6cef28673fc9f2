"""Imitate: follow a motion clip, as in DeepMimic (Peng et al., 2018) and BeyondMimic (2025)."""

import numpy as np

from trex_rl.envs.clips import fps_of, read_clip
from trex_rl.envs.geometry import directions, into_frame, length, rotated, turn_between, turned
from trex_rl.envs.legged import Names, Term
from trex_rl.envs.observation_encoder import ObservationEncoder
from trex_rl.envs.observations.body import BODY
from trex_rl.envs.observations.sensors import VECTOR, Observation
from trex_rl.envs.overlay import Overlay
from trex_rl.envs.reference import Reference
from trex_rl.envs.robots.robot import FallLimits, Robot
from trex_rl.envs.robots.servo_robot import ServoRobot
from trex_rl.envs.sim_to_real import SimToReal, SimToRealSettings
from trex_rl.envs.symmetry import Mirror
from trex_rl.envs.task import Goal, Motion, Outcome
from trex_rl.envs.terms import effort, trunk
from trex_rl.errors import BadInputError
from trex_rl.settings import Fraction, NonNegative, Positive

TIMESTEPS_PER_JOINT = {"more legs": 150_000, "biped": 450_000}
USUAL_SECONDS = 5
"""A longer clip gets a larger budget, by the root of its length."""
RETRY_SECONDS = (0.5, 2)
"""How long before a failure the next episode may begin."""
GHOST_PLACE = np.array([-0.966, -0.259, 0])
"""To the left in a video."""


class ImitateSettings(SimToRealSettings):
    """conf/stage/imitate.yaml explains each."""

    observations: Names
    clip: str | None
    clip_fps: Positive | None = None
    memory: Positive | None
    lost_height: Positive
    lost_tilt: Positive
    anywhere: Fraction
    retries: Fraction
    start_noise: NonNegative


def _closeness(name: str, width: float) -> Term:
    return lambda env: np.exp(env.errors[name] / -width)


def _clip_mirror(env: "Imitate") -> Mirror:
    return env.reference.mirror(env.robot)


def _errors_mirror(env: "Imitate") -> Mirror:
    return Mirror.in_place(*[1] * len(env.errors))


class Imitate(SimToReal):
    settings: ImitateSettings
    robot: ServoRobot
    settings_class = ImitateSettings
    policy_keys = SimToReal.policy_keys | {"memory"}
    observations = BODY | {
        "clip": Observation(lambda env: env.reference.seen[env.frames], _clip_mirror),
        "drift": Observation(lambda env: env.drift, VECTOR),
        "clip_errors": Observation(lambda env: np.array([*env.errors.values()]).T, _errors_mirror),
    }
    terms = {
        "alive": trunk.alive,
        "bodies": _closeness("bodies", 0.07),
        "joints": _closeness("joints", 0.12),
        "feet": _closeness("feet", 0.04),
        "tilt": _closeness("tilt", 0.15),
        "height": _closeness("height", 0.08),
        "velocity": _closeness("velocity", 0.4),
        "spin": _closeness("spin", 1.2),
        "slip": effort.slip,
        "power": effort.power,
        "action_rate": effort.action_rate,
    }
    metric_goals: dict[str, Goal] = {  # type: ignore[misc]
        "imitation": "max", "body_error": "min", "joint_error": "min", "falls": "min",
    }  # fmt: skip

    @classmethod
    def usual_timesteps(cls, settings: ImitateSettings) -> int:
        robot, clip = _robot(settings), read_clip(settings.clip or "")
        per_joint = TIMESTEPS_PER_JOINT["biped" if len(robot.feet) == 2 else "more legs"]
        lengths = len(clip.qpos) / fps_of(clip, settings.clip_fps) / USUAL_SECONDS
        return int(round(per_joint * robot.model.nu * max(lengths, 1) ** 0.5, -5))

    def make_robot(self) -> Robot:
        return _robot(self.settings)

    def prepare(self) -> None:
        super().prepare()
        self.fall_limits = FallLimits(tilt=180)  # The clip says what is a fall.
        clip = read_clip(self.settings.clip or "")
        self.reference = Reference(clip, fps_of(clip, self.settings.clip_fps), self.robot, self.dt)
        self.max_steps = round((len(self.reference) - 1) * self.step_size)
        self.frames, self._failed_at = np.zeros((2, self.num_envs), int)
        self._turns = np.zeros(self.num_envs, np.float32)
        """Of the clip about the vertical, in this episode."""
        self._xpos = self.sim.xpos
        self._centres, self.drift = np.zeros((2, self.num_envs, 3), np.float32)
        """The second is how much faster than the clip it moves, in the trunk's frame."""
        self._compare()

    def make_encoder(self, width: int) -> ObservationEncoder:
        """The policy sees each reading as its difference from the clip's."""
        columns, transform = self.sensors.columns, np.eye(width, dtype=np.float32)
        if "clip" not in columns:
            raise BadInputError("stage.observations needs clip, or the policy cannot follow it.")
        for name in columns.keys() & self.reference.columns:
            own = np.arange(width)[columns[name]]
            transform[own - own[0] + columns["clip"].start + self.reference.columns[name], own] = -1
        return ObservationEncoder(transform, None, *self.running_means(self.settings.memory, width))

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        settings, reference, robot = self.settings, self.reference, self.robot
        anywhere, place, retry, heading = self.streams.uniform(ids, 0, 1, 4).T
        frames = (anywhere < settings.anywhere) * place * (len(reference) - 1)
        before = self._failed_at[ids] - np.interp(place, (0, 1), RETRY_SECONDS) / self.dt
        retrying = (retry < settings.retries) & (self._failed_at[ids] > 0)
        self.frames[ids] = frames = np.where(retrying, before.clip(0), frames).astype(int)
        self._failed_at[ids] = 0

        shift = self.origin[ids] - robot.pose[robot.root_qpos][:3]  # To its place on the terrain.
        clearance, under_way = reference.clearance[frames], frames > 0
        self.qpos[ids], self.qvel[ids] = reference.qpos[frames], reference.qvel[frames]
        self.qvel[ids[~under_way]] = 0
        self.origin[ids, :2] = 0
        self.origin[ids] += shift
        self.origin[ids, 2] -= np.where(under_way, np.minimum(clearance, 0), clearance)
        noise = self.streams.uniform(
            ids, -settings.start_noise, settings.start_noise, self.model.nu
        )
        self.qpos[ids[:, None], robot.driven_qpos] += noise
        self._turns[ids] = turns = _facing_the_camera(reference, robot) + 0.3 * (heading - 0.5)
        self.orientation[ids] = turned(self.orientation[ids], directions(turns / 2))
        self.root_velocity[ids] = rotated(self.root_velocity[ids], turns)
        self.ctrl[ids] = reference.targets[frames]

    def reset(self, ids: np.ndarray) -> None:
        super().reset(ids)
        for errors in self.errors.values():
            errors[ids] = 0
        self._centres[ids], self.drift[ids] = self._centre(self._xpos[ids]), 0

    def controls(self, actions: np.ndarray) -> np.ndarray:
        return self.reference.targets[self.frames] + actions * np.float32(self.robot.servos.up)

    def sense(self) -> None:
        super().sense()
        self.frames = np.minimum(self.frames + 1, len(self.reference) - 1)
        self._compare()
        self.fallen = self.errors["height"] > self.settings.lost_height
        self.fallen |= self.errors["tilt"] > self.settings.lost_tilt
        self._failed_at = self.frames * self.fallen

    def move_on(self, outcome: Outcome) -> Outcome:
        ended = (self.frames == len(self.reference) - 1) & ~outcome.terminated
        return outcome._replace(truncated=ended)

    def measures(self) -> dict[str, np.ndarray]:
        errors, seconds = self.errors, (len(self.reference) - 1) * self.step_size
        return {
            "imitation": self.terms["bodies"](self) / seconds,
            "body_error": errors["bodies"] * self.size,
            "joint_error": errors["joints"],
        }

    def metrics(self, sums: dict[str, float], episode: dict[str, float]) -> dict[str, float]:
        """`imitation` is summed over the clip, so a fall loses the rest."""
        means = {n: sums[n] / episode["episode_length"] for n in ("body_error", "joint_error")}
        return {"imitation": sums["imitation"], **means, "falls": 1 - episode["survival_rate"]}

    def goal_direction(self) -> np.ndarray:
        return self.heading

    def motion(self) -> Motion:
        return super().motion()._replace(heading_alignment=np.full(self.num_envs, np.nan))

    def overlay(self) -> Overlay:
        frame, ghost = self.frames[0], self.reference.qpos[self.frames[0]].astype(float)
        root, reach = ghost[self.robot.root_qpos], length(self.reference.bodies[0, :, :2]).max()
        root[3:] = turned(root[None, 3:], directions(self._turns[:1] / 2))[0]
        root[:2] = self.origin[0, :2] + (self.size + reach) * GHOST_PLACE[:2]
        return Overlay(caption=f"{frame * self.dt:.1f} s of the clip (green)", ghost=ghost)

    def _centre(self, xpos: np.ndarray) -> np.ndarray:
        return np.einsum("nbi,b->ni", xpos[:, self.reference.own_bodies], self.reference.masses)

    def _compare(self) -> None:
        """Lengths are in units of the robot's size. Its place and heading do not count."""
        reference, frames, size = self.reference, self.frames, np.float32(self.size)
        turns = turn_between(self.orientation, reference.orientation[frames])
        places = self._xpos[:, reference.own_bodies] - self._xpos[:, self.root_body, None]
        gaps = places - rotated(reference.bodies[frames], turns)
        before, self._centres = self._centres, self._centre(self._xpos) + self.ground.moved_back
        drift = (self._centres - before) / self.dt - rotated(reference.travel[frames], turns)
        self.drift = into_frame(self.rotation, drift)
        angles = self.qpos[:, self.robot.driven_qpos]
        self.errors = {
            "bodies": length(gaps).mean(1) / size,
            "joints": np.abs(angles - reference.angles[frames]).mean(1),
            "feet": np.abs(self.feet.heights - reference.foot_heights[frames]).mean(1) / size,
            "tilt": length(self.gravity - reference.gravity[frames]),
            "height": np.abs(self.height - reference.height[frames]) / size,
            "velocity": length(drift) / self.speed_unit,
            "spin": length(self.gyro - reference.gyro[frames]),
        }


def _robot(settings: ImitateSettings) -> ServoRobot:
    if not settings.model:
        raise BadInputError("stage.model needs a robot: a file, menagerie:NAME, trex or go1.")
    if not settings.clip:
        raise BadInputError("stage.clip needs a file. trex-rl eval POLICY --record FILE makes one.")
    return ServoRobot(settings)


def _facing_the_camera(reference: Reference, robot: Robot) -> float:
    """The turn after which the clip starts toward the camera, and a little to its right."""
    standing = robot.pose[None, robot.root_qpos][:, 3:]
    return (
        float(turn_between(standing, reference.orientation[:1])[0]) - (len(robot.feet) == 2) * 0.6
    )
