"""The user's bodies: floors, control ranges, keyframes, actuators of every kind, and stability."""

import numpy as np
import pytest
from helpers import SMALL, streams

from trex_rl import BadInputError, Trainer
from trex_rl.envs.robots.model_file import model_warnings
from trex_rl.envs.stage import Stage
from trex_rl.evaluation.episodes import evaluate
from trex_rl.training.preflight import check_body

LEG = """<body pos="{x} {y} 0"><joint name="{name}" {joint}/>
<geom type="capsule" size=".02" fromto="0 0 0 0 0 -.2" {foot}/></body>"""
STOOL = """<mujoco><compiler angle="radian"/>{head}<worldbody>{floor}
<body pos="0 0 {height}"><freejoint/><geom type="box" size=".15 .15 .02" mass="2" {seat}/>{legs}
</body></worldbody><actuator>{actuators}</actuator>{tail}</mujoco>"""
PLACES = {"a": (0.15, 0), "b": (-0.1, 0.13), "c": (-0.1, -0.13)}
HINGE = 'axis="0 1 0" range="-1.5 2" damping=".1" armature=".005"'
BALL = 'type="ball" range="0 .7" damping=".1" armature=".005"'


@pytest.fixture
def stool(tmp_path):
    def write(actuator='position kp="10" ctrlrange="-1 1"', joint=HINGE, foot="", **changes):
        parts = {"head": "", "tail": "", "seat": "", "height": 0.23}
        parts["floor"] = '<geom type="plane" size="0 0 1"/>'
        parts["legs"] = "".join(
            LEG.format(name=name, x=x, y=y, joint=joint, foot=foot)
            for name, (x, y) in PLACES.items()
        )
        parts["actuators"] = "".join(f'<{actuator} joint="{name}"/>' for name in PLACES)
        file = tmp_path / f"stool{len(list(tmp_path.iterdir()))}.xml"
        file.write_text(STOOL.format(**parts | changes))
        return str(file)

    return write


def walk(path, **changes):
    return Stage.bundled("walk", model=path, **changes)


def started(path):
    task = walk(path).make(streams(1))
    task.reset(np.arange(1))
    return task


def after_standing(path):
    task = started(path)
    for _ in range(20):
        assert not task.step(np.zeros((1, task.model.nu))).terminated
    return task


@pytest.mark.parametrize(
    ("floor", "level"),
    [
        ('<geom type="plane" size="0 0 1" pos="0 0 -3"/>', -3),
        ('<body pos="0 0 2"><geom type="plane" size="0 0 1"/></body>', 2),
        ('<geom type="box" size="50 50 .5" pos="0 0 -1.5"/>', -1),
        ('<geom type="plane" size="0 0 1"/><geom type="box" size="2 2 .25" pos="0 0 .25"/>', 0.5),
    ],
    ids=["low plane", "high plane", "box", "platform"],
)
def test_heights_count_from_the_floor(stool, floor, level):
    path = stool(floor=floor, height=level + 0.23)
    moved, usual = after_standing(path), after_standing(stool())
    assert model_warnings(path) == []
    np.testing.assert_allclose(moved.observe(), usual.observe(), atol=0.01)
    assert moved.motion().position[0, 2] == pytest.approx(0.22, abs=0.003)
    moved.qpos[0, 2] -= 0.15
    assert moved.step(np.zeros((1, moved.model.nu))).terminated


@pytest.mark.parametrize(
    "changes",
    [
        {"floor": '<geom type="plane" size="0 0 1" contype="2" conaffinity="2"/>'},
        {"floor": "", "head": '<default><geom contype="0" conaffinity="0"/></default>'},
        {"head": '<option><flag contact="disable"/></option>'},
    ],
)
def test_a_body_that_nothing_holds_up_is_refused(stool, cli, changes):
    printed = cli("train", "stage=walk", f"stage.model={stool(**changes)}", expect=2)
    assert "contype" in printed.err
    assert "conaffinity" in printed.err


def test_feet_that_do_not_collide_get_a_warning_unless_they_have_pairs(stool):
    ghostly = 'contype="0" conaffinity="0"'
    assert ["through the floor" in each for each in model_warnings(stool(foot=ghostly))] == [True]
    paired = stool(
        floor=f'<geom name="floor" type="plane" size="0 0 1" {ghostly}/>', height=0.03,
        seat='name="seat"', tail='<contact><pair geom1="floor" geom2="seat"/></contact>',
    )  # fmt: skip
    assert started(paired).robot.standing_height == pytest.approx(0.02, abs=0.001)


@pytest.mark.parametrize(
    ("actuator", "joint", "low", "high"),
    [
        ('position kp="10"', HINGE, [-1.5], [2]),
        ('position kp="3" gear="-2"', HINGE, [-4], [3]),
        ('position kp="10" timeconst=".1"', HINGE, [-1.5], [2]),
        ('position kp="10"', 'axis="0 1 0" damping=".1"', [-1], [1]),
        ('position kp="10" ctrlrange="-.3 .4"', HINGE, [-0.3], [0.4]),
        ('intvelocity kp="10" actrange="-1 1"', HINGE, [-1], [1]),
        ("motor", HINGE, [-1], [1]),
        ('motor forcerange="-3 4"', HINGE, [-3], [4]),
        ('motor gear="2"', f'{HINGE} actuatorfrcrange="-6 6"', [-3], [3]),
        ('pid kp="10" kv=".1" ki="1" velrange="-5 5"', HINGE, [-1.5, -5], [2, 5]),
        ('orientation kp="10"', BALL, [-0.7] * 3, [0.7] * 3),
        ('orientation kp="10" input="quat"', BALL, [-1] * 4, [1] * 4),
    ],
)
def test_actions_span_what_the_file_says_or_implies(stool, actuator, joint, low, high):
    path = stool(actuator, joint)
    assert model_warnings(path) == []
    task = started(path)
    for action, expected in ((-1, low), (1, high)):
        task.step(np.full((1, task.model.nu), action))
        assert task.ctrl[0] == pytest.approx(expected * 3)


@pytest.mark.parametrize(
    "changes",
    [
        {"actuator": 'pid kp="10" kv=".1" ki="1" slewmax="5" input="pos vel ff"'},
        {"actuator": 'orientation kp="10" forcerange="0 4"', "joint": BALL},
        {"head": '<option><flag sleep="enable"/></option>'},
    ],
)
def test_unusual_bodies_train(stool, changes):
    given = f"stage.model={stool(**changes)}", "algorithm.privileged_observations=true"
    trainer = Trainer("stage=walk", *given, *SMALL)
    assert not trainer.iterate().sums.get("blow_ups")
    assert trainer.timesteps == 64


def test_the_whole_keyframe_starts_an_episode(stool):
    key = 'qpos="0 0 .3 1 0 0 0 .3 .3 .3" qvel="1 0 0 0 0 0 0 0 0"'
    servo = 'position kp="10" timeconst=".5"'
    path = stool(servo, tail=f'<keyframe><key {key} act=".3 .3 .3" ctrl=".3 .3 .3"/></keyframe>')
    task = started(path)
    assert task.qvel[0, 0] == pytest.approx(1, abs=0.05)
    task.step(np.zeros((1, 3)))
    assert task.sim.act[0] == pytest.approx([0.3] * 3)
    assert task.qpos[0, 7:] == pytest.approx([0.3] * 3, abs=0.005)
    assert model_warnings(path) == []
    assert "no ctrl" in model_warnings(stool(servo, tail=f"<keyframe><key {key}/></keyframe>"))[0]


@pytest.mark.parametrize(
    ("actuator", "joint", "words"),
    [
        ('motor ctrlrange="-8 8"', HINGE, None),  # As strong for its size as a robot dog.
        ('motor gear="900"', f'{HINGE} actuatorfrcrange="-5 5"', None),
        ('position kp="100" ctrlrange="-6.28 6.28"', HINGE, None),
        ('motor gear="60"', 'type="slide" range="-.1 .1"', None),
        ('motor gear="900"', HINGE, "900 N·m, implausibly much"),
        ('position kp="10" forcerange="-.01 .01"', HINGE, "0.01 N·m, implausibly little"),
    ],
)
def test_the_motor_warning_reads_every_limit(stool, actuator, joint, words):
    found = model_warnings(stool(actuator, joint))
    assert [words in warning for warning in found] == [True] * bool(words)


def test_gains_that_the_time_step_cannot_carry_are_refused(stool):
    stiff = stool('position kp="2000" ctrlrange="-1 1"', head='<option timestep=".01"/>')
    with pytest.raises(BadInputError, match=r"time step of 0.01 s.*kp up to 2000.*At 0.001 s"):
        Trainer("stage=walk", f"stage.model={stiff}")
    with pytest.raises(BadInputError, match=r"time step of 0\.02 s"):
        check_body(walk(stiff, timestep=0.001, training={"timestep": 0.02}))
    assert check_body(walk(stool())) == []
    assert evaluate(lambda seen: np.zeros((1, 3)), walk(stiff), 1).means()["blow_up_rate"] == 1


@pytest.mark.parametrize(
    ("actuator", "timestep", "words"),
    [
        ('position kp="2000" forcerange="-3 3" ctrlrange="-.01 .01"', 0.02, "shakes"),
        ('motor gear="1e5"', 0.002, "Random actions blow"),
    ],
)
def test_lesser_instability_gets_a_warning(stool, actuator, timestep, words):
    found = check_body(walk(stool(actuator), timestep=timestep, training={"engine": "mujoco"}))
    assert [words in warning for warning in found] == [True]


def test_a_urdf_without_joints_is_refused_with_the_cause(tmp_path):
    urdf = tmp_path / "arm.URDF"
    urdf.write_text('<?xml version="1.0"?><!-- mine --><robot name="r"><link name="a"/></robot>')
    with pytest.raises(BadInputError, match=r"no actuators|mass"):
        model_warnings(str(urdf))
