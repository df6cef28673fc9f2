"""The compiled engine as a `Simulator`."""

import subprocess
import sys

import mujoco
import numpy as np
import pytest
from lab_bodies import add_terrain, tangled, tripod

from trex_rl.evaluation.video import _gl_backend
from trex_rl.physics import CompiledBatch, Unsupported
from trex_rl.physics.agreement import check, flail, scatter
from trex_rl.physics.mujoco_batch import MujocoBatch

FIELDS = ["qpos", "qvel", "sensordata", "site_xpos", "actuator_force", "power"]
ROBOTS = 37


@pytest.fixture(scope="module")
def model():
    """It has every kind of contact, and so every branch that lanes share."""
    spec = add_terrain(tangled(), "rough")
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX, pos=(3, 20, 0), size=(0.7, 0.7, 0.06), conaffinity=1
    )
    spec.add_key(qpos=spec.compile().qpos0 + 0.01, qvel=[0.5] * 12, ctrl=[1, 2, 3])
    return spec.compile()


def dropped(model, ids=None):
    """Those of a fixed crowd of robots."""
    ids, random = np.arange(ROBOTS) if ids is None else ids, np.random.default_rng(0)
    qpos, sim = scatter(model, ROBOTS, random), CompiledBatch(model, len(ids))
    sim.qpos[:], sim.ctrl[:] = qpos[ids], flail(model, qpos, random)[ids]
    return sim


def fields(sim):
    return np.column_stack([getattr(sim, name).reshape(len(sim.qpos), -1) for name in FIELDS])


@pytest.mark.parametrize("ids", [[5], [36, 0, 17], list(range(36, 3, -1))])
def test_a_robots_result_does_not_depend_on_its_lane_or_neighbours(model, ids):
    crowd, few = dropped(model), dropped(model, ids)
    for sim in (crowd, few):
        sim.step(nstep=300)
    np.testing.assert_array_equal(fields(few), fields(crowd)[ids])


def test_substeps_equal_single_steps_and_power_is_their_mean(model):
    once, singly, powers = dropped(model), dropped(model), []
    once.step(nstep=40)
    for _ in range(40):
        singly.step()
        powers.append(singly.power.copy())
    np.testing.assert_array_equal(once.qpos, singly.qpos)
    np.testing.assert_allclose(once.power, np.mean(powers, 0), rtol=1e-4)
    assert once.power.any()


@pytest.mark.parametrize(
    "ids", [np.array([3, 35, -1]), np.arange(ROBOTS) % 3 > 0, np.tile([1, 2], 20), []]
)
def test_only_the_chosen_robots_step_and_each_once(model, ids):
    everyone, some, chosen = dropped(model), dropped(model), np.zeros(ROBOTS, bool)
    chosen[ids], before = True, fields(some)
    everyone.step(nstep=20)
    some.step(ids, nstep=20)
    np.testing.assert_array_equal(fields(some), np.where(chosen[:, None], fields(everyone), before))


def test_forward_gives_the_outputs_of_the_next_step_and_changes_no_state(model):
    looked, plain = dropped(model), dropped(model)
    for _ in range(30):
        looked.forward()
        outputs = looked.site_xpos.copy(), looked.sensordata.copy()
        looked.step()
        plain.step()
        np.testing.assert_array_equal(outputs[0], looked.site_xpos)
        np.testing.assert_array_equal(outputs[1], looked.sensordata)
    np.testing.assert_array_equal(fields(looked), fields(plain))


@pytest.mark.parametrize("keyframe", [-1, 0])
def test_a_reset_is_mujocos_and_forgets_the_past(model, keyframe):
    used, fresh, theirs = dropped(model), CompiledBatch(model, ROBOTS), MujocoBatch(model, ROBOTS)
    used.xfrc_applied[:, 1, 0] = 1
    used.step(nstep=50)
    ids, others = np.array([2, 20]), np.delete(used.qpos, [2, 20], 0)
    for sim in (used, fresh, theirs):
        sim.reset(ids, keyframe)
    for name in ("qpos", "qvel", "ctrl", "xfrc_applied"):
        np.testing.assert_allclose(getattr(used, name)[ids], getattr(theirs, name)[ids], 1e-6)
    np.testing.assert_array_equal(np.delete(used.qpos, ids, 0), others)
    for sim in (used, fresh):
        sim.step(nstep=80)
    np.testing.assert_array_equal(fields(used)[ids], fields(fresh)[ids])


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e20])
@pytest.mark.parametrize("name", ["qpos", "qvel", "xfrc_applied"])
def test_a_robot_that_blows_up_is_flagged_and_changes_no_other(model, name, bad):
    healthy, sick, victim = dropped(model), dropped(model), np.arange(ROBOTS) == 18
    for sim in (healthy, sick):
        sim.step(nstep=30)
    getattr(sick, name)[victim] = bad
    for sim in (healthy, sick):
        sim.step(nstep=3)
    np.testing.assert_array_equal(sick.failed, victim)
    np.testing.assert_array_equal(fields(sick)[~victim], fields(healthy)[~victim])
    assert np.isfinite(fields(sick)).all()
    sick.reset(victim)
    sick.step()
    assert not sick.failed.any()


def test_a_control_that_is_no_number_counts_as_zero_for_all_motors(model):
    sick, idle = dropped(model), dropped(model)
    sick.ctrl[:, 1], idle.ctrl[:] = np.nan, 0
    for sim in (sick, idle):
        sim.step(nstep=3)
    np.testing.assert_array_equal(fields(sick), fields(idle))


def test_bad_arguments_are_refused(model):
    sim = CompiledBatch(model, 4)
    for call in (sim.step, sim.forward, sim.reset):
        with pytest.raises(IndexError):
            call(np.array([4]))
    with pytest.raises(ValueError, match="keyframe 1"):
        sim.reset(keyframe=1)
    with pytest.raises(ValueError, match="nstep"):
        sim.step(nstep=0)


def test_what_only_mujocos_batch_has_is_refused_by_name(model):
    sim = CompiledBatch(model, 1)
    for name in ("cfrc_ext", "sensor", "state"):
        with pytest.raises(Unsupported, match=name):
            getattr(sim, name)
    with pytest.raises(Unsupported, match="geom_size"):
        sim.expand("geom_size")
    assert not hasattr(sim, "no_such_field")
    assert not hasattr(sim, "__array__")


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        ('<equality><joint joint1="hip0" joint2="hip1"/></equality>', "equality"),
        ('<tendon><fixed><joint joint="hip0" coef="1"/></fixed></tendon>', "tendons"),
        ('<option cone="elliptic"/>', "elliptic"),
        ('<option integrator="RK4"/>', "rk4"),
        ('<option viscosity="1"/>', "fluid"),
        ('<option><flag limit="disable"/></option>', "disabling the flag limit"),
        ('<contact><pair geom1="foot0" geom2="floor" condim="6"/></contact>', "condim 6"),
        ('<sensor><touch name="toe" site="foot0"/></sensor>', "touch sensor 'toe'"),
        ('<sensor><contact geom1="foot0" data="pos"/></sensor>', "contact sensor"),
        ('<actuator><general joint="hip0" dyntype="filter"/></actuator>', "dynamics"),
        ('<actuator><motor site="foot0"/></actuator>', "drive no joint"),
        ('<worldbody><geom size="1" conaffinity="1"/></worldbody>', "sphere"),
        (
            '<worldbody><geom type="box" size="1 1 1" euler="0 9 0" conaffinity="1"/></worldbody>',
            "turned",
        ),
        (
            '<worldbody><body><freejoint/><geom size="1" contype="1"/></body></worldbody>',
            "several separately moving bodies",
        ),
        (
            '<worldbody><body mocap="true"><geom size="1" conaffinity="1"/></body></worldbody>',
            "mocap",
        ),
    ],
)
def test_what_is_not_covered_is_refused_by_name(extra, named):
    model = tripod(extra=extra).compile()
    with pytest.raises(Unsupported, match=named):
        CompiledBatch(model, 1)
    assert named in check(model)


@pytest.mark.parametrize("joint", ['type="free"', 'axis="0 1 0"'])
def test_a_lone_body_without_ground_or_motors(joint):
    body = f'<body><joint {joint}/><geom type="box" size=".1 .2 .3" pos=".1 0 0"/></body>'
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    ours, theirs = CompiledBatch(model, 1), MujocoBatch(model, 1)
    for sim in (ours, theirs):
        sim.qvel[:] = 2
        sim.step(nstep=100)
    np.testing.assert_allclose(ours.qpos, theirs.qpos, atol=1e-4)
    assert check(model) is None


def test_mujocos_batch_loads_no_llvm():
    code = "import sys, trex_rl.physics.mujoco_batch; sys.exit('llvmlite' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


USES = {
    "torch": "import torch; assert torch.ones(9, 9).mm(torch.ones(9, 9)).sum() == 729",
    "mesa": "with mujoco.Renderer(model, 32, 32) as r: r.update_scene(data); r.render()",
    "engine": "model.opt.timestep /= 2; from trex_rl.physics import CompiledBatch\n"
    "sim = CompiledBatch(model, 3); sim.step(); assert sim.qvel[0, 2] < 0",
}


@pytest.mark.system
@pytest.mark.parametrize("order", ["engine torch mesa engine", "torch mesa engine mesa"])
def test_the_engines_llvm_lives_beside_mesas_and_torchs(order, monkeypatch, tmp_path):
    if not (backend := _gl_backend()):
        pytest.skip("No OpenGL.")
    monkeypatch.setenv("MUJOCO_GL", backend)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    xml = "<mujoco><worldbody><body><freejoint/><geom size='1'/></body></worldbody></mujoco>"
    start = f"import mujoco; model = mujoco.MjModel.from_xml_string({xml!r})"
    lines = [start, "data = mujoco.MjData(model)", *(USES[use] for use in order.split())]
    subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True)
