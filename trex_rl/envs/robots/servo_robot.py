"""Any legged model as a robot, with position servos in place of its actuators."""

import mujoco
import numpy as np

from trex_rl.envs.physics import state_inertia, state_inertias
from trex_rl.envs.robots.anatomy import anatomy_of
from trex_rl.envs.robots.body_settings import BodySettings
from trex_rl.envs.robots.measuring import body_name, fixed_geoms, joint_name, own_geoms
from trex_rl.envs.robots.model_file import archive_of, floor_height, load_body
from trex_rl.envs.robots.motors import StatedMotors, add_hold, add_servo
from trex_rl.envs.robots.robot import FallLimits, Robot, Servos
from trex_rl.envs.robots.urdf import ARMATURE_PER_TORQUE
from trex_rl.envs.symmetry import Mirror
from trex_rl.envs.terrain import TerrainSettings
from trex_rl.errors import BadInputError
from trex_rl.physics.capsules import stand_in_capsules
from trex_rl.settings import NonNegative, Positive

LOOP_TIMESTEP = 0.004
"""Closed loops come apart at longer steps."""
MAX_SPRING_PHASE = 1.0
"""The radians of a spring's own oscillation that a step may span."""
FALLEN_HEIGHT, KNEE_DEPTH = 0.6, 0.6
CLIMBING_KNEE = 1.6
"""A factor on the action range, within which a biped could not lift a foot onto a stair."""
LEG_BITS = 29
FOOT_MARK = (1, 0.1, 0.9, 1)
_NET_FORCE = (1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE), 3, 1)
"""A contact sensor's data, its way to reduce them, and its number of slots."""


class RobotSettings(BodySettings, TerrainSettings):
    model: str | None = None
    payload: NonNegative = 0
    motor_strength: Positive = 1
    simplified: bool = False
    whole_body: bool = False
    longest_step: Positive = 0.01
    padding: NonNegative = 0
    """These three shape a `simplified` robot."""


class ServoRobot(Robot):
    measured_feet = slice(None)

    def __init__(self, settings: RobotSettings) -> None:
        self._settings = settings
        super().__init__()
        anatomy = self.anatomy
        self.standing_height, self.gait = anatomy.height, anatomy.gait
        self.foot_offsets = anatomy.soles[:, 1]
        self.doubts, self.joint_names = anatomy.doubts, tuple(anatomy.names)
        self.fall_limits = FallLimits(60, FALLEN_HEIGHT * anatomy.height)
        self.pose = anatomy.skeleton.data.qpos.copy()
        self.pose[self.root_qpos][2] += self.floor_height + anatomy.height
        upright = anatomy.bearings.upright
        self.upright = None if np.array_equal(upright, np.eye(3)) else upright
        self.trunk_offset = anatomy.bearings.trunk_point
        self.trunk_body = anatomy.skeleton.trunk
        self.backlash = anatomy.backlash
        reach = anatomy.action_range
        # Not by the terrain, which a trained policy may change.
        if settings.height_scan and len(anatomy.legs) == 2 and settings.action_range is None:
            reach = np.where(anatomy.knees, CLIMBING_KNEE, 1) * reach
        self.servos = Servos(anatomy.neutral, reach, reach)
        self.pose_weights = np.where(anatomy.pitching, 0.1, 1)

    @property
    def size(self) -> float:
        return self.anatomy.size

    @property
    def mirrored_clock(self) -> int:
        """-1 if the gait's mirror image is the gait half a cycle on, 1 if at once, and else 0."""
        if self.anatomy.mirror is None:
            return 0
        offsets = np.array(self.gait.offsets)
        signs = np.cos(2 * np.pi * (offsets - self.foot_mirror(offsets)))
        return round(signs[0]) if np.allclose(signs, round(signs[0])) else 0

    @property
    def joint_mirror(self) -> Mirror:
        assert self.anatomy.mirror
        return self.anatomy.mirror[0]

    @property
    def foot_mirror(self) -> Mirror:
        assert self.anatomy.mirror
        return self.anatomy.mirror[1]

    def load_spec(self) -> mujoco.MjSpec:
        settings, spec = self._settings, load_body(self._settings.model)
        state_inertias(spec)
        model = spec.compile()
        self.anatomy = anatomy = anatomy_of(model, settings)
        self.floor_height = floor_height(model, settings.model)
        for joint in spec.joints:
            joint.name = joint_name(model, joint.id)
        feet = [spec.bodies[leg.foot] for leg in anatomy.legs]
        root, trunk = spec.bodies[anatomy.skeleton.root], spec.bodies[anatomy.skeleton.trunk]
        if settings.payload:
            state_inertia(trunk, model)
            trunk.mass += settings.payload
        if settings.simplified:
            self._simplify(spec, model)
        for element in (*spec.keys, *spec.sensors, *spec.actuators):
            spec.delete(element)
        self.feet = self.foot_sensors = tuple(f"sole_{index}" for index in range(len(feet)))
        for name, foot, leg in zip(self.feet, feet, anatomy.legs, strict=True):
            foot.name = body_name(model, leg.foot)
            foot.add_site(name=name, pos=leg.point, size=[0.05 * anatomy.size] * 3, rgba=FOOT_MARK)
            spec.add_sensor(
                name=name, type=mujoco.mjtSensor.mjSENS_CONTACT, intprm=_NET_FORCE,
                objtype=mujoco.mjtObj.mjOBJ_XBODY, objname=foot.name,
            )  # fmt: skip
        self._add_servos(spec)
        if settings.simplified:
            stand_in_capsules(spec, settings.padding * anatomy.size)
        front = anatomy.bearings.trunk_point + anatomy.front @ anatomy.bearings.upright
        self.mouth = root.add_site(name="front", pos=front, group=4).name
        _paint_floor(spec, anatomy.size)
        return spec

    def _add_servos(self, spec: mujoco.MjSpec) -> None:
        anatomy, strength = self.anatomy, self._settings.motor_strength
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST  # For the servos' damping.
        restated = anatomy.torque_limits != StatedMotors(anatomy.model).limits[anatomy.joints]
        for index, name in enumerate(anatomy.names):
            joint, limit = spec.joint(name), anatomy.torque_limits[index]
            if restated[index]:
                joint.actfrcrange = (-limit, limit)
                if anatomy.notes.from_urdf:
                    joint.armature = ARMATURE_PER_TORQUE * limit
            joint.actfrcrange *= strength
            joint.frictionloss = anatomy.joint_friction[index]
            kp, kd, speed = anatomy.kp[index], anatomy.kd[index], anatomy.motor_speeds[index]
            add_servo(spec, name, kp, kd, strength * limit, speed)
        for name, hold in anatomy.held.items():
            add_hold(spec, name, hold)

    def _simplify(self, spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
        """Only the soles meet the ground, and a biped's shanks each other, in long steps."""
        soles = {int(geom) for leg in self.anatomy.legs for geom in leg.soles}
        # Shins and chins meet stairs too.
        if self._settings.whole_body or self._settings.terrain == "stairs":
            soles |= set(self.anatomy.skeleton.solid)
        fixed, own = fixed_geoms(model), own_geoms(model)
        for geom in spec.geoms:
            solid = bool(geom.contype | geom.conaffinity)
            is_prop = solid and not (fixed[geom.id] or own[geom.id])
            geom.contype = bool(solid and fixed[geom.id])
            geom.conaffinity = geom.id in soles or is_prop
            geom.condim = 3
        legs = self._meeting_legs(model)
        bits = [2 << index % LEG_BITS for index in range(len(legs))]
        for leg, bit in zip(legs, bits, strict=True):
            for geom in (geom for geom in spec.geoms if geom.id in leg):
                geom.contype, geom.conaffinity = bit, geom.conaffinity | sum({*bits} - {bit})
        for pair in spec.pairs:
            spec.delete(pair)
        option = spec.option
        longest = min(self._settings.longest_step, LOOP_TIMESTEP if model.neq else np.inf)
        option.timestep = max(option.timestep, longest)
        # A light part on a stiff spring would ring faster than the steps, so it gets more inertia.
        needed = model.jnt_stiffness * (option.timestep / MAX_SPRING_PHASE) ** 2
        lacking = np.maximum(needed - 1 / model.dof_invweight0[model.jnt_dofadr], 0)
        for joint in spec.joints:
            joint.armature += lacking[joint.id]
        option.cone, option.impratio = mujoco.mjtCone.mjCONE_PYRAMIDAL, 1
        option.solver, option.iterations, option.tolerance = mujoco.mjtSolver.mjSOL_NEWTON, 20, 1e-5

    def _meeting_legs(self, model: mujoco.MjModel) -> list[list[int]]:
        """For each leg, the geoms that meet other legs, if the file lets them collide.

        Otherwise a biped learns to catch a push by swinging one shank through the other, and
        any robot to get up with its legs tangled.
        """
        skeleton, legs = self.anatomy.skeleton, self.anatomy.legs
        places, owners = skeleton.data.geom_xpos, model.body_weldid[model.geom_bodyid]
        if len(legs) == 2:
            depth = KNEE_DEPTH * skeleton.height
            low = [geom for geom in skeleton.solid if places[geom, 2] < -depth]
            parts = [[geom for geom in low if side * places[geom, 1] > 0] for side in (-1, 1)]
        elif self._settings.whole_body:
            links = [model.jnt_bodyid[leg.joints[1:]] for leg in legs]
            parts = [[geom for geom in skeleton.solid if owners[geom] in own] for own in links]
        else:
            return []
        meet = model.geom_contype[parts[0], None] & model.geom_conaffinity[parts[1]]
        return parts if meet.any() else []


def robot_for(settings: RobotSettings, bundled: type[Robot]) -> Robot:
    """The user's `model`, or without one the stage's own robot."""
    if settings.model:
        return ServoRobot(settings)
    for key, field in BodySettings.model_fields.items():
        if getattr(settings, key) != field.default:
            raise BadInputError(f"stage.{key} needs a stage.model, such as trex, go1 or a file.")
    robot = bundled()
    if settings.payload:
        trunk = robot.spec.bodies[robot.trunk_body]
        state_inertia(trunk, robot.model)
        trunk.mass += settings.payload
    for motor in robot.spec.actuators:
        motor.forcerange *= settings.motor_strength
    return robot


def finished_model(robot: Robot, start: np.ndarray | None = None) -> bytes:
    """An `.mjz` of the robot with its servos, on a floor. Its first keyframe is how it starts."""
    if start is not None:
        robot.spec.add_key(name="start", qpos=start, ctrl=start[robot.driven_qpos])
    robot.spec.add_key(name="standing", qpos=robot.pose, ctrl=robot.servos.neutral)
    return archive_of(robot.spec)


def _paint_floor(spec: mujoco.MjSpec, size: float) -> None:
    """On a blank floor, a video would show no motion."""
    spec.compiler.discardvisual = False  # It is on for a URDF.
    if all(texture.type != mujoco.mjtTexture.mjTEXTURE_SKYBOX for texture in spec.textures):
        spec.add_texture(
            type=mujoco.mjtTexture.mjTEXTURE_SKYBOX, builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
            name="clear_sky", width=32, height=192, rgb1=(0.45, 0.65, 0.9), rgb2=(0.92, 0.94, 0.95),
        )  # fmt: skip
    for geom in spec.worldbody.geoms:
        if geom.type == mujoco.mjtGeom.mjGEOM_PLANE and not geom.material:
            geom.material, geom.rgba = "tiled_floor", (0.5, 0.5, 0.5, 1)
    spec.add_texture(
        name="tiled_floor", type=mujoco.mjtTexture.mjTEXTURE_2D, width=64, height=64,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_CHECKER,
        rgb1=(0.78, 0.72, 0.56), rgb2=(0.68, 0.62, 0.47),
    )  # fmt: skip
    tiles = spec.add_material(name="tiled_floor", texuniform=True, texrepeat=(1 / size, 1 / size))
    tiles.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "tiled_floor"
