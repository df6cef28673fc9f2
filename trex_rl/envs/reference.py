"""A clip at the control rate, with all that follows from it for one robot."""

import mujoco
import numpy as np

from trex_rl.envs.clips import Clip, check_fits, quaternions_of
from trex_rl.envs.geometry import dot, into_frame, rotated, rotation_matrices, turn_between, unit
from trex_rl.envs.robots.mirroring import ROTATION, VECTOR
from trex_rl.envs.robots.servo_robot import ServoRobot
from trex_rl.envs.robots.shapes import Underside
from trex_rl.envs.symmetry import Mirror
from trex_rl.errors import BadInputError

LOOK_AHEAD = (0.12, 0.32)
"""Seconds. A body has to lean before it can step."""
OFF_THE_FLOOR = 0.15
"""Of the robot's size: how far a clip may sink into the floor, or stay above it."""


class Reference:
    """Arrays have a row per control step."""

    def __init__(self, clip: Clip, fps: float, robot: ServoRobot, dt: float) -> None:
        model, anatomy = robot.model, robot.anatomy
        check_fits(clip, model)
        qpos = _resampled(clip, fps, dt, model)
        self.qpos, self.qvel = qpos.astype(np.float32), _speeds(qpos, dt, model)
        self.own_bodies = np.flatnonzero(model.body_rootid == robot.root_body)
        bodies, feet, bias, lowest = _played(qpos, self.qvel, robot, self.own_bodies)
        self.clearance = lowest - robot.floor_height
        _check_on_floor(clip, self.clearance, fps * dt, OFF_THE_FLOOR * anatomy.height)

        origin, self.orientation = np.split(self.qpos[:, robot.root_qpos], [3], axis=1)
        moving, spin = np.split(self.qvel[:, robot.root_qvel], 2, axis=1)
        frames, upright = rotation_matrices(self.orientation), anatomy.bearings.upright
        rotation = frames @ upright.T
        self.bodies = _single(bodies - origin[:, None])
        """Their places from the root."""
        masses = model.body_mass[self.own_bodies]
        self.masses = _single(masses / masses.sum())
        centres = np.einsum("nbi,b->ni", bodies, self.masses)
        self.travel = _single(np.diff(centres, axis=0, prepend=centres[:1]) / dt)
        """The velocity of the links' mean place over the last step, which tells of its balance."""
        self.height = _single(origin[:, 2] + frames[:, 2] @ robot.trunk_offset)
        self.height -= robot.floor_height
        self.gravity, self.gyro = _single(-rotation[:, 2]), _single(spin @ upright.T)
        swing = dot(frames, np.cross(spin, robot.trunk_offset)[:, None])
        self.velocity = _single(into_frame(rotation, moving + swing))
        self.angles, self.speeds = self.qpos[:, robot.driven_qpos], self.qvel[:, robot.driven_qvel]
        self.foot_heights = _single(feet[:, :, 2] - lowest.clip(max=robot.floor_height)[:, None])

        # What would keep each joint on its path: a leg as it stands, and an arm against its weight.
        sag = np.where(anatomy.in_leg, anatomy.neutral - anatomy.angles, bias / anatomy.kp)
        midway = (self.angles + self._later(self.angles, 1)) / 2
        self.targets = _single(midway + anatomy.kd / anatomy.kp * self.speeds + sag)

        headings = turn_between(self.orientation, robot.pose[None, robot.root_qpos][:, 3:])
        steps = rotated(feet - origin[:, None], -headings).reshape(len(qpos), -1)
        outlook = np.column_stack(
            [self.gravity, self.velocity, self.gyro[:, 2], self.height, steps]
        )
        ahead = [self._later(outlook, round(seconds / dt)) for seconds in LOOK_AHEAD]
        posed = self.angles - anatomy.angles
        self.seen = np.hstack([self.gyro, posed, self.speeds, outlook, *ahead], dtype=np.float32)
        """What the policy is shown."""
        joints = len(anatomy.names)
        self.columns = {"gyro": 0, "joint_pos": 3, "joint_vel": 3 + joints}
        """Where that has the clip's own value of an observation."""
        self.columns |= {"gravity": 3 + 2 * joints, "velocity": 6 + 2 * joints}

    def __len__(self) -> int:
        return len(self.qpos)

    @staticmethod
    def mirror(robot: ServoRobot) -> Mirror:
        """Of `seen`. What balances it on one foot then also balances it on the other."""
        sides = robot.foot_mirror.index
        feet = Mirror((3 * sides[:, None] + range(3)).ravel(), np.tile(VECTOR.sign, len(sides)))
        outlook = Mirror.join(VECTOR, VECTOR, Mirror.in_place(-1, 1), feet)
        joints = robot.joint_mirror
        return Mirror.join(ROTATION, joints, joints, *[outlook] * (1 + len(LOOK_AHEAD)))

    def _later(self, rows: np.ndarray, steps: int) -> np.ndarray:
        return rows[np.minimum(np.arange(len(self)) + steps, len(self) - 1)]


def _resampled(clip: Clip, fps: float, dt: float, model: mujoco.MjModel) -> np.ndarray:
    rows, known = clip.qpos.copy(), np.arange(len(clip.qpos)) / fps
    if known[-1] < 2 * dt:
        raise BadInputError(f"{clip.name} lasts only {known[-1]:.2g} s at {fps:g} fps.")
    for columns in quaternions_of(model).values():  # q and -q are one attitude.
        flips = dot(rows[1:, columns], rows[:-1, columns]) < 0
        rows[1:, columns] *= np.cumprod(np.where(flips, -1, 1))[:, None]
    times = dt * np.arange(int(known[-1] / dt + 1e-6) + 1)
    qpos = np.column_stack([np.interp(times, known, column) for column in rows.T])
    for columns in quaternions_of(model).values():
        qpos[:, columns] = unit(qpos[:, columns])
    return qpos


def _speeds(qpos: np.ndarray, dt: float, model: mujoco.MjModel) -> np.ndarray:
    between = np.zeros((len(qpos) - 1, model.nv))
    for speeds, before, after in zip(between, qpos, qpos[1:], strict=False):
        mujoco.mj_differentiatePos(model, speeds, dt, before, after)
    padded = np.pad(between, ((1, 1), (0, 0)), mode="edge")
    return ((padded[1:] + padded[:-1]) / 2).astype(np.float32)


def _played(
    qpos: np.ndarray, qvel: np.ndarray, robot: ServoRobot, bodies: np.ndarray
) -> list[np.ndarray]:
    """The places of the bodies and the feet, the joints' own load, and the lowest point."""
    model, underside = robot.model, Underside(robot.model)
    data, sites = mujoco.MjData(model), [model.site(name).id for name in robot.feet]
    found, bias = [], np.zeros(model.nv)
    for data.qpos, data.qvel in zip(qpos, qvel, strict=True):
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 0, bias)
        lowest = underside.lowest(data.xpos[None], data.xmat[None])[0]
        found.append((data.xpos[bodies], data.site_xpos[sites], bias[robot.driven_qvel], lowest))
    return [np.array(rows) for rows in zip(*found, strict=True)]


def _check_on_floor(clip: Clip, clearance: np.ndarray, frames_per_step: float, most: float) -> None:
    advice = "The third column is the root's height in metres, over a floor at zero."
    for step in np.flatnonzero(clearance < -most)[:1]:
        frame = round(step * frames_per_step)
        raise clip.error(frame, f"the robot is {-clearance[step]:.2f} m under the floor. {advice}")
    if clearance.min() > most:
        raise clip.error(
            round(clearance.argmin() * frames_per_step),
            f"the robot comes no nearer to the floor than {clearance.min():.2f} m. {advice}",
        )


def _single(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)
