"""Joint limits and friction loss. Each keeps its guess of whether it holds from step to step."""

from abc import ABC, abstractmethod

import mujoco
import numpy as np

from trex_rl.physics.engine.algebra import angle_and_axis, vector
from trex_rl.physics.engine.articulated import Accelerations
from trex_rl.physics.engine.dynamics import Equations
from trex_rl.physics.engine.kinematics import BALL, FREE, Link, dofs_of
from trex_rl.physics.engine.layout import Memory
from trex_rl.physics.engine.softness import Softness
from trex_rl.physics.engine.trace import Condition, Scalar, clip, minimum, where


class JointConstraint(ABC):
    def __init__(self, memory: Memory, joint: int) -> None:
        self._memory, self._joint, self._row = memory, joint, memory.new_guess()
        self._guess: Scalar = 0.0
        self._better: Scalar = 0.0

    @abstractmethod
    def add_to(self, equations: Equations) -> None:
        """According to the present guess."""

    @abstractmethod
    def review(self, found: Accelerations) -> Scalar:
        """Finds a better guess. Returns by how much force the present one was wrong."""

    def revise(self, lanes: Condition) -> None:
        self._memory.store(self._row, where(lanes, self._better, self._guess))


class Limit(JointConstraint):
    """Its guess is 1 if the joint is beyond the limit, but leaves without a push."""

    def __init__(self, model: mujoco.MjModel, memory: Memory, joint: int, link: Link) -> None:
        super().__init__(memory, joint)
        low, high = model.jnt_range[joint]
        if model.jnt_type[joint] == BALL:
            angle, axis = angle_and_axis(link.qpos)
            room, self._inwards = max(low, high) - angle, -axis
        else:
            below, above = link.qpos[0] - low, high - link.qpos[0]
            room, self._inwards = minimum(below, above), vector([where(below < above, 1.0, -1.0)])
        softness = Softness.of(model, model.jnt_solref[joint], model.jnt_solimp[joint])
        inverse_mass = model.dof_invweight0[model.jnt_dofadr[joint]]
        self._weight, target = softness.respond(model.jnt_margin[joint] - room, inverse_mass)
        self._target = target - softness.damping * (self._inwards @ link.qvel)

    def add_to(self, equations: Equations) -> None:
        self._guess = self._memory.load(self._row)
        pull = self._inwards * (self._weight - self._weight * self._guess)
        equations.joint_inertias[self._joint] += np.outer(pull, self._inwards)
        equations.joint_forces[self._joint] += pull * self._target

    def review(self, found: Accelerations) -> Scalar:
        force = self._weight * (self._target - self._inwards @ found.joints[self._joint])
        self._better = where(force < 0, 1.0, 0.0)
        return abs(force * (self._better - self._guess))


class FrictionLoss(JointConstraint):
    """Its guess is 0 if the joint sticks, and else the sign of the friction."""

    def __init__(self, model: mujoco.MjModel, memory: Memory, dof: int, link: Link) -> None:
        super().__init__(memory, model.dof_jntid[dof])
        self._axis = dof - model.jnt_dofadr[self._joint]
        self._loss = memory.read("dof_frictionloss", dof)
        softness = Softness.of(model, model.dof_solref[dof], model.dof_solimp[dof])
        self._impedance = impedance = softness.impedance(0.0)
        self._weight = impedance / ((1 - impedance) * model.dof_invweight0[dof])
        self._target = -softness.damping * link.qvel[self._axis]
        self._holding: Scalar = 0.0

    def add_to(self, equations: Equations) -> None:
        axis, self._guess = self._axis, self._memory.load(self._row)
        self._holding = where((abs(self._guess) < 0.5) & (self._loss > 0), self._weight, 0.0)
        force = self._holding * self._target + self._guess * self._loss
        equations.joint_inertias[self._joint][axis, axis] += self._holding
        equations.joint_forces[self._joint][axis] += force

    def review(self, found: Accelerations) -> Scalar:
        lag = self._target - found.joints[self._joint][self._axis]
        wanted = self._weight * lag
        used = self._holding * lag + self._guess * self._loss
        # The joint gives way as the friction changes. Ignoring that, guesses swing to and fro.
        settled = wanted + (used - wanted) * self._impedance
        self._better = where(settled > self._loss, 1.0, where(settled < -self._loss, -1.0, 0.0))
        return abs(clip(wanted, -self._loss, self._loss) - used)


def joint_constraints(
    model: mujoco.MjModel, memory: Memory, links: list[Link], friction_everywhere: bool
) -> list[JointConstraint]:
    found: list[JointConstraint] = []
    for joint, link in enumerate(links):
        if model.jnt_limited[joint] and model.jnt_type[joint] != FREE:
            found.append(Limit(model, memory, joint, link))
        for dof in range(model.nv)[dofs_of(model, joint)]:
            if friction_everywhere or model.dof_frictionloss[dof] > 0:
                found.append(FrictionLoss(model, memory, dof, link))
    return found
