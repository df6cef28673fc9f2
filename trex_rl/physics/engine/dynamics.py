"""The inertias and forces of a body that touches nothing: gravity, springs, dampers and motors."""

from dataclasses import dataclass

import mujoco
import numpy as np
from mujoco import mjtDisableBit

from trex_rl.physics.engine import algebra
from trex_rl.physics.engine.algebra import symmetric, zeros
from trex_rl.physics.engine.kinematics import BALL, Frame, Kinematics, dofs_of, qpos_of
from trex_rl.physics.engine.layout import Memory
from trex_rl.physics.engine.trace import Scalar, clip, maximum, where

LARGEST = mujoco.mjMAXVAL
"""MuJoCo treats a larger number as it does a NaN."""


@dataclass
class Equations:
    """For each link, a spatial inertia and force, and the same in its joint's own coordinates."""

    inertias: list[np.ndarray]
    forces: list[np.ndarray]
    joint_inertias: list[np.ndarray]
    joint_forces: list[np.ndarray]

    def copy(self) -> "Equations":
        return Equations(*([array.copy() for array in part] for part in vars(self).values()))


class Dynamics:
    def __init__(self, model: mujoco.MjModel, memory: Memory, kinematics: Kinematics) -> None:
        self._model, self._memory, self._links = model, memory, kinematics.links
        self.equations = Equations(
            [zeros(6, 6) for _ in self._links], [zeros(6) for _ in self._links], [], []
        )
        self.damping: list[np.ndarray] = []
        """Of each joint: the part of it that the integrator treats implicitly."""
        self.drives: list[Scalar] = []
        """Of each joint: the torque of its motors."""
        self.power: Scalar = 0.0
        self._controls = self._read_controls()
        for joint, link in enumerate(self._links):
            for body, frame in enumerate(kinematics.bodies):
                if frame.link == joint:
                    self._add_body(body, frame)
            inertia = self.equations.inertias[joint]
            turning = algebra.force_cross(link.velocity, inertia @ link.velocity)
            self.equations.forces[joint] -= inertia @ link.bias + turning
            self._add_joint(joint)

    def _add_body(self, body: int, frame: Frame) -> None:
        model, memory = self._model, self._memory
        mass, centre = memory.read("body_mass", body), frame.point(memory.read("body_ipos", body))
        principal = algebra.rotation_of(model.body_iquat[body])
        turned = frame.rotation @ (principal * model.body_inertia[body] @ principal.T)
        inertia = algebra.inertia_at(np.eye(3) * mass, centre)
        inertia[:3, :3] += symmetric(3, lambda i, j: turned[i] @ frame.rotation[j])
        self.equations.inertias[frame.link] += inertia
        applied = memory.read("xfrc_applied", body)
        force = algebra.force_at(applied[:3], centre)
        force[:3] += applied[3:]
        self.equations.forces[frame.link] += force

    def _add_joint(self, joint: int) -> None:
        model, link, dofs = self._model, self._links[joint], dofs_of(self._model, joint)
        motors = np.flatnonzero(model.actuator_trnid[:, 0] == joint)
        leverage = model.actuator_gear[motors, 0] ** 2
        armature = self._memory.read("dof_armature", dofs)
        armature += leverage @ model.actuator_armature[motors]
        damping = model.dof_damping[dofs] + leverage @ model.actuator_damping[motors]
        drive, servo_damping = 0.0, 0.0
        for motor in motors:
            torque, slope = self._drive(int(motor), link.qpos[0], link.qvel[0])
            drive, servo_damping = drive + torque, servo_damping - slope
        if len(motors) and model.jnt_actfrclimited[joint]:
            drive, servo_damping = _clamp(drive, servo_damping, *model.jnt_actfrcrange[joint])
        self.drives.append(drive)
        self.equations.joint_inertias.append(np.diag(armature))
        self.equations.joint_forces.append(self._spring(joint) - damping * link.qvel + drive)
        if model.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST:
            self.damping.append(damping + servo_damping)
        else:
            self.damping.append(damping * is_enabled(model, mjtDisableBit.mjDSBL_EULERDAMP))

    def _spring(self, joint: int) -> Scalar:
        model, qpos = self._model, self._links[joint].qpos
        stiffness, rest = model.jnt_stiffness[joint], model.qpos_spring[qpos_of(model, joint)]
        if not stiffness:
            return 0.0
        if model.jnt_type[joint] != BALL:
            return (rest - qpos) * stiffness
        angle, axis = algebra.angle_and_axis(
            algebra.quaternion_product(rest * (1, -1, -1, -1), qpos)
        )
        return axis * (-stiffness * angle)

    def _read_controls(self) -> list[Scalar]:
        """As in MuJoCo, one control that is not a number makes them all zero."""
        model, controls, size = self._model, [], 0.0
        for motor, control in enumerate(self._memory.read("ctrl")):
            if model.actuator_ctrllimited[motor]:
                low, high = model.actuator_ctrlrange[motor]
                control = where(control < low, low, where(control > high, high, control))
            controls.append(control)
            size = size + abs(control)
        return [where(size < LARGEST, control, 0.0) for control in controls]

    def _drive(self, motor: int, position: Scalar, speed: Scalar) -> tuple[Scalar, Scalar]:
        """A motor's torque on its joint, and the derivative of that by the joint's speed."""
        model, memory, gear = self._model, self._memory, self._model.actuator_gear[motor, 0]
        force = memory.read("actuator_gainprm", motor, 0) * self._controls[motor]
        velocity, slope = speed * gear, 0.0
        if model.actuator_biastype[motor] == mujoco.mjtBias.mjBIAS_AFFINE:
            offset, stiffness, slope = memory.read("actuator_biasprm", motor, slice(3))
            force = force + offset + stiffness * (position * gear) + slope * velocity
        if model.actuator_forcelimited[motor]:
            force, slope = _clamp(force, slope, *memory.read("actuator_forcerange", motor))
        memory.write("actuator_force", motor, to=force)
        memory.write("actuator_velocity", motor, to=velocity)
        useful = force - model.actuator_damping[motor] * velocity
        self.power = self.power + maximum(useful * velocity, 0.0)
        return force * gear, slope * gear**2


def _clamp(force: Scalar, slope: Scalar, low: Scalar, high: Scalar) -> tuple[Scalar, Scalar]:
    """A force at its limit no longer changes with the speed."""
    return clip(force, low, high), where((force > low) & (force < high), slope, 0.0)


def is_enabled(model: mujoco.MjModel, feature: mjtDisableBit) -> bool:
    return not model.opt.disableflags & int(feature)
