"""How finely a body is simulated and controlled. Training may take less care than evaluation."""

import math
from typing import Literal

import mujoco

from trex_rl.errors import BadInputError
from trex_rl.settings import Count, Positive, Settings

SOLVERS = {
    "newton": mujoco.mjtSolver.mjSOL_NEWTON,
    "cg": mujoco.mjtSolver.mjSOL_CG,
    "pgs": mujoco.mjtSolver.mjSOL_PGS,
}


class PhysicsSettings(Settings):
    """The settings that every legged task has. None keeps the robot's own value."""

    control_period: Positive | None = None
    timestep: Positive | None = None
    solver: Literal["newton", "cg", "pgs"] | None = None
    solver_iterations: Count | None = None
    friction: Positive | None = None
    engine: Literal["auto", "compiled", "mujoco"] = "auto"

    @staticmethod
    def period_of(spec: mujoco.MjSpec, wanted: float) -> float:
        """The whole number of physics steps that is nearest."""
        return max(1, round(wanted / spec.option.timestep)) * spec.option.timestep

    def substeps(self, model: mujoco.MjModel, usual_period: float) -> int:
        timestep = model.opt.timestep
        count = max(1, round((self.control_period or usual_period) / timestep))
        if self.control_period and not math.isclose(count * timestep, self.control_period):
            raise BadInputError(
                f"control_period={self.control_period:g} is not a whole number of physics "
                f"steps of {timestep:g} s. Change it, or the stage's timestep."
            )
        return count

    def apply_to(self, spec: mujoco.MjSpec) -> None:
        option = spec.option
        option.timestep = self.timestep or option.timestep
        option.iterations = self.solver_iterations or option.iterations
        if self.solver:
            option.solver = SOLVERS[self.solver]
        if self.friction:
            for element in (*spec.geoms, *spec.pairs):
                element.friction[: 1 + isinstance(element, mujoco.MjsPair)] = self.friction


def compile_lean(spec: mujoco.MjSpec) -> mujoco.MjModel:
    """The same dynamics, without the cost of placing decorations."""
    lean = spec.copy()
    state_inertias(lean)
    lean.compiler.discardvisual = True
    return lean.compile()


def state_inertias(spec: mujoco.MjSpec) -> None:
    """Where the compiler would overrule a body's own mass, writes its result in and turns it off.

    Geoms can then be dropped, and a load added, without changing any other mass.
    """
    compiler, sources = spec.compiler, mujoco.mjtInertiaFromGeom
    if compiler.inertiafromgeom != sources.mjINERTIAFROMGEOM_TRUE and compiler.settotalmass <= 0:
        return
    model = spec.compile()
    for body in spec.bodies[1:]:
        state_inertia(body, model)
    compiler.inertiafromgeom, compiler.settotalmass = sources.mjINERTIAFROMGEOM_AUTO, -1


def state_inertia(body: mujoco.MjsBody, model: mujoco.MjModel) -> None:
    own = model.body(body.id)
    body.explicitinertial, body.mass, body.ipos = True, own.mass[0], own.ipos
    body.iquat, body.inertia, body.fullinertia[0] = own.iquat, own.inertia, math.nan
    body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
