"""One observation with its noise and mirror image, and a list of them as a row of numbers."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from trex_rl.envs.symmetry import Mirror
from trex_rl.errors import BadInputError, unknown
from trex_rl.runtime.user_code import blamed_on, is_reference, load_reference

Reading = Callable[[Any], np.ndarray]
"""From the environment to a value, or a row of values, per robot."""
MirrorImage = Sequence[float] | Literal["joints", "feet"] | Callable[[Any], Mirror] | None
"""The sign of each value when left and right are swapped, or what the values belong to."""

VECTOR, ROTATION, COMMAND, SAME = (1, -1, 1), (-1, 1, -1), (1, -1, -1), (1,)


class Observation(NamedTuple):
    read: Reading
    mirror: MirrorImage = None
    noise: float = 0
    """The reach of uniform noise, in the reading's units."""

    def __call__(self, env: Any) -> np.ndarray:
        values = self.read(env)
        return values[:, None] if values.ndim == 1 else values

    def mirror_in(self, env: Any) -> Mirror:
        if callable(self.mirror):
            return self.mirror(env)
        if isinstance(self.mirror, str):
            return {"joints": env.robot.joint_mirror, "feet": env.robot.foot_mirror}[self.mirror]
        return Mirror.in_place(*self.mirror or ())


def observation(noise: float = 0, mirror: MirrorImage = None) -> Callable[[Reading], Observation]:
    """Gives a function of the environment its noise and its mirror image."""
    return lambda read: Observation(read, mirror, noise)


class Sensors:
    """The observations that a stage names, side by side."""

    def __init__(
        self, env: Any, key: str, names: Sequence[str], known: Mapping[str, Observation]
    ) -> None:
        self._owner: Any = weakref.ref(env)  # A cycle would keep a closed task's memory.
        self.parts: dict[str, Observation] = {}
        for name in names:
            if not (name in known or is_reference(name)):
                raise BadInputError(
                    f"{key}: {unknown('observation', name, known)} Your own is module:function."
                )
            if (short := name.rpartition(":")[2]) in self.parts:
                raise BadInputError(f"{key} has two observations called {short}.")
            self.parts[short] = known[name] if name in known else _users(key, name)
        self.columns, self.width = dict[str, slice](), 0
        for name, part in self.parts.items():
            start, self.width = self.width, self.width + part(env).shape[1]
            self.columns[name] = slice(start, self.width)

    def read(self) -> np.ndarray:
        """Without noise."""
        rows = np.empty((self._owner().num_envs, self.width), np.float32, order="F")
        for name, part in self.parts.items():
            rows[:, self.columns[name]] = part(self._owner())
        return rows

    def noise(self, stated: Mapping[str, float]) -> np.ndarray:
        """Its reach in each column. What is `stated` replaces an observation's own."""
        reach = np.zeros(self.width, np.float32)
        for name, part in self.parts.items():
            reach[self.columns[name]] = stated.get(name, part.noise)
        return reach

    @property
    def unmirrored(self) -> list[str]:
        return [name for name, part in self.parts.items() if part.mirror is None]

    def mirror(self) -> Mirror:
        mirrors = {name: part.mirror_in(self._owner()) for name, part in self.parts.items()}
        for name, mirror in mirrors.items():
            width = self.columns[name].stop - self.columns[name].start
            if len(mirror.index) != width:
                raise BadInputError(
                    f"The observation {name} needs a mirror of {width}, not {len(mirror.index)}."
                )
        return Mirror.join(*mirrors.values())


def _users(key: str, reference: str) -> Observation:
    found = load_reference(reference, key)
    own = found if isinstance(found, Observation) else Observation(found)

    def read(env: Any) -> np.ndarray:
        with blamed_on(f"{key}={reference}"):
            values = np.asarray(own.read(env), np.float32)
            if values.ndim not in (1, 2) or len(values) != env.num_envs:
                raise ValueError(f"it must give a row per robot, not the shape {values.shape}")
        return values

    if isinstance(own.mirror, str) and own.mirror not in ("joints", "feet"):
        raise BadInputError(f"{key}={reference}: a mirror is 'joints', 'feet' or a list of signs.")
    return own._replace(read=read)
