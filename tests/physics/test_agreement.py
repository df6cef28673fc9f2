"""The compiled engine takes MuJoCo's steps."""

import mujoco
import numpy as np
import pytest
from helpers import streams
from lab_bodies import SIZES, add_terrain, tangled, tripod

from trex_rl.envs.stage import Stage
from trex_rl.physics import CompiledBatch, agreement
from trex_rl.physics.agreement import check, compare, converging, flail, scatter
from trex_rl.physics.capsules import stand_in_capsules
from trex_rl.physics.engine import native
from trex_rl.physics.mujoco_batch import MujocoBatch

ROBOTS = 24
OUTPUTS = ["actuator_force", "actuator_velocity", "site_xpos", "site_xmat", "power", "qpos"]


def assert_agrees(spec, median=1e-4, most=1e-2, share=0.95):
    errors, touching = compare(spec.compile(), ROBOTS, steps=100)
    assert touching.mean() > 0.3
    assert np.median(errors[touching]) < median
    assert np.quantile(errors, share) < most


def in_step(model, prepare=None, steps=60):
    """Yields both engines after each step that they took from the same state."""
    random = np.random.default_rng(1)
    ours, theirs = CompiledBatch(model, ROBOTS), MujocoBatch(converging(model), ROBOTS)
    theirs.qpos[:] = start = scatter(model, ROBOTS, random)
    theirs.qvel[:] = random.normal(0, 0.5, theirs.qvel.shape)
    for sim in (ours, theirs) if prepare else ():
        prepare(sim, np.random.default_rng(2))
    for _ in range(steps):
        theirs.ctrl[:] = flail(model, start, random)
        ours.qpos[:], ours.qvel[:], ours.ctrl[:] = theirs.qpos, theirs.qvel, theirs.ctrl
        ours.step()
        theirs.step()
        yield ours, theirs


def assert_fields_agree(model, names, prepare=None):
    errors = {name: [] for name in names}
    for ours, theirs in in_step(model, prepare):
        for name, found in errors.items():
            actual, expected = getattr(ours, name), getattr(theirs, name)
            assert actual.shape == expected.shape
            found.append(abs(actual - expected) / (1 + abs(expected)))
    for name, found in errors.items():
        assert np.quantile(np.concatenate(found), 0.98, axis=0).max() < 1e-3, name


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("joint", ["hinge", "slide", "ball"])
def test_each_joint_with_its_spring_limit_and_friction(joint, seed):
    assert_agrees(tripod(seed, joint=joint))


@pytest.mark.parametrize("foot", SIZES)
def test_each_geom_on_the_floor(foot):
    assert_agrees(tripod(2, foot=foot))


def test_a_mesh_touches_at_its_corners():
    assert_agrees(tripod(foot="mesh"), share=0.75)


@pytest.mark.parametrize(
    ("terrain", "foot", "share"),
    [
        ("rough", "sphere", 0.9),
        ("slope", "sphere", 0.9),
        ("stairs", "sphere", 0.95),
        ("stairs", "box", 0.6),
    ],
)
def test_each_terrain(terrain, foot, share):
    assert_agrees(add_terrain(tripod(3, foot=foot), terrain), median=1e-3, share=share)


@pytest.mark.parametrize("foot", [*SIZES, "mesh"])
def test_a_riser_stops_each_geom(foot):
    spec = tripod(foot=foot)
    spec.geom("floor").condim, spec.geom("floor").priority = 1, 1
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX, pos=(2, 0, 0), size=(1, 5, 0.3), conaffinity=1
    )
    sim = CompiledBatch(spec.compile(), 1)
    sim.qvel[:, 0] = 1
    sim.step(nstep=400)
    assert 0.5 < sim.qpos[0, 0] < 1
    assert sim.site_xpos[0, :, 0].max() < 1.03


def euler(spec):
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_EULER


def euler_without_implicit_damping(spec):
    euler(spec)
    spec.option.disableflags = int(mujoco.mjtDisableBit.mjDSBL_EULERDAMP)


def mixed_surfaces(spec):
    spec.option.impratio = 3
    spec.geom("floor").margin, spec.geom("floor").solref = 0.002, (0.03, 0.8)
    spec.geom("foot0").priority, spec.geom("foot0").condim = 1, 1
    spec.geom("foot1").solimp, spec.geom("foot1").gap = (0.5, 0.9, 0.02, 0.3, 4), 0.001
    spec.geom("foot2").solref, spec.geom("foot2").margin = (-3000, -80), 0.003


def explicit_pairs(spec):
    spec.geom("foot0").contype = 0
    for foot in ("foot0", "foot1"):
        spec.add_pair(geomname1=foot, geomname2="floor", friction=(0.3, 0.6, 0, 0, 0), margin=0.004)


def tilted_floor(spec):
    spec.geom("floor").quat, spec.geom("floor").pos = (1, 0.05, -0.08, 0.3), (1, 2, -0.3)


def planar_root(spec):
    spec.delete(spec.joint("root"))
    trunk, joints = spec.body("trunk"), mujoco.mjtJoint
    trunk.pos[2] = 0.33
    for kind, axis in ((joints.mjJNT_SLIDE, 0), (joints.mjJNT_SLIDE, 2), (joints.mjJNT_HINGE, 1)):
        trunk.add_joint(type=kind, axis=np.eye(3)[axis], pos=(0.02, 0, 0.05))


def rubbing_root_and_a_second_tree(spec):
    root = spec.joint("root")
    root.armature, root.frictionloss, root.damping[0] = 0.01, 0.1, 0.2
    aside = spec.worldbody.add_body(pos=(50, 0, 1))
    aside.add_joint(axis=(0, 1, 0))
    aside.add_geom(size=(0.05, 0, 0), pos=(0.1, 0, 0))


@pytest.mark.parametrize(
    "change",
    [
        euler,
        euler_without_implicit_damping,
        mixed_surfaces,
        explicit_pairs,
        tilted_floor,
        planar_root,
        rubbing_root_and_a_second_tree,
    ],
)
def test_settings_of_the_model(change):
    spec = tripod(4, foot="capsule")
    change(spec)
    assert_agrees(spec)


@pytest.mark.parametrize("integrate", [euler, lambda spec: None], ids=["euler", "implicitfast"])
def test_motors_with_their_limits_of_control_force_and_speed(integrate):
    spec = tripod(5)
    integrate(spec)
    geared, weak, clamped = spec.actuators
    geared.gear[0], geared.armature, geared.damping[0] = -2, 0.002, 0.1
    weak.damping[0], weak.forcerange = 0.8, (-1, 2)
    clamped.ctrlrange, spec.joint("hip2").actfrcrange = (0.02, 0.1), (-0.5, 0.7)
    spec.add_actuator(target="hip2", trntype=mujoco.mjtTrn.mjTRN_JOINT)
    model = spec.compile()
    model.actuator_biasprm[1, 2] = 0.3  # The compiler would take this for a damping ratio.
    assert_fields_agree(model, [*OUTPUTS, "qvel"])


def test_each_robots_own_parameters_and_pushes():
    def vary(sim, random):
        for name in (
            *("geom_friction", "pair_friction", "body_mass", "dof_armature"),
            *("actuator_gainprm", "actuator_biasprm", "actuator_forcerange"),
        ):
            sim.expand(name)[:] *= random.uniform(0.6, 1.4, sim.expand(name).shape)
        for name in ("body_ipos", "dof_frictionloss"):
            sim.expand(name)[:] += random.uniform(0, 0.03, sim.expand(name).shape)
        sim.xfrc_applied[:] = random.normal(0, 0.3, sim.xfrc_applied.shape)

    spec = add_terrain(tripod(6), "stairs")
    spec.add_pair(geomname1="foot0", geomname2="floor")
    for body in spec.bodies[1:]:  # MuJoCo ignores an ipos that was compiled as zero.
        body.add_geom(size=(0.02, 0, 0), pos=(0.01, 0.02, 0.03))
    assert_fields_agree(spec.compile(), ["qvel"], vary)


def test_each_sensor_and_the_poses_of_bodies():
    force = 'data="force" reduce="netforce"'
    sensors = f"""<sensor>
      <contact geom1="foot0" {force}/><contact geom2="foot0" {force}/>
      <contact body1="foot1" geom2="floor" {force}/>
      <contact geom1="floor" subtree2="thigh2" {force}/><contact subtree1="trunk" {force}/>
      <contact geom1="foot1" data="found"/><contact subtree1="trunk" geom2="floor" data="found"/>
      <gyro site="foot0"/><velocimeter site="foot1"/><accelerometer site="foot0"/>
      <framelinvel objtype="site" objname="foot2"/><frameangvel objtype="site" objname="foot2"/>
      <framepos objtype="site" objname="foot1"/><framequat objtype="site" objname="foot1"/>
      <jointpos joint="hip0"/><jointvel joint="hip1"/><jointactuatorfrc joint="hip2"/>
    </sensor>"""
    spec = tripod(7, joint="ball", foot="box", extra=sensors)
    spec.worldbody.add_body(mocap=True, pos=(1, 2, 3)).add_site(pos=(0, 0, 1))

    def move_mocap(sim, random):
        sim.mocap_pos[:] += random.normal(size=sim.mocap_pos.shape)

    fields = ["sensordata", "site_xpos", "xpos", "xquat", "xmat"]
    assert_fields_agree(spec.compile(), fields, move_mocap)


@pytest.mark.parametrize("foot", ["sphere", "capsule"])
def test_links_meet_each_other(foot):
    errors = []
    for ours, theirs in in_step(tangled(foot).compile(), steps=100):
        meeting = theirs.sensordata[:, 0] > 0
        errors += list(abs(ours.qvel - theirs.qvel)[meeting].max(1))
        assert ((ours.sensordata[:, 0] > 0) != meeting).sum() <= 1
    assert len(errors) > 100
    assert np.median(errors) < 0.01
    assert np.quantile(errors, 0.95) < 0.1


@pytest.mark.parametrize("foot", ["box", "mesh"])
def test_capsules_stand_in_between_links_and_change_nothing_else(foot):
    spec = tangled(foot)
    before = spec.compile()
    assert "another link" in check(before)
    stand_in_capsules(spec)
    model = spec.compile()
    assert check(model) is None
    np.testing.assert_allclose(model.body_mass, before.body_mass)
    np.testing.assert_allclose(model.body_inertia, before.body_inertia)
    for leg in range(3):
        geom = model.geom(f"foot{leg}")
        capsule = model.geom(geom.id + 1)
        assert (geom.contype, geom.conaffinity, capsule.contype, capsule.conaffinity) == (
            1,
            0,
            2,
            2,
        )
        assert 0.6 < capsule.rbound / geom.rbound < 1.1
        assert np.linalg.norm(capsule.pos - geom.pos) < 0.02
    stand_in_capsules(padded := tangled(foot), padding=0.01)
    gained = padded.compile().geom_rbound - model.geom_rbound
    assert gained[gained != 0] == pytest.approx([0.01] * 3)


def test_vectors_of_eight_lanes_agree_too(monkeypatch):
    processor = native.this_processor()
    narrow = processor._replace(features=processor.features.replace("+avx512", "-avx512"))
    monkeypatch.setattr(native, "this_processor", lambda: narrow)
    assert narrow.lanes == 8
    assert_agrees(add_terrain(tripod(3), "rough"), median=1e-3, share=0.9)


@pytest.mark.parametrize(
    ("name", "changes"), [("balance", {}), ("balance", {"terrain": "stairs"}), ("go1", {})]
)
def test_the_bundled_robots_pass_the_check(name, changes):
    model = Stage.bundled(name, **changes).make(streams(1), training=True).model
    assert check(model) is None


@pytest.mark.parametrize(
    ("field", "reason"), [("dof_armature", "in the air"), ("geom_solref", "in contact")]
)
def test_the_check_notices_an_engine_that_is_wrong(monkeypatch, field, reason):
    wrong = tripod().compile()
    getattr(wrong, field)[:] *= 5
    monkeypatch.setattr(agreement, "CompiledBatch", lambda _, robots: CompiledBatch(wrong, robots))
    assert reason in check(tripod().compile())
