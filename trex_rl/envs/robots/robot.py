"""A robot says what its body is, and nothing of what is wanted from it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import mujoco
import numpy as np

from trex_rl.envs.clock import Gait
from trex_rl.envs.geometry import GRAVITY
from trex_rl.envs.robots.actuators import control_ranges
from trex_rl.envs.robots.measuring import root_joint, starting_pose
from trex_rl.envs.robots.mirroring import JointMirrors, joint_mirrors
from trex_rl.envs.symmetry import Mirror

CONTACT_LOAD = 0.02
"""A foot is down when it carries this share of the body's weight."""


class Servos(NamedTuple):
    """How actions become controls."""

    neutral: np.ndarray
    down: np.ndarray | float
    """How far an action of -1 lowers the control, and below, how far +1 raises it."""
    up: np.ndarray | float

    def controls(self, actions: np.ndarray) -> np.ndarray:
        reach = self.up if self.up is self.down else np.where(actions > 0, self.up, self.down)
        return np.float32(self.neutral) + actions * np.float32(reach)


class FallLimits(NamedTuple):
    tilt: float
    """Degrees."""
    height: float = -np.inf
    hull_sensors: tuple[str, ...] = ()
    """Contact sensors of parts that must not touch the floor."""


class Robot(ABC):
    """A subclass loads the scene and states what differs from these defaults."""

    control_period = 0.02
    action_limit = 1.0
    """The bound of the action space."""
    action_clip = 1.0
    fall_limits = FallLimits(tilt=60)
    standing_height: float
    """Of the root above the floor, as all heights are."""
    floor_height = 0.0
    keyframe = -1
    """The one whose speeds, activations and controls an episode starts with; -1 is none."""
    feet: tuple[str, ...] = ()
    """Sites, in pairs of right and left from front to rear."""
    measured_feet = slice(2)
    """Those that the gait metrics read."""
    foot_sensors: tuple[str, ...] = ()
    """The contact sensor of each foot."""
    foot_velocity_sensors: tuple[str, ...] = ()
    """Without them, a foot's speed is that of its site over the last step."""
    gait = Gait(offsets=())
    imu: str | None = None
    """A site with the sensors `velocity` and `gyro`. Without one, the root's state is read."""
    imu_left = 0.0
    """How far to the left of the trunk's middle it is."""
    mouth: str | None = None
    """A site. Without one, it is the trunk's middle."""
    foot_offsets: np.ndarray
    """How far to the left each foot stands."""
    backlash: np.ndarray | float = 0
    """The play of each driven joint."""
    joint_names: tuple[str, ...] = ()
    """Of the driven joints, where the body is the user's."""
    doubts: Sequence[str] = ()
    """Warnings about what was worked out from a file."""
    upright: np.ndarray | None = None
    """The root's rotation when the robot stands and faces +x, if that is not the identity."""

    def __init__(self) -> None:
        self.spec = self.load_spec()
        self.model = model = self.spec.compile()
        root = root_joint(model)
        self.root_body = int(model.jnt_bodyid[root])
        self.trunk_body = self.root_body
        """The body that has the trunk's mass, which the root need not."""
        self.trunk_offset = np.zeros(3)
        """The point of the root's frame whose height and speed are the trunk's."""
        self.root_qpos = slice(model.jnt_qposadr[root], model.jnt_qposadr[root] + 7)
        self.root_qvel = slice(model.jnt_dofadr[root], model.jnt_dofadr[root] + 6)
        self.weight = GRAVITY * float(model.body_subtreemass[self.root_body])
        self.contact_threshold = CONTACT_LOAD * self.weight
        """What a foot's sensor must exceed for the foot to be down."""
        start = starting_pose(model)
        self.pose = start.qpos.copy()
        """The whole `qpos` in which it stands."""
        self.servos = _servos_over_control_ranges(model, start.ctrl)
        self.pose_weights = np.ones(model.nu)
        """How much it matters that each driven joint stays near the pose."""
        self.knees = np.zeros(model.nu, bool)

    @abstractmethod
    def load_spec(self) -> mujoco.MjSpec:
        """The body on a floor."""

    @property
    def size(self) -> float:
        """The height that speeds, steps and pushes are scaled to."""
        return self.standing_height

    @cached_property
    def driven_joints(self) -> np.ndarray:
        """The joint of each actuator, where all of them drive joints."""
        return self.model.actuator_trnid[:, 0]

    @cached_property
    def driven_qpos(self) -> np.ndarray:
        return self.model.jnt_qposadr[self.driven_joints]

    @cached_property
    def driven_qvel(self) -> np.ndarray:
        return self.model.jnt_dofadr[self.driven_joints]

    @cached_property
    def mirrors(self) -> JointMirrors:
        return joint_mirrors(self.model)

    @property
    def mirrored_clock(self) -> int:
        """-1 if the gait's mirror image is the gait half a cycle on, 1 if at once, and else 0."""
        return -1

    @property
    def joint_mirror(self) -> Mirror:
        return self.mirrors.actuators

    @property
    def foot_mirror(self) -> Mirror:
        return Mirror.join(*[Mirror.reversal(2)] * (len(self.feet) // 2))

    def sensor_columns(self, name: str) -> np.ndarray:
        """Where a sensor's values lie in `sensordata`."""
        sensor = self.model.sensor(name)
        return sensor.adr[0] + np.arange(sensor.dim[0])

    def contact_columns(self) -> list[np.ndarray]:
        """For each foot, the values of `sensordata` whose length is its contact force."""
        return [self.sensor_columns(name) for name in self.foot_sensors]


def _servos_over_control_ranges(model: mujoco.MjModel, start: np.ndarray) -> Servos:
    low, high = control_ranges(model).T
    # Also at the end of its range: a motor that pushes one way must rest at a zero action.
    neutral = np.where((low <= start) & (start <= high), start, (low + high) / 2)
    return Servos(neutral, neutral - low, high - neutral)
