"""The compiled engine as a `Simulator`."""

import math
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import DATA_FIELDS, Batch

from trex_rl.physics.engine import native
from trex_rl.physics.engine.kernel import kernel_for
from trex_rl.physics.engine.layout import BODY_POSES, PARAMETERS, Layout
from trex_rl.physics.simulator import Unsupported

_LINE = 16
"""The float32s in a line of the CPU's cache."""
_OF_MUJOCO = {*DATA_FIELDS, *dir(Batch), "state", "status", "warning"}


class CompiledBatch:
    """Many copies of a model, stepped by code that is compiled for it, in float32.

    Raises `Unsupported` for a model that it does not cover. Later changes to `model` have no
    effect: use `expand`.
    """

    def __init__(self, model: mujoco.MjModel, robots: int) -> None:
        if robots < 1:
            raise ValueError(f"A batch needs at least one robot, not {robots}.")
        self.model, self._robots = model, robots
        self._processor, self._layout = native.this_processor(), Layout(model)
        self._with_poses = self._friction_everywhere = False
        self._load()
        # An odd number of lines, so that the rows do not compete for the same places in the cache.
        stride = (math.ceil(robots / _LINE) | 1) * _LINE
        rows = self._kernel.sizes[0] + model.nv  # With room for guesses of friction everywhere.
        self._memory = _aligned(rows, stride)
        self._state = self._memory[self._layout.starts["qpos"] :, :robots]
        self._starts: dict[int, np.ndarray] = {}
        self._all = np.arange(robots, dtype=np.int32)
        self._everyone = np.pad(self._all, (0, _LINE), mode="edge")
        self._chosen = np.zeros_like(self._everyone)
        self._addresses = self._everyone.ctypes.data, self._chosen.ctypes.data
        self._bind()

        view = self._view
        self.qpos, self.qvel, self.ctrl = view("qpos"), view("qvel"), view("ctrl")
        self.xfrc_applied, self.mocap_pos = view("xfrc_applied"), view("mocap_pos")
        self.actuator_force = view("actuator_force")
        self.actuator_velocity = view("actuator_velocity")
        self.site_xpos, self.site_xmat = view("site_xpos"), view("site_xmat")
        self.sensordata, self.power = view("sensordata"), view("power")
        self._lost, self.failed = view("lost"), np.zeros(robots, bool)
        self._parameters = {name: view(name) for name in PARAMETERS}
        for name, field in self._parameters.items():
            field[:] = getattr(model, name)
        self.reset()

    def step(self, ids: np.ndarray | None = None, nstep: int = 1) -> None:
        if nstep < 1:
            raise ValueError(f"nstep must be at least 1, not {nstep}.")
        self._function.run(*self._stepping, *self._choose(ids), nstep)
        self.failed[:] = self._lost
        if np.count_nonzero(self.failed):
            self._recover()

    def forward(self, ids: np.ndarray | None = None) -> None:
        self._function.run(*self._looking, *self._choose(ids), 1)

    def reset(self, ids: np.ndarray | None = None, keyframe: int = -1) -> None:
        if keyframe not in self._starts:
            self._starts[keyframe] = self._start(keyframe)
        self._state[:, slice(None) if ids is None else self._indices(ids)] = self._starts[keyframe]

    def expand(self, name: str) -> np.ndarray:
        if name not in self._parameters:
            raise Unsupported(f"a value of {name} for each robot")
        frictionless = name == "dof_frictionloss" and not self.model.dof_frictionloss.all()
        if frictionless and not self._friction_everywhere:
            self._friction_everywhere = True
            self._load()
            self._bind()
            self._memory[self._layout.size :] = 0  # The solver's guesses have moved.
        return self._parameters[name]

    def __getattr__(self, name: str) -> Any:
        if name in BODY_POSES:
            self._start_writing_poses()
            return getattr(self, name)
        if name in _OF_MUJOCO and not name.startswith("_"):
            raise Unsupported(f"the field {name} of MuJoCo's batch")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __getstate__(self) -> None:
        raise TypeError("A CompiledBatch cannot be copied or pickled. Make another from its model.")

    def _load(self) -> None:
        self._kernel = kernel_for(self.model, self._processor, self._friction_everywhere)
        self._function = native.Function(self._kernel.code.tobytes(), self._processor)
        self._scratch = _aligned(self._kernel.sizes[1], self._processor.lanes)

    def _bind(self) -> None:
        """Forward is a step whose new state is not copied back."""
        starts, rows = self._layout.starts, self._kernel.written_rows
        poses = rows < starts["actuator_force"]
        self._row_lists: list[np.ndarray] = []
        self._posing = self._arguments(rows[poses])
        rows = rows if self._with_poses else rows[~poses]
        self._stepping = self._arguments(rows)
        self._looking = self._arguments(rows[rows < starts["power"]])

    def _arguments(self, written: np.ndarray) -> tuple[int, ...]:
        lists = [np.append(rows, -1).astype(np.int64) for rows in (self._kernel.read_rows, written)]
        self._row_lists += lists  # Keeps them alive.
        arrays = (self._scratch, self._kernel.constants, *lists)
        memory = self._memory.ctypes.data, self._memory.shape[1]
        return *memory, *(array.ctypes.data for array in arrays), int(self._with_poses)

    def _view(self, name: str) -> np.ndarray:
        start, rows = self._layout.starts[name], self._layout.rows[name]
        block = self._memory[start : start + rows.size, : self._robots]
        return np.moveaxis(block.reshape(*rows.shape, self._robots), -1, 0)

    def _indices(self, ids: np.ndarray) -> np.ndarray:
        """Refuses those out of range, which the machine code would not."""
        return self._all[ids if len(ids) else slice(0)]

    def _choose(self, ids: np.ndarray | None) -> tuple[int, int]:
        """The address of the robots' indices, and their number."""
        if ids is None:
            return self._addresses[0], self._robots
        chosen = self._indices(ids)
        if len(chosen) > self._processor.lanes:  # In two groups, a robot would step twice.
            chosen = np.flatnonzero(np.bincount(chosen))
        count = len(chosen)
        if count:
            self._chosen[:count] = chosen
            self._chosen[count : count + _LINE] = chosen[-1]
        return self._addresses[1], count

    def _start(self, keyframe: int) -> np.ndarray:
        if not -1 <= keyframe < self.model.nkey:
            raise ValueError(f"The model has no keyframe {keyframe}.")
        data, column = mujoco.MjData(self.model), np.zeros(len(self._memory), np.float32)
        if keyframe >= 0:
            mujoco.mj_resetDataKeyframe(self.model, data, keyframe)
        for name in ("qpos", "qvel", "ctrl", "mocap_pos"):
            column[self._layout.rows[name]] = getattr(data, name)
        return column[self._layout.starts["qpos"] :, None]

    def _recover(self) -> None:
        """As MuJoCo does, puts lost robots back at the defaults, so that all numbers are finite."""
        self.reset(self.failed)
        self.forward(self.failed)
        self.power[self.failed] = 0
        self._lost[self.failed] = 1

    def _start_writing_poses(self) -> None:
        self._with_poses = True
        self._bind()
        self._function.run(*self._posing, *self._choose(None), 1)
        for name in BODY_POSES:
            setattr(self, name, self._view(name))


def _aligned(rows: int, columns: int) -> np.ndarray:
    spare = np.zeros(rows * columns + _LINE, np.float32)
    skipped = -spare.ctypes.data // spare.itemsize % _LINE
    return spare[skipped : skipped + rows * columns].reshape(rows, columns)
