"""One step of the physics, from top to bottom. Running this records the engine for a model."""

import mujoco
import numpy as np

from trex_rl.physics.engine import algebra, sensors, shapes
from trex_rl.physics.engine.articulated import Factorisation
from trex_rl.physics.engine.dynamics import LARGEST, Dynamics
from trex_rl.physics.engine.ground_contacts import GroundContacts
from trex_rl.physics.engine.height_field import MOST_HITS
from trex_rl.physics.engine.joint_constraints import joint_constraints
from trex_rl.physics.engine.kinematics import BALL, FREE, Kinematics, Link, dofs_of, qpos_of
from trex_rl.physics.engine.layout import Layout, Memory
from trex_rl.physics.engine.link_contacts import LinkContacts
from trex_rl.physics.engine.pairing import find_pairs
from trex_rl.physics.engine.program import Program
from trex_rl.physics.engine.solver import solve
from trex_rl.physics.engine.trace import Scalar, is_zero, where


def trace_steps(model: mujoco.MjModel, lanes: int, friction_everywhere: bool) -> Memory:
    """The program takes `%substeps`, and `%poses` for whether to write those of the bodies."""
    program = Program(lanes)
    most_guesses = model.njnt + model.nv + model.ngeom * shapes.HULL_POINTS * MOST_HITS
    memory = Memory(program, Layout(model), most_guesses)
    share = 1 / program.broadcast(program.emit("sitofp i64 %substeps to float"))
    memory.write("power", to=0.0)
    with program.repeat("%substeps"):
        power = _substep(model, memory, friction_everywhere)
        memory.write("power", to=memory.read("power") + power * share)
    return memory


def _substep(model: mujoco.MjModel, memory: Memory, friction_everywhere: bool) -> Scalar:
    program = memory.program
    kinematics = Kinematics(model, memory)
    links = kinematics.links
    sensors.write_sites(model, memory, kinematics)
    with program.when("%poses"):
        sensors.write_body_poses(memory, kinematics)

    contact_sensors = sensors.ContactSensors(model, memory)
    ground_pairs, link_pairs = find_pairs(model)
    ground = GroundContacts(model, memory, kinematics, ground_pairs, contact_sensors)
    between_links = None
    if link_pairs:
        between_links = LinkContacts(model, memory, kinematics, link_pairs, contact_sensors)

    dynamics = Dynamics(model, memory, kinematics)
    joints = joint_constraints(model, memory, links, friction_everywhere)
    mass = model.body_subtreemass[model.jnt_bodyid].max()
    found = solve(program, links, dynamics.equations, joints, ground, between_links, mass)
    contact_sensors.write()
    sensors.write_other_sensors(model, memory, kinematics, dynamics.drives, found)

    accelerations = _damp(links, dynamics, found.joints, model.opt.timestep)
    _integrate(model, memory, links, accelerations)
    return dynamics.power


def _damp(
    links: list[Link], dynamics: Dynamics, accelerations: list[np.ndarray], timestep: float
) -> list[np.ndarray]:
    """Implicit damping D turns the accelerations a into (M + hD)⁻¹ M a = a - (M + hD)⁻¹ hD a."""
    drags = [damping * timestep for damping in dynamics.damping]
    if all(map(is_zero, np.concatenate(drags))):
        return accelerations
    smooth = dynamics.equations
    inertias = [own + np.diag(drag) for own, drag in zip(smooth.joint_inertias, drags, strict=True)]
    forces = [drag * own for drag, own in zip(drags, accelerations, strict=True)]
    factors = Factorisation(links, smooth.inertias, inertias)
    losses = factors.solve([algebra.zeros(6) for _ in links], forces).joints
    return [own - loss for own, loss in zip(accelerations, losses, strict=True)]


def _integrate(
    model: mujoco.MjModel, memory: Memory, links: list[Link], accelerations: list[np.ndarray]
) -> None:
    timestep, size = model.opt.timestep, 0.0
    for joint, (link, acceleration) in enumerate(zip(links, accelerations, strict=True)):
        qvel = link.qvel + acceleration * timestep
        if model.jnt_type[joint] in (FREE, BALL):
            speed, axis = algebra.length_and_direction(qvel[-3:])
            turn = algebra.quaternion_about(axis, speed * timestep)
            attitude = algebra.quaternion_product(link.qpos[-4:], turn)
            qpos = algebra.join(link.qpos[:-4] + qvel[:-3] * timestep, attitude)
        else:
            qpos = link.qpos + qvel * timestep
        memory.write("qpos", qpos_of(model, joint), to=qpos)
        memory.write("qvel", dofs_of(model, joint), to=qvel)
        size = size + abs(algebra.join(qpos, qvel, acceleration)).sum()
    memory.write("lost", to=where(size < LARGEST, memory.read("lost"), 1.0))
