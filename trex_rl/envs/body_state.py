"""The state of a batch of robots, in the terms that tasks, rewards and observations use."""

import mujoco
import numpy as np

from trex_rl.envs.geometry import dot, into_frame, rotation_matrices, unit
from trex_rl.envs.robots.robot import Robot
from trex_rl.envs.terrain import Terrain
from trex_rl.physics.simulator import Simulator


class BodyState:
    """Views of the simulator's arrays and what follows from them, with a row per robot."""

    robot: Robot
    model: mujoco.MjModel
    sim: Simulator
    ground: Terrain

    def bind_body(self) -> None:
        robot, model, sim = self.robot, self.model, self.sim
        self.mass = float(model.body_subtreemass[robot.root_body])
        self.qpos, self.qvel, self.ctrl = sim.qpos, sim.qvel, sim.ctrl
        self.origin, self.orientation = np.split(self.qpos[:, robot.root_qpos], [3], axis=1)
        self.root_velocity, self.root_spin = np.split(self.qvel[:, robot.root_qvel], 2, axis=1)
        """Of the root's own frame, which a file may put anywhere and turn any way."""
        self._offset = robot.trunk_offset.astype(np.float32) if robot.trunk_offset.any() else None
        self._upright = None if robot.upright is None else robot.upright.astype(np.float32)
        self.push = sim.xfrc_applied[:, robot.trunk_body, :3]
        self._other_qpos = np.delete(np.arange(model.nq), robot.root_qpos)
        self._other_qvel = np.delete(np.arange(model.nv), robot.root_qvel)
        self._back_emf = np.repeat(model.actuator_damping, model.actuator_outnum).astype(np.float32)
        if robot.imu:
            gyro, velocity = (robot.sensor_columns(name)[0] for name in ("gyro", "velocity"))
            self._imu_gyro = sim.sensordata[:, gyro : gyro + 3]
            self._imu_velocity = sim.sensordata[:, velocity : velocity + 3]
        self.orient()

    def orient(self) -> None:
        """Works out `rotation`, whose columns are the trunk's axes: ahead, left and up."""
        if self.robot.imu:
            site = self.model.site(self.robot.imu).id
            self.rotation = self.sim.site_xmat[:, site].reshape(-1, 3, 3)
            return
        self.rotation = rotation_matrices(self.orientation)
        if self._upright is not None:
            self.rotation = np.einsum("nij,kj->nik", self.rotation, self._upright)

    @property
    def position(self) -> np.ndarray:
        """Of the trunk."""
        if self._offset is None:
            return self.origin
        return self.origin + dot(rotation_matrices(self.orientation), self._offset)

    @property
    def world_velocity(self) -> np.ndarray:
        if self._offset is None:
            return self.root_velocity
        swing = np.cross(self.root_spin, self._offset)[:, None]
        return self.root_velocity + dot(rotation_matrices(self.orientation), swing)

    @property
    def gyro(self) -> np.ndarray:
        """In the trunk's frame."""
        if self.robot.imu:
            return self._imu_gyro
        if self._upright is None:
            return self.root_spin
        return dot(self._upright, self.root_spin[:, None])

    @property
    def heading(self) -> np.ndarray:
        """The horizontal unit vector along which the trunk points."""
        return unit(self.rotation[:, :2, 0])

    @property
    def height(self) -> np.ndarray:
        """Of the trunk above the ground."""
        return self.position[:, 2] - self.ground.heights_under(self.position, smooth=True)

    @property
    def gravity(self) -> np.ndarray:
        """The unit vector that points down, in the trunk's frame."""
        return -self.rotation[:, 2]

    @property
    def base_velocity(self) -> np.ndarray:
        """In the trunk's frame."""
        if self.robot.imu:
            return self._imu_velocity
        return into_frame(self.rotation, self.world_velocity)

    @property
    def joint_offsets(self) -> np.ndarray:
        """The angles of the driven joints, from the standing pose."""
        driven = self.robot.driven_qpos
        return self.qpos[:, driven] - self.robot.pose[driven].astype(self.qpos.dtype)

    @property
    def joint_speeds(self) -> np.ndarray:
        return self.qvel[:, self.robot.driven_qvel]

    @property
    def torques(self) -> np.ndarray:
        """What the motors give, after their loss with speed."""
        return self.sim.actuator_force - self._back_emf * self.sim.actuator_velocity

    def joint_state(self) -> list[np.ndarray]:
        """`qpos` and `qvel` without the root's part."""
        return [self.qpos[:, self._other_qpos], self.qvel[:, self._other_qvel]]
