"""What makes one robot's episode differ from another's: shoves, and a body of its own."""

from functools import partial
from typing import Protocol

import mujoco
import numpy as np
from mujoco.batch import Batch
from numpy.typing import ArrayLike

from trex_rl.envs.geometry import directions
from trex_rl.envs.streams import Streams
from trex_rl.settings import Span

TRUNK = 1
PUSH_SECONDS = 0.1


class Pushes(Protocol):
    def begin(self, ids: np.ndarray, shoved: np.ndarray) -> None:
        """For new episodes, of which only the `shoved` get pushes."""

    def forces(self, steps: np.ndarray) -> np.ndarray:
        """Horizontal, on the trunk. Call once a step."""


class SteadyPushes:
    """Constant forces on the trunk, each with a wait, a strength and a side of its own."""

    def __init__(
        self, streams: Streams, mass: float, dt: float, speed: Span, interval: Span
    ) -> None:
        self._streams, self._mass, self._dt = streams, mass, dt
        self._length = max(1, round(PUSH_SECONDS / dt))
        self._low, self._high = np.transpose([speed, interval, (0, 2 * np.pi)])
        self._force, self._starts = np.zeros((len(streams), 2)), np.zeros(len(streams))

    def begin(self, ids: np.ndarray, shoved: np.ndarray) -> None:
        self._plan(ids, 0)
        self._starts[ids[~shoved]] = np.inf

    def forces(self, steps: np.ndarray) -> np.ndarray:
        over = np.flatnonzero(steps >= self._starts + self._length)
        if len(over):
            self._plan(over, steps[over])
        return self._force * (steps >= self._starts)[:, None]

    def _plan(self, ids: np.ndarray, now: np.ndarray | int) -> None:
        speed, wait, angle = self._streams.uniform(ids, self._low, self._high, 3).T
        force = self._mass * speed / (self._length * self._dt)
        self._force[ids] = force[:, None] * directions(angle)
        self._starts[ids] = now + np.round(wait / self._dt)


class Shoves:
    """Half-sine forces on the trunk. An episode keeps their rhythm and strength, not their side."""

    def __init__(
        self, streams: Streams, mass: float, dt: float, strength: float = 1, mean_wait: float = 2
    ) -> None:
        self._streams, self._mass, self._dt = streams, mass, dt
        self._ranges = (mean_wait / 2, 0.05, 0), (mean_wait * 1.5, 0.2, 3 * strength)
        self._wait, self._seconds, self._peak = np.ones((3, len(streams)))
        self._direction, self.speed_to_come = np.zeros((2, len(streams), 2))
        self.starting = np.zeros(len(streams), bool)

    def begin(self, ids: np.ndarray, shoved: np.ndarray) -> None:
        wait, seconds, speed = self._streams.uniform(ids, *self._ranges, 3).T
        self._wait[ids], self._seconds[ids] = np.round(wait / self._dt), seconds
        self._peak[ids] = shoved * 0.5 * self._mass * speed / seconds
        self.speed_to_come[ids] = 0

    def forces(self, steps: np.ndarray) -> np.ndarray:
        length = np.round(self._seconds / self._dt) + 1
        into = steps % (self._wait + length) - self._wait
        starting = np.flatnonzero(into == 0)
        if len(starting):
            self._direction[starting] = directions(self._streams.uniform(starting, 0, 2 * np.pi))
        self.starting = (into == 0) & (self._peak > 0)
        peak = (self._peak * (into >= 0))[:, None] * self._direction
        angle = np.pi * into * self._dt / self._seconds
        after = np.minimum(angle + np.pi * self._dt / 2 / self._seconds, np.pi)
        self.speed_to_come = (
            peak * ((1 + np.cos(after)) * self._seconds / np.pi / self._mass)[:, None]
        )
        return peak * np.sin(angle)[:, None]


def _draw(
    streams: Streams, ids: np.ndarray, varied: np.ndarray,
    low: float, high: float, size: int, otherwise: ArrayLike,
) -> np.ndarray:  # fmt: skip
    return np.where(varied[:, None], streams.uniform(ids, low, high, size), otherwise)


def vary_bodies(
    sim: Batch, nominal: mujoco.MjModel, streams: Streams, ids: np.ndarray, varied: np.ndarray
) -> np.ndarray:
    """Give the `varied` among `ids` other physical figures, and the rest the nominal ones.

    Returns how far each joint's sensor is off its zero.
    """
    draw = partial(_draw, streams, ids, varied)
    grounds = nominal.body_geomnum[0]
    friction = draw(0.4, 1.0, 1, nominal.geom_friction[:grounds, 0])
    sim.expand("geom_friction")[ids, :grounds, 0] = friction
    sim.expand("dof_frictionloss")[ids] = nominal.dof_frictionloss * draw(0.9, 1.1, nominal.nv, 1)
    sim.expand("dof_armature")[ids] = nominal.dof_armature * draw(1, 1.05, nominal.nv, 1)
    sim.expand("body_ipos")[ids, TRUNK] = nominal.body_ipos[TRUNK] + draw(-0.05, 0.05, 3, 0)
    masses = nominal.body_mass * draw(0.9, 1.1, nominal.nbody, 1)
    masses[:, TRUNK] += draw(-1, 1, 1, 0)[:, 0]
    sim.expand("body_mass")[ids] = masses
    return draw(-0.05, 0.05, nominal.nu, 0)


class Hardware:
    """How one real robot differs from its file: mass, friction, gains, rotors and delay."""

    def __init__(
        self, sim: Batch, nominal: mujoco.MjModel, trunk: int, size: float, streams: Streams
    ) -> None:
        self._sim, self._nominal, self._trunk, self._size = sim, nominal, trunk, size
        self._streams = streams
        self.delays = np.zeros(len(streams))
        """Seconds from an action to the servos."""

    def vary(self, ids: np.ndarray, varied: np.ndarray) -> None:
        """Those of `ids` that are not `varied` get the file's figures."""
        expand, model, trunk = self._sim.expand, self._nominal, self._trunk
        draw = partial(_draw, self._streams, ids, varied)
        expand("geom_friction")[ids, :, 0] = draw(0.4, 1.2, 1, model.geom_friction[:, 0])
        load = model.body_subtreemass[trunk] * draw(-0.05, 0.15, 1, 0)[:, 0]
        own = model.body_mass[trunk]
        expand("body_mass")[ids, trunk] = np.maximum(own + load, own / 2)
        shift = self._size * draw(-0.03, 0.03, 3, 0)
        expand("body_ipos")[ids, trunk] = model.body_ipos[trunk] + shift
        gains = (draw(0.85, 1.1, 1, 1) * draw(0.95, 1.05, model.nu, 1))[:, :, None]
        expand("actuator_gainprm")[ids] = gains * model.actuator_gainprm
        expand("actuator_biasprm")[ids] = gains * model.actuator_biasprm
        expand("dof_armature")[ids] = model.dof_armature * draw(0.7, 1.4, 1, 1)
        self.delays[ids] = draw(0, 0.014, 1, 0)[:, 0]
