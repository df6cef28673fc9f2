"""How one real robot differs from its file: each episode may draw a body and motors of its own."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator

from trex_rl.envs.motors import Motors
from trex_rl.envs.robots.robot import Robot
from trex_rl.envs.streams import Streams
from trex_rl.physics.simulator import Simulator
from trex_rl.settings import Fraction, NonNegative, Settings, Span

MAX_DELAY = 1.0


def _above_zero(span: tuple[float, float]) -> tuple[float, float]:
    if not span[0]:
        raise ValueError("It should stay above zero")
    return span


def _short(span: tuple[float, float]) -> tuple[float, float]:
    if span[1] > MAX_DELAY:
        raise ValueError(f"A delay is in seconds, and at most {MAX_DELAY:g}")
    return span


PositiveSpan = Annotated[Span, AfterValidator(_above_zero)]


class Ranges(Settings):
    """conf/stage/shared/robot.yaml explains each."""

    friction: PositiveSpan = (0.4, 1.2)
    mass: PositiveSpan = (0.95, 1.15)
    link_masses: PositiveSpan = (1, 1)
    centre_of_mass: NonNegative = 0.03
    gains: PositiveSpan = (0.85, 1.1)
    gain_spread: Fraction = 0.05
    armature: Span = (0.7, 1.4)
    joint_friction: Span = (1, 1)
    backlash: Span = (1, 1)
    zeros: NonNegative = 0
    delay: Annotated[Span, AfterValidator(_short)] = (0, 0.014)


class Randomiser:
    def __init__(
        self, ranges: Ranges, robot: Robot, sim: Simulator, motors: Motors, streams: Streams
    ) -> None:
        """What `sim` and `motors` hold now is nominal."""
        self._ranges, self._robot, self._sim, self._motors = ranges, robot, sim, motors
        self._streams = streams
        self._delay, self._backlash = motors.delays[0], motors.backlash[0].copy()

    def vary(self, ids: np.ndarray, varied: np.ndarray) -> None:
        """Those of `ids` that are not `varied` get the nominal figures."""
        ranges, motors, expand, model = (
            self._ranges,
            self._motors,
            self._sim.expand,
            self._sim.model,
        )
        trunk, mass = self._robot.trunk_body, model.body_subtreemass[self._robot.root_body]

        def draw(span: tuple[float, float], size: int = 1, nominal: ArrayLike = 1) -> np.ndarray:
            drawn = span[0] if span[0] == span[1] else self._streams.uniform(ids, *span, size)
            return np.where(varied[:, None], drawn, nominal)

        expand("geom_friction")[ids, :, 0] = draw(ranges.friction, 1, model.geom_friction[:, 0])
        masses = model.body_mass * draw(ranges.link_masses, model.nbody)
        load = mass * (draw(ranges.mass)[:, 0] - 1)
        masses[:, trunk] = np.maximum(masses[:, trunk] + load, masses[:, trunk] / 2)
        expand("body_mass")[ids] = masses
        shift = ranges.centre_of_mass * self._robot.size
        expand("body_ipos")[ids, trunk] = model.body_ipos[trunk] + draw((-shift, shift), 3, 0)
        expand("dof_armature")[ids] = model.dof_armature * draw(ranges.armature)
        if ranges.joint_friction != (1, 1):
            factors = draw(ranges.joint_friction, model.nv)
            expand("dof_frictionloss")[ids] = model.dof_frictionloss * factors

        spread = (1 - ranges.gain_spread, 1 + ranges.gain_spread)
        gains = draw(ranges.gains) * draw(spread, model.nu)
        # A servo's own damping has the motor's taken off, which no gain changes.
        kp, kd = model.actuator_gainprm[:, 0], model.actuator_damping - model.actuator_biasprm[:, 2]
        expand("actuator_gainprm")[ids, :, 0] = gains * kp
        expand("actuator_biasprm")[ids, :, 1] = -gains * kp
        expand("actuator_biasprm")[ids, :, 2] = model.actuator_damping - gains * kd

        motors.delays[ids] = self._delay + draw(ranges.delay, 1, 0)[:, 0]
        motors.backlash[ids] = self._backlash * draw(ranges.backlash, model.nu)
        motors.zeros[ids] = draw((-ranges.zeros, ranges.zeros), model.nu, 0)
