"""MuJoCo's soft constraints.

A constraint that holds pushes with a force of `weight * (target - acceleration)`.
"""

from typing import NamedTuple

import mujoco
import numpy as np

from trex_rl.physics.engine.dynamics import is_enabled
from trex_rl.physics.engine.trace import Scalar, minimum, where
from trex_rl.physics.simulator import Unsupported

HIGHEST_POWER = 6


class Softness(NamedTuple):
    """What `solref` and `solimp` come to."""

    stiffness: Scalar
    damping: Scalar
    first_impedance: Scalar
    last_impedance: Scalar
    per_width: Scalar
    midpoint: Scalar
    power: Scalar
    early_scale: Scalar
    late_scale: Scalar

    @classmethod
    def of(cls, model: mujoco.MjModel, solref: np.ndarray, solimp: np.ndarray) -> "Softness":
        first, last, midpoint = np.clip(solimp[[0, 1, 3]], mujoco.mjMINIMP, mujoco.mjMAXIMP)
        width, power = solimp[2], max(solimp[4], 1)
        if power not in range(1, HIGHEST_POWER + 1):
            raise Unsupported(f"a solimp with a power of {power:g}")
        if solref[0] > 0:
            safe = is_enabled(model, mujoco.mjtDisableBit.mjDSBL_REFSAFE)
            time = max(solref[0], 2 * model.opt.timestep * safe)
            stiffness, damping = 1 / (last * time * solref[1]) ** 2, 2 / (last * time)
        else:
            stiffness, damping = -solref[0] / last**2, -solref[1] / last
        if width <= mujoco.mjMINVAL:
            first = last = (first + last) / 2
            width = 1
        scales = midpoint ** (1 - power), (1 - midpoint) ** (1 - power)
        return cls(stiffness, damping, first, last, 1 / width, midpoint, power, *scales)

    def impedance(self, depth: Scalar) -> Scalar:
        progress = minimum(abs(depth) * self.per_width, 1.0)
        early = self.early_scale * self._raised(progress)
        late = 1 - self.late_scale * self._raised(1 - progress)
        share = where(progress < self.midpoint, early, late)
        return self.first_impedance + (self.last_impedance - self.first_impedance) * share

    def respond(self, depth: Scalar, inverse_mass: Scalar) -> tuple[Scalar, Scalar]:
        """The weight, which is zero without depth, and the target for a constraint at rest."""
        impedance = self.impedance(depth)
        weight = where(depth > 0, impedance / ((1 - impedance) * inverse_mass), 0.0)
        return weight, self.stiffness * impedance * depth

    def _raised(self, base: Scalar) -> Scalar:
        result = base
        for power in range(1, HIGHEST_POWER):
            result = result * where(self.power > power, base, 1.0)
        return result
