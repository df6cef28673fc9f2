"""Masses, scenes, and the files that cannot be trained."""

import re
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from creatures import creature
from helpers import config, streams
from scipy.spatial.transform import Rotation
from urdfs import X, Y, Z, biped, dog, load, urdf

from trex_rl.envs.robots.model_file import model_warnings
from trex_rl.envs.robots.servo_robot import RobotSettings, ServoRobot, finished_model
from trex_rl.errors import BadInputError

INERTIA = re.compile(r"<inertia [^>]*>")
TOE = '<sphere radius="0.02"/>'


def warnings_of(tmp_path):
    return model_warnings(str(tmp_path / "body.xml"))


def test_a_link_without_an_inertial_has_no_mass(tmp_path):
    shell = '<link name="shell"><collision><geometry><sphere radius=".08"/></geometry></collision>'
    shell += (
        '</link><joint name="on" type="fixed"><parent link="torso"/><child link="shell"/></joint>'
    )
    robot = load(tmp_path, urdf(dog()).replace("</robot>", f"{shell}</robot>"))
    assert robot.anatomy.mass == pytest.approx(sum(part.mass for part in dog()))
    assert warnings_of(tmp_path) == []


def test_a_massless_link_between_two_joints_gets_a_token_mass_and_a_doubt(tmp_path):
    parts = [replace(part, mass=0) if part.name.endswith("hip") else part for part in dog()]
    robot = load(tmp_path, urdf(parts))
    assert robot.anatomy.mass == pytest.approx(sum(part.mass for part in parts), rel=1e-3)
    assert ["fore_left_hip" in each for each in warnings_of(tmp_path)] == [True]


@pytest.mark.parametrize("diagonal", [("0", "0", "0"), ("1e-3", "1e-3", "0"), ("-1", "1", "1"), ()])
def test_an_impossible_inertia_comes_from_the_shapes(tmp_path, diagonal):
    stated = load(tmp_path, urdf(dog())).model
    given = '<inertia ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"/>' if diagonal else ""
    mended = load(tmp_path, INERTIA.sub(given.format(*diagonal), urdf(dog()))).model
    np.testing.assert_allclose(mended.dof_M0, stated.dof_M0, rtol=1e-6)
    assert ["torso" in each and "shapes" in each for each in warnings_of(tmp_path)] == [True]


def test_an_absurd_inertia_is_doubted_by_its_link(tmp_path):
    heavy = '<inertia ixx=".3" iyy=".3" izz=".3" ixy="0" ixz="0" iyz="0"/>'
    load(
        tmp_path, re.sub(r'(name="hind_left_thigh".*?)<inertia [^>]*>', rf"\1{heavy}", urdf(dog()))
    )
    assert ["turn: hind_left_thigh." in each for each in warnings_of(tmp_path)] == [True]


def wheeled(shape):
    wheels = [replace(p, axis=Y, ball=0.04) if p.name.endswith("toe") else p for p in dog()]
    text = re.sub(r'(_toe" type=)"revolute"', r'\1"continuous"', urdf(wheels))
    turned = r'\1 rpy="1.5708 0 0"/><geometry>' + shape
    return re.sub(r'(<origin xyz="[^"]*") rpy="[^"]*"/><geometry><sphere[^>]*>', turned, text)


@pytest.mark.parametrize(
    "shape", ['<sphere radius=".04"/>', '<cylinder radius=".04" length=".02"/>']
)
def test_wheels_are_refused_with_the_key_that_locks_them(cli, tmp_path, shape):
    (tmp_path / "rover.urdf").write_text(wheeled(shape))
    remedy = re.search(
        r"wheels.*(stage\.locked=\[.*\])", cli("inspect", "rover.urdf", expect=2).err
    )
    printed = cli("inspect", "rover.urdf", remedy[1]).out
    assert printed.count("_toe is held") == 4
    assert "Nothing is doubtful" in printed


def splayed():
    """Its legs stick straight out to the sides."""
    parts, hips = dog(), {part.name[:6]: part.at for part in dog() if "hip" in part.name}
    for part in parts[1:]:
        hip = hips[part.name[:6]]
        turn = Rotation.from_rotvec(np.sign(hip[1]) * np.pi / 2 * X)
        part.at, part.middle = (hip + turn.apply(place - hip) for place in (part.at, part.middle))
        part.axis = None if part.axis is None else turn.apply(part.axis)
        part.box = part.box and tuple(np.abs(turn.apply(part.box)))
        part.span = (-2, 2)
    return parts


def test_legs_that_lie_flat_need_a_pose(tmp_path):
    with pytest.raises(BadInputError, match=r"fore_right_hip.*stage\.pose"):
        load(tmp_path, urdf(splayed()))
    hips = {part.name: -np.sign(part.at[1]) * np.pi / 2 for part in dog() if "hip" in part.name}
    assert load(tmp_path, urdf(splayed()), pose=hips).standing_height == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("old", "new", "settings", "cause"),
    [
        ("", "", {"pose": {"fore_left_shin": -45}}, r"fore_left_shin.*-1\.9 to 1\.9.*radians"),
        ("", "", {"locked": ["wheel"]}, "stage.locked: Unknown name"),
        ("", "", {"up": (0, 0, 0)}, "needs a direction"),
        ('<mass value="3"/>', '<mass value="-3"/>', {}, "link torso"),
        ('<mass value="3"/>', '<mass value="${m}"/>', {}, "link torso"),
        ('lower="-0.7"', 'lower="0.9"', {}, "fore_right_hip has a lower limit above"),
        ("<axis ", '<mimic joint="gone"/><axis ', {}, "mimics gone"),
        ("<axis ", '<mimic joint="fore_left_hip"/><axis ', {}, "mimic each other"),
        ('<parent link="torso"/>', '<parent link="fore_right_shin"/>', {}, "loop"),
        ("inertial>", "ignored>", {}, "No link has a mass"),
        ("collision>", "ignored>", {}, "collide"),
    ],
)
def test_what_cannot_be_trained_is_refused_by_name(tmp_path, old, new, settings, cause):
    with pytest.raises(BadInputError, match=cause):
        load(tmp_path, urdf(dog()).replace(old, new), **settings)


def test_a_mesh_in_millimetres_is_refused_with_its_scale(tmp_path):
    corners = "v 20 0 0\nv -10 17 0\nv -10 -17 0\nv 0 0 -20\n"
    (tmp_path / "toe.obj").write_text(f"{corners}f 1 2 3\nf 1 4 2\nf 2 4 3\nf 3 4 1\n")
    with pytest.raises(BadInputError, match=r'toe\.obj.*scale="1 1 1".*0\.001'):
        load(tmp_path, urdf(dog()).replace(TOE, '<mesh filename="toe.obj"/>'))
    scaled = urdf(dog()).replace(TOE, '<mesh filename="toe.obj" scale=".001 .001 .001"/>')
    assert load(tmp_path, scaled, pose="file").standing_height == pytest.approx(0.3)


def chain(links):
    joint = '<joint name="j{1}" type="fixed"><parent link="{0}"/><child link="{1}"/></joint>'
    parts = [f'<link name="{n + 1}"/>{joint.format(n, n + 1)}' for n in range(links)]
    return f'<robot><link name="0"/>{"".join(parts)}</robot>'


def mjcf(content, head=""):
    return f"<mujoco>{head}<worldbody>{content}</worldbody></mujoco>"


LIMB = '<body><joint/><geom size="1"/></body>'
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
HUGE = {
    "nested urdf": f"<robot>{'<a>' * 3000}{'</a>' * 3000}</robot>",
    "nested mjcf": mjcf("<body>" * 3000 + "</body>" * 3000),
    "chain": chain(1000),
    "links": chain(3000),
    "joints": mjcf(LIMB * 1500),
    "replicas": mjcf('<replicate count="999">' * 3 + LIMB + "</replicate>" * 3),
    "entities": f'<!DOCTYPE robot [<!ENTITY e0 "ha">{ENTITIES}]><robot name="&e9;"/>',
    "includes itself": '<mujoco><include file="body.xml"/></mujoco>',
    "urdf mesh": urdf(dog()).replace(TOE, '<mesh filename="big.stl"/>'),
    "mjcf mesh": mjcf("", '<asset><mesh file="big.stl"/></asset>'),
}


@pytest.mark.parametrize("kind", HUGE)
def test_a_file_past_a_limit_is_refused_with_that_limit(tmp_path, kind):
    with (tmp_path / "big.stl").open("wb") as mesh:
        mesh.truncate(50_000_000)
    with pytest.raises(BadInputError, match=r"limit (of|is) (\d|none)"):
        load(tmp_path, HUGE[kind])


def test_the_search_for_a_pose_takes_no_more_steps_for_longer_legs(tmp_path, monkeypatch):
    calls, kinematics = [], mujoco.mj_kinematics
    monkeypatch.setattr(mujoco, "mj_kinematics", lambda *both: calls.append(kinematics(*both)))
    counts = []
    for segments in (7, 29):
        assert len(load(tmp_path, urdf(dog(segments=segments))).anatomy.legs) == 4
        counts.append(len(calls) - sum(counts))
    assert counts[1] < 2 * counts[0]


def paired(friction):
    """Only its pairs with the floor collide."""
    names = iter(range(4))
    text = re.sub(r'<geom size="', lambda _: f'<geom name="toe{next(names)}" size="', creature(4))
    pairs = [
        f'<pair geom1="toe{n}" geom2="ground" friction="{friction} {friction}"/>' for n in range(4)
    ]
    return text.replace(
        "<worldbody>",
        f'<default><geom contype="0" conaffinity="0" condim="1"/></default>'
        f"<contact>{''.join(pairs)}</contact>"
        '<worldbody><geom name="ground" type="plane" size="0 0 1"/>',
    )


@pytest.mark.parametrize("training", [False, True])
def test_feet_that_are_paired_with_the_floor_stand_on_terrain_too(tmp_path, training):
    (tmp_path / "body.xml").write_text(paired(0.35))
    chosen = (f"stage.model={tmp_path / 'body.xml'}", "stage.terrain=rough")
    env = config("stage=joystick", *chosen).stage.make(streams(1), training)
    env.reset(np.arange(1))
    for _ in range(25):
        env.step(np.zeros((1, env.model.nu)))
    data = mujoco.MjData(env.model)
    data.qpos[:] = env.qpos[0]
    mujoco.mj_forward(env.model, data)
    assert mujoco.mjtGeom.mjGEOM_HFIELD in env.model.geom_type[data.contact.geom]
    assert (set(data.contact.friction[:, 0]), set(data.contact.dim)) == ({0.35}, {3})
    assert not env.model.npair  # So the friction is the geoms', which episodes vary.


@pytest.mark.parametrize("simplified", [False, True])
def test_a_prop_is_not_the_robot_and_stays_on_the_floor(tmp_path, simplified):
    link = '<body pos=".05 0 0"><joint axis="0 0 1" damping=".01"/><geom size=".02"/>'
    rope = f'<body pos="2 0 .02"><freejoint/><geom size=".02"/>{link * 20}{"</body>" * 21}'
    text = creature(4).replace("<worldbody>", f"<worldbody>{rope}")
    robot = load(tmp_path, text, simplified=simplified)
    assert robot.anatomy.mass == pytest.approx(12.2)
    data = mujoco.MjData(robot.model)
    mujoco.mj_step(robot.model, data, 100)
    assert data.qpos[2] > 0


@pytest.mark.parametrize("parts", [dog(), biped()], ids=["dog", "biped"])
def test_the_finished_model_stands_in_plain_mujoco(tmp_path, parts):
    robot = load(tmp_path, urdf(parts, effort=15), payload=0.5)
    settings = RobotSettings(model=str(tmp_path / "body.xml"), payload=0.5)
    (file := tmp_path / "robot.mjz").write_bytes(finished_model(ServoRobot(settings)))
    model = mujoco.MjSpec.from_file(str(file)).compile()
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_step(model, data, 150)
    assert [model.actuator(index).name for index in range(model.nu)] == robot.anatomy.names
    assert model.body_mass.sum() == pytest.approx(robot.anatomy.mass + 0.5)
    assert data.qpos[:3] @ Z == pytest.approx(robot.standing_height, rel=0.05)


@pytest.mark.parametrize("style", [(), ("stage.cadence=0.8", "stage.terrain=stairs")])
def test_a_printed_stride_rate_can_be_passed_back(cli, tmp_path, style):
    (tmp_path / "narrow.xml").write_text(creature(2, 0.55))
    rate = re.search(r"hertz=[\d.]*\d", cli("inspect", "narrow.xml", *style).out)[0]
    stages = (
        config("stage=joystick", "stage.model=narrow.xml", *style, *given).stage
        for given in ([], [f"stage.{rate}"])
    )
    found, passed_back = (stage.make(streams(1)).robot.gait.hertz[0] for stage in stages)
    assert passed_back == pytest.approx(found, abs=0.005)
