"""Where each field lies in a batch's memory, which has a row per number and a column per robot."""

import math

import mujoco
import numpy as np

from trex_rl.physics.engine.program import Index, Program
from trex_rl.physics.engine.trace import Scalar, Value

PARAMETERS = (
    "geom_friction",
    "pair_friction",
    "body_mass",
    "body_ipos",
    "actuator_gainprm",
    "actuator_biasprm",
    "actuator_forcerange",
    "dof_armature",
    "dof_frictionloss",
)
"""The fields of the model of which each robot has its own."""
BODY_POSES = ("xpos", "xquat", "xmat")


class Layout:
    """Parameters come first, then outputs, then the state, and last the solver's guesses."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.shapes: dict[str, tuple[int, ...]] = {
            **{name: getattr(model, name).shape for name in PARAMETERS},
            "xpos": (model.nbody, 3),
            "xquat": (model.nbody, 4),
            "xmat": (model.nbody, 9),
            "actuator_force": (model.nu,),
            "actuator_velocity": (model.nu,),
            "site_xpos": (model.nsite, 3),
            "site_xmat": (model.nsite, 9),
            "sensordata": (model.nsensordata,),
            "power": (),
            "qpos": (model.nq,),
            "qvel": (model.nv,),
            "ctrl": (model.nu,),
            "xfrc_applied": (model.nbody, 6),
            "mocap_pos": (model.nmocap, 3),
            "lost": (),
        }
        self.rows: dict[str, np.ndarray] = {}
        self.starts: dict[str, int] = {}
        self.size = 0
        for name, shape in self.shapes.items():
            self.starts[name] = self.size
            self.rows[name] = self.size + np.arange(math.prod(shape)).reshape(shape)
            self.size += math.prod(shape)


class Memory:
    """The traced side of the layout: one group's copy of its rows, at the start of the scratch.

    It notes the rows that are used, so that only those are copied in and out.
    """

    def __init__(self, program: Program, layout: Layout, guesses: int) -> None:
        self.program, self._rows = program, layout.rows
        self.size = layout.size
        self.read_rows: set[int] = set()
        self.written_rows: set[int] = set()
        program.reserve(layout.size + guesses)

    def row(self, name: str, *index: int) -> int:
        """For a `load` whose row is looked up while the program runs."""
        row = int(self._rows[name][index])
        self.read_rows.add(row)
        return row

    def new_guess(self) -> int:
        """A row that lasts from step to step, and is zero after a reset."""
        self.read_rows.add(self.size)
        self.written_rows.add(self.size)
        self.size += 1
        return self.size - 1

    def load(self, row: Index) -> Value:
        return self.program.load(self.program.address(0, row))

    def store(self, row: Index, number: Scalar) -> None:
        self.program.store(self.program.address(0, row), number)

    def read(self, name: str, *index: int | slice) -> Scalar:
        """A value, or a vector of them."""
        rows = self._rows[name][index]
        self.read_rows.update(np.ravel(rows).tolist())
        if not np.ndim(rows):
            return self.load(int(rows))
        return np.array([self.load(row) for row in rows.tolist()], object)

    def write(self, name: str, *index: int | slice, to: Scalar) -> None:
        rows = np.ravel(self._rows[name][index]).tolist()
        self.written_rows.update(rows)
        for row, number in zip(rows, np.ravel(to), strict=True):
            self.store(row, number)
