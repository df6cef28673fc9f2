"""What is worked out of a robot's file, and the keys that replace it."""

import re

import mujoco
import numpy as np
import pytest
from creatures import creature
from helpers import SMALL, config, need_gl, streams
from PIL import Image

from trex_rl import Trainer
from trex_rl.errors import BadInputError

LINK = """<link name="{0}"><inertial><origin xyz="0 0 {1}"/><mass value="{2}"/>
<inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial>
<visual><geometry><mesh filename="package://gone/{0}.dae"/></geometry></visual>{3}</link>"""
HINGE = """<joint name="{1}" type="revolute"><parent link="{0}"/><child link="{1}"/>
<origin xyz="{2}"/><axis xyz="0 1 0"/>
<limit lower="{3}" upper="{4}" effort="20" velocity="9"/></joint>"""
TETRAHEDRON = (
    "v .02 0 0\nv -.02 .02 0\nv -.02 -.02 0\nv 0 0 -.03\nf 1 2 3\nf 1 4 2\nf 2 4 3\nf 3 4 1\n"
)


@pytest.fixture
def task(tmp_path):
    def make(text, *overrides, robots=2, training=False):
        (tmp_path / "robot.xml").write_text(text)
        model = f"stage.model={tmp_path / 'robot.xml'}"
        made = config("stage=joystick", model, *overrides).stage.make(streams(robots), training)
        made.reset(np.arange(robots))
        return made

    return make


def test_each_finding_can_be_overridden(task):
    usual = task(creature(4)).robot.anatomy
    joint, feet = usual.names[0], [f"body_{leg.foot}" for leg in usual.legs]
    changes = [f"kp={{{joint}:7}}", "kd=0.2", "action_range=0.3", "hertz=3", "size=2", "payload=5"]
    changes += ["gait=[0,0,0.5,0.5]", "motor_strength=0.5", f"feet=[{','.join(feet)}]"]
    env = task(creature(4), *(f"stage.{each}" for each in changes))
    assert env.model.actuator_gainprm[:2, 0] == pytest.approx([7, usual.kp[1]])
    assert env.model.actuator_biasprm[:, 2] == pytest.approx(-0.2)
    assert env.model.actuator_forcerange[:, 1] == pytest.approx(usual.torque_limits / 2)
    assert env.mass == pytest.approx(usual.mass + 5)
    assert (env.robot.servos.up[0], env.robot.gait.hertz, env.size) == (0.3, (3,), 2)
    assert not task(creature(4), "stage.pose=file").robot.anatomy.angles.any()
    assert task(creature(4), "stage.mirror=false").symmetry is None


def test_a_lopsided_body_trains_without_the_mirror_and_says_so(cli, tmp_path):
    (tmp_path / "robot.xml").write_text(creature(4, longer_left=0.12))
    assert "without the mirror" in cli("inspect", "robot.xml").out
    with pytest.warns(UserWarning, match="without the mirror"):
        assert Trainer("stage=joystick", "stage.model=robot.xml", *SMALL).agent.symmetry is None


@pytest.mark.parametrize(
    ("old", "new", "override", "cause"),
    [
        ("<freejoint/>", "", "stage.payload=0", "no free root"),
        (
            '<geom size="',
            '<geom contype="0" conaffinity="0" size="',
            "stage.feet=[body_1]",
            "stage.feet",
        ),
        ('mass="10.0"', 'mass="50" pos="2 0 0"', "stage.payload=0", "no way to stand"),
        ("", "", "stage.pose={knee:1}", "Unknown name 'knee'"),
        ("", "", "stage.gait=[0,0.5]", "each of 4 feet"),
    ],
)
def test_a_body_that_cannot_walk_is_refused_with_the_cause(task, old, new, override, cause):
    with pytest.raises(BadInputError, match=cause):
        task(creature(4).replace(old, new), override)


@pytest.mark.system
def test_a_urdf_gets_a_free_root_motors_and_a_pose_within_its_limits(cli, tmp_path):
    need_gl()
    for folder in ("meshes", "urdf"):
        (tmp_path / folder).mkdir()
    (tmp_path / "meshes/toe.obj").write_text(TETRAHEDRON)
    toe = '<collision><origin xyz="0 0 -.2"/><geometry><mesh filename="package://renamed/meshes/toe.obj"/>'
    parts = [LINK.format("trunk", 0, 6, "")]
    for leg, place in enumerate([".2 .1 0", ".2 -.1 0", "-.2 .1 0", "-.2 -.1 0"]):
        parts += [
            LINK.format(f"thigh{leg}", -0.1, 0.4, ""),
            LINK.format(f"shank{leg}", -0.1, 0.2, f"{toe}</geometry></collision>"),
            HINGE.format("trunk", f"thigh{leg}", place, -2, 2),
            HINGE.format(f"thigh{leg}", f"shank{leg}", "0 0 -.2", -2.6, -0.8),
        ]
    (tmp_path / "urdf/dog.urdf").write_text(f'<robot name="dog">{"".join(parts)}</robot>')
    printed = cli("inspect", "urdf/dog.urdf", "--picture", "dog.png").out
    assert "+shank1" in printed
    red, green, blue = np.array(Image.open("dog.png"), int).reshape(-1, 3).T
    assert ((red > 2 * green) & (blue > 2 * green)).sum() > 100  # The feet's marks.
    trainer = Trainer("stage=joystick", "stage.model=urdf/dog.urdf", *SMALL).learn(64)
    assert trainer.worker.sampler.task.robot.anatomy.angles[1::2].max() < -0.8
    (tmp_path / "meshes/toe.obj").unlink()
    assert "toe.obj" in cli("inspect", "urdf/dog.urdf", expect=2).err


def test_a_menagerie_name_is_read_from_its_folder(cli, tmp_path, monkeypatch):
    (tmp_path / "unitree_go2").mkdir()
    (tmp_path / "unitree_go2/scene.xml").write_text(creature(6))
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    assert cli("inspect", "menagerie:unitree_go2").out.count("body_") == 6
    assert "unitree_go" in cli("inspect", "menagerie:unitree_go9", expect=2).err


def test_a_light_part_on_a_stiff_spring_does_not_shorten_the_steps_of_training(task):
    whisker = """<body pos="0 0 .1"><joint axis="0 1 0" stiffness="30"/>
        <geom size=".01" pos=".05 0 0" mass=".1" contype="0" conaffinity="0"/></body>"""
    env = task(creature(4).replace("<freejoint/>", f"<freejoint/>{whisker}"), training=True)
    assert env.model.opt.timestep == 0.01
    for action in 0.1 * np.random.default_rng(0).standard_normal((50, 2, env.model.nu)):
        assert not env.step(action).blown_up.any()
        env.reset(np.array([], int))
    assert np.abs(env.qpos[:, 7]).max() < 0.05


@pytest.mark.filterwarnings("ignore:compiler attribute")
@pytest.mark.parametrize(
    "compiler", ['inertiafromgeom="true"', 'settotalmass="20"', 'inertiafromgeom="auto"']
)
@pytest.mark.parametrize("training", [False, True])
def test_a_body_weighs_what_its_file_says_however_the_file_says_it(task, compiler, training):
    decoration = '<geom size=".05" mass="2" contype="0" conaffinity="0"/>'
    text = creature(4).replace("<freejoint/>", f"<freejoint/>{decoration}")
    text = text.replace("<mujoco>", f"<mujoco><compiler {compiler}/>")
    stated = mujoco.MjModel.from_xml_string(text)
    env = task(text, "stage.payload=3", training=training)
    assert env.model.body_mass[2:] == pytest.approx(stated.body_mass[2:])
    assert env.model.body_inertia == pytest.approx(stated.body_inertia)
    assert env.mass == pytest.approx(stated.body_mass.sum() + 3)


@pytest.mark.parametrize(("in_line", "cause"), [(False, "hardly step aside"), (True, "toppling")])
def test_inspect_says_when_legs_cannot_move_sideways(cli, tmp_path, in_line, cause):
    text = re.sub(r'axis="-?1 0 0"', 'axis="0 1 0"', creature(4))
    if in_line:
        text = re.sub(r" -?0.11 0", " 0 0", text)
    (tmp_path / "robot.xml").write_text(text)
    assert cause in cli("inspect", "robot.xml").out


@pytest.mark.parametrize("sign", [1, -1])
def test_a_limb_that_hangs_close_to_the_body_is_given_room_to_move(task, sign):
    arm = """<body pos="-.06 {1} .3"><joint name="arm{0}" axis="{2} 0 0" armature=".01"/>
        <geom type="capsule" size=".01" fromto="0 0 0 0 0 -.1" mass=".1"/>
        <body pos="0 0 -.3"><joint axis="0 1 0" armature=".01" stiffness="1"/>
        <geom size=".02" mass=".1"/></body></body>"""
    arms = "".join(arm.format(side, 0.1 * side, sign) for side in (-1, 1))
    motors = "".join(f'<motor joint="arm{side}" ctrlrange="-9 9"/>' for side in (-1, 1))
    text = creature(2).replace("<freejoint/>", f"<freejoint/>{arms}")
    text = text.replace("</actuator>", f"{motors}</actuator>")
    body = task(text).robot.anatomy
    assert body.mirror
    assert sign * body.angles[-2:] == pytest.approx([-0.22, 0.22], abs=0.02)
    for action in (-1, 1):
        body.skeleton.move(body.joints[-2:], (body.neutral + action * body.action_range)[-2:])
        assert not body.skeleton.touching()
    assert not task(text, "stage.pose=file").robot.anatomy.angles[-2:].any()


@pytest.mark.parametrize(("legs", "solid", "meet"), [(2, 1, True), (2, 0, False), (4, 1, False)])
def test_a_biped_cannot_learn_to_swing_one_foot_through_the_other(task, legs, solid, meet):
    text = creature(legs).replace(
        "<worldbody>", f'<default><geom conaffinity="{solid}"/></default><worldbody>'
    )
    env = task(text, training=True)
    body, data = env.robot.anatomy, mujoco.MjData(env.model)
    data.qpos[:], data.qpos[2], met = env.robot.pose, 5, False
    hip = env.model.jnt_qposadr[body.legs[0].joints[0]]
    for data.qpos[hip] in np.linspace(-0.9, 0.9, 60):
        mujoco.mj_fwdPosition(env.model, data)
        met |= data.ncon > 0
    assert met == meet
