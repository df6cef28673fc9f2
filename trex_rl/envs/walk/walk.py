"""Walk: any body with a free root moves along +x, cheaply and without falling."""

import mujoco
import numpy as np
from gymnasium.spaces import Box

from trex_rl.envs.geometry import dot, into_frame, rotation_matrices, unit
from trex_rl.envs.mujoco_task import GRAVITY, MujocoTask
from trex_rl.envs.task import Motion
from trex_rl.envs.walk.model_file import load_body, overlaps, root_joint, starting_pose
from trex_rl.settings import NonNegative, Positive, Settings, Share

FOOT_SENSORS = ("right_foot", "left_foot")
CONTACT_LOAD = 0.02


class WalkSettings(Settings):
    model: str | None
    speed: Positive
    fallen_height_share: Share
    fallen_tilt: NonNegative


class Walk(MujocoTask):
    settings: WalkSettings
    settings_class = WalkSettings
    term_names = ("forward", "energy", "fall", "alive")
    control_period = 0.02

    def prepare(self) -> None:
        model = self.model
        joint = root_joint(model)
        self.root_body = int(model.jnt_bodyid[joint])
        place, dof = model.jnt_qposadr[joint], model.jnt_dofadr[joint]
        self.position, self.orientation = np.split(self.qpos[:, place : place + 7], [3], axis=1)
        self.velocity, self.spin = np.split(self.qvel[:, dof : dof + 6], 2, axis=1)
        self._angles = np.delete(np.arange(model.nq), np.s_[place : place + 7])
        self._rates = np.delete(np.arange(model.nv), np.s_[dof : dof + 6])

        pose = starting_pose(model)
        self._start = pose.qpos.copy()
        self._start[place + 2] += overlaps(model, pose)[0].max(initial=0)
        self._start_rotation = rotation_matrices(self._start[None, place + 3 : place + 7])[0]
        self._fallen_height = self.settings.fallen_height_share * _standing_height(
            model, self._start
        )

        limited = model.actuator_ctrllimited[:, None]
        low, high = np.where(limited, model.actuator_ctrlrange, [-1, 1]).T
        # Also at the end of its range: a motor that pushes one way must rest at a zero action.
        resting = (low <= pose.ctrl) & (pose.ctrl <= high)
        self._neutral = np.where(resting, pose.ctrl, (low + high) / 2)
        self._down, self._up = self._neutral - low, high - self._neutral

        sensors = {model.sensor(index).name for index in range(model.nsensor)}
        self._feet = [self.sim.sensor(name).data for name in FOOT_SENSORS if name in sensors]
        self.observation_space = Box(-np.inf, np.inf, self.observe().shape[1:], np.float32)

    def load_spec(self) -> mujoco.MjSpec:
        return load_body(self.settings.model)

    def begin_episodes(self, ids: np.ndarray) -> None:
        self.qpos[ids] = self._start
        self.qvel[ids] = self.streams.uniform(ids, -0.05, 0.05, self.model.nv)

    def control(self) -> None:
        self.ctrl[:] = self._neutral + self.actions * np.where(
            self.actions > 0, self._up, self._down
        )

    def observe(self) -> np.ndarray:
        rotation = self._rotation()
        return np.concatenate(
            [
                self.qpos[:, self._angles],
                self.qvel[:, self._rates],
                self.sim.act,
                rotation[:, 2],
                rotation[:, 0],
                self.spin,
                into_frame(rotation, self.velocity),
                self.position[:, 2:],
            ],
            axis=1,
            dtype=np.float32,
        )

    def assess(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        tipped = self._rotation()[:, 2, 2] < np.cos(np.radians(self.settings.fallen_tilt))
        self.fallen = tipped | (self.position[:, 2] < self._fallen_height)
        terms = {
            "forward": np.maximum(1 - np.abs(self.velocity[:, 0] / self.settings.speed - 1), -1),
            "energy": dot(self.actions, self.actions) / self.model.nu,
            "alive": np.ones(self.num_envs),
        }
        return terms, self.fallen

    def motion(self) -> Motion:
        feet_down = None
        if len(self._feet) == len(FOOT_SENSORS):
            loads = np.stack([np.linalg.norm(force, axis=1) for force in self._feet], axis=1)
            feet_down = loads > CONTACT_LOAD * self.mass * GRAVITY
        return Motion(
            position=self.position.copy(),
            forward_velocity=self.velocity[:, 0].copy(),
            heading_alignment=unit(self._rotation()[:, :2, 0])[:, 0],
            specific_power=self.specific_power(),
            fallen=self.fallen.copy(),
            feet_down=feet_down,
        )

    def _rotation(self) -> np.ndarray:
        """Relative to the starting pose, which is what upright means for this body."""
        return rotation_matrices(self.orientation) @ self._start_rotation.T


def _standing_height(model: mujoco.MjModel, start: np.ndarray) -> float:
    """The root's height when the starting pose touches the floor; many files start in the air."""
    data = mujoco.MjData(model)
    data.qpos[:] = start
    height = data.qpos[model.jnt_qposadr[root_joint(model)] + 2 :]
    for height[0] in np.linspace(height[0], 0, 100):  # noqa: B020
        mujoco.mj_fwdPosition(model, data)
        if len(overlaps(model, data)[0]):
            break
    return float(height[0])
