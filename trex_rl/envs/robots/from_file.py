"""A user's body, worked out from its file."""

import mujoco
import numpy as np

from trex_rl.envs.geometry import rotation_matrices
from trex_rl.envs.robots.actuators import actuators
from trex_rl.envs.robots.measuring import joint_name, overlaps, starting_pose
from trex_rl.envs.robots.model_file import floor_height, load_body
from trex_rl.envs.robots.robot import Robot

FOOT_SENSORS = ("right_foot", "left_foot")


class FileRobot(Robot):
    def __init__(self, path: str | None) -> None:
        self._path = path
        super().__init__()
        model, root = self.model, self.pose[self.root_qpos]
        root[2] += overlaps(model, starting_pose(model))[0].max(initial=0)
        self.upright = rotation_matrices(root[None, 3:])[0]
        self.joint_names = tuple(
            each.name if each.joint is None else joint_name(model, each.joint)
            for each in actuators(model)
        )
        self.keyframe = 0 if model.nkey else -1
        self.floor_height = floor_height(model, path)
        self.standing_height = self._height_on_floor()
        if {model.sensor(index).name for index in range(model.nsensor)} >= set(FOOT_SENSORS):
            self.foot_sensors = FOOT_SENSORS

    def load_spec(self) -> mujoco.MjSpec:
        return load_body(self._path)

    def _height_on_floor(self) -> float:
        """The root's height when the pose touches the floor; many files start in the air."""
        data = mujoco.MjData(self.model)
        data.qpos[:] = self.pose
        root = data.qpos[self.root_qpos]
        for root[2] in np.linspace(root[2], self.floor_height, 100):  # noqa: B020
            mujoco.mj_fwdPosition(self.model, data)
            if len(overlaps(self.model, data)[0]):
                break
        return float(root[2]) - self.floor_height
