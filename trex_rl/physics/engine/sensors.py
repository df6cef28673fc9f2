"""The outputs: poses of sites and bodies, and sensors."""

import mujoco
import numpy as np
from mujoco import mjtConDataField, mjtObj, mjtSensor

from trex_rl.physics.engine.algebra import cross, motion_at, quaternion_product, zeros
from trex_rl.physics.engine.articulated import Accelerations
from trex_rl.physics.engine.kinematics import WORLD, Kinematics
from trex_rl.physics.engine.layout import Memory
from trex_rl.physics.engine.program import Array, Index, Table
from trex_rl.physics.engine.trace import Condition, Scalar, where
from trex_rl.physics.simulator import Unsupported

_FOUND = 1 << int(mjtConDataField.mjCONDATA_FOUND)
_FORCE = 1 << int(mjtConDataField.mjCONDATA_FORCE)
_NET_FORCE = 3


def write_body_poses(memory: Memory, kinematics: Kinematics) -> None:
    poses = zip(kinematics.bodies, kinematics.quaternions(), strict=True)
    for body, (frame, quaternion) in enumerate(poses):
        memory.write("xpos", body, to=kinematics.world_position(frame))
        memory.write("xmat", body, to=frame.rotation)
        memory.write("xquat", body, to=quaternion)


def write_sites(model: mujoco.MjModel, memory: Memory, kinematics: Kinematics) -> None:
    for site in range(model.nsite):
        frame = kinematics.site(site)
        memory.write("site_xpos", site, to=kinematics.world_position(frame))
        memory.write("site_xmat", site, to=frame.rotation)


def write_other_sensors(
    model: mujoco.MjModel,
    memory: Memory,
    kinematics: Kinematics,
    drives: list[Scalar],
    found: Accelerations,
) -> None:
    """All but those of contacts."""
    for sensor in np.flatnonzero(model.sensor_type != mjtSensor.mjSENS_CONTACT).tolist():
        target = model.sensor_objid[sensor]
        match mjtSensor(model.sensor_type[sensor]):
            case mjtSensor.mjSENS_JOINTPOS:
                reading = kinematics.links[target].qpos
            case mjtSensor.mjSENS_JOINTVEL:
                reading = kinematics.links[target].qvel
            case mjtSensor.mjSENS_JOINTACTFRC:
                reading = drives[target]
            case _:
                reading = _site_reading(model, sensor, kinematics, found)
        memory.write("sensordata", _columns(model, sensor), to=reading)


def _site_reading(
    model: mujoco.MjModel, sensor: int, kinematics: Kinematics, found: Accelerations
) -> np.ndarray:
    if model.sensor_objtype[sensor] != mjtObj.mjOBJ_SITE or model.sensor_refid[sensor] >= 0:
        raise _refusal(model, sensor)
    site = model.sensor_objid[sensor]
    frame = kinematics.site(site)
    velocity = kinematics.velocity(frame.link)
    match mjtSensor(model.sensor_type[sensor]):
        case mjtSensor.mjSENS_GYRO:
            return velocity[:3] @ frame.rotation
        case mjtSensor.mjSENS_VELOCIMETER:
            return motion_at(velocity, frame.position) @ frame.rotation
        case mjtSensor.mjSENS_ACCELEROMETER if frame.link != WORLD:
            spatial = kinematics.links[frame.link].bias + found.links[frame.link]
            turning = cross(velocity[:3], motion_at(velocity, frame.position))
            return (motion_at(spatial, frame.position) + turning) @ frame.rotation
        case mjtSensor.mjSENS_FRAMEPOS:
            return kinematics.world_position(frame)
        case mjtSensor.mjSENS_FRAMEQUAT:
            body = kinematics.quaternions()[model.site_bodyid[site]]
            return quaternion_product(body, model.site_quat[site])
        case mjtSensor.mjSENS_FRAMELINVEL:
            return motion_at(velocity, frame.position)
        case mjtSensor.mjSENS_FRAMEANGVEL:
            return velocity[:3]
    raise _refusal(model, sensor)


class ContactSensors:
    """Each counts the contacts that it matches, or sums their forces."""

    def __init__(self, model: mujoco.MjModel, memory: Memory) -> None:
        self._model, self._memory = model, memory
        self._totals: dict[int, Array] = {}
        for sensor in np.flatnonzero(model.sensor_type == mjtSensor.mjSENS_CONTACT).tolist():
            data, reduction, slots = model.sensor_intprm[sensor]
            covered = data == _FOUND or (data == _FORCE and reduction == _NET_FORCE)
            if not covered or slots != 1 or model.sensor_objtype[sensor] == mjtObj.mjOBJ_SITE:
                raise _refusal(model, sensor)
            self._totals[sensor] = Array(memory.program, 1, int(model.sensor_dim[sensor]))
            self._totals[sensor][0] = zeros(model.sensor_dim[sensor])

    def signs(self, pushed: int, other: int) -> dict[str, float]:
        """Columns for a `Table`: how the force on the first of two geoms counts in each sensor."""
        return {f"sensor_{s}": self._sign(s, pushed, other) for s in self._totals}

    def add(self, table: Table, row: Index, touching: Condition, force: np.ndarray) -> None:
        for sensor, total in self._totals.items():
            sign = table.number(f"sensor_{sensor}", row)
            counts = self._model.sensor_intprm[sensor, 0] == _FOUND
            total.add(0, [where(touching, abs(sign), 0.0)] if counts else force * sign)

    def write(self) -> None:
        for sensor, total in self._totals.items():
            self._memory.write("sensordata", _columns(self._model, sensor), to=total[0])

    def _sign(self, sensor: int, pushed: int, other: int) -> float:
        """A sensor reads the force of its first object on its second."""
        model = self._model
        first = model.sensor_objtype[sensor], model.sensor_objid[sensor]
        second = model.sensor_reftype[sensor], model.sensor_refid[sensor]
        # If both ways match, MuJoCo's own order of the geoms decides.
        ordered = sorted((pushed, other), key=lambda geom: (model.geom_type[geom], geom))
        for source, sink in (ordered, ordered[::-1]):
            if self._holds(*first, source) and self._holds(*second, sink):
                return 1 if sink == pushed else -1
        return 0

    def _holds(self, kind: int, target: int, geom: int) -> bool:
        body = self._model.geom_bodyid[geom]
        if kind == mjtObj.mjOBJ_UNKNOWN:
            return True
        if kind == mjtObj.mjOBJ_GEOM:
            return geom == target
        while kind == mjtObj.mjOBJ_XBODY and body > target:
            body = self._model.body_parentid[body]
        return body == target


def _columns(model: mujoco.MjModel, sensor: int) -> slice:
    return slice(model.sensor_adr[sensor], model.sensor_adr[sensor] + model.sensor_dim[sensor])


def _refusal(model: mujoco.MjModel, sensor: int) -> Unsupported:
    kind = mjtSensor(model.sensor_type[sensor]).name.removeprefix("mjSENS_").lower()
    return Unsupported(f"the {kind} sensor {model.sensor(sensor).name or int(sensor)!r}")
