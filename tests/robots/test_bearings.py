"""The findings follow from the body, whatever frames and order its file has."""

import zipfile
from dataclasses import replace
from io import BytesIO

import mujoco
import numpy as np
import pytest
from creatures import creature
from scipy.spatial.transform import Rotation
from urdfs import X, Z, biped, dog, insect, load, reexported, urdf, with_root

from trex_rl.envs.robots.model_file import model_warnings, pack_model, unpacked_model
from trex_rl.envs.robots.servo_robot import RobotSettings, ServoRobot
from trex_rl.errors import BadInputError

BODIES = {
    "dog": dog(knee=(-2.5, 0.05)),
    "wide dog": dog(length=0.2, width=0.3, knee=(-2.5, 0.05)),
    "either knee": dog(),
    "insect": insect(),
    "lizard": insect(2),
    "biped": biped(),
}


def findings(robot, signs=None):
    """By name, and in the world where it stands."""
    body, data = robot.anatomy, mujoco.MjData(robot.model)
    data.qpos[:] = robot.pose
    mujoco.mj_kinematics(robot.model, data)
    found = {"height": body.height, "mass": body.mass, "hertz": body.gait.hertz[0]}
    found["front"] = data.site("front").xpos
    root = data.body(robot.root_body)
    found["trunk"] = root.xpos + root.xmat.reshape(3, 3) @ robot.trunk_offset
    upright = np.eye(3) if robot.upright is None else robot.upright
    found["axes"] = root.xmat.reshape(3, 3) @ upright.T
    for site, leg, phase in zip(robot.feet, body.legs, body.gait.offsets, strict=True):
        found["foot", body.model.body(leg.foot).name] = [*data.site(site).xpos, phase]
    sign = np.array([(signs or {}).get(name, 1) for name in body.names])
    twins, flips = body.mirror[0]
    for index, (name, twin) in enumerate(zip(body.names, twins, strict=True)):
        angles = sign[index] * np.array([body.angles, body.neutral])[:, index]
        found[name] = [*angles, body.kp[index], body.kd[index], body.action_range[index]]
        found[name, body.names[twin]] = flips[index] * sign[index] * sign[twin]
    return found


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for key, value in expected.items():
        np.testing.assert_allclose(found[key], value, atol=2e-3, err_msg=str(key))


@pytest.mark.parametrize("kind", BODIES)
def test_frames_order_and_signs_of_axes_change_no_finding(tmp_path, kind):
    tidy = load(tmp_path, urdf(BODIES[kind]))
    assert (tidy.upright, tidy.trunk_offset.any(), tidy.doubts) == (None, False, [])
    for seed in range(4):
        parts, signs = reexported(BODIES[kind], np.random.default_rng(seed))
        robot = load(tmp_path, urdf(parts))
        ahead = next(part for part in parts if not part.parent).turn.inv().apply(X)
        if robot.upright[0] @ ahead < 0:  # Its ends are alike, and it has said which it chose.
            assert kind in ("either knee", "insect", "lizard")
            assert "stage.ahead=" in robot.doubts[-1]
            robot = load(tmp_path, urdf(parts), ahead=tuple(ahead.round(2)))
        assert_same(findings(robot, signs), findings(tidy))
        assert model_warnings(str(tmp_path / "body.xml")) == []


@pytest.mark.parametrize("at", [(0, 0, -0.3), (0, 0, -0.02), (0, 0, 0.02), (0.15, 0.05, 0.03)])
def test_a_root_on_the_ground_or_in_a_corner_changes_nothing(tmp_path, at):
    tidy, moved = load(tmp_path, urdf(dog())), load(tmp_path, urdf(with_root(dog(), at)))
    assert moved.doubts == []
    assert_same(findings(moved), findings(tidy))


@pytest.mark.parametrize("legs", [2, 4, 6])
def test_an_mjcf_may_hang_from_a_massless_frame(tmp_path, legs):
    text = creature(legs)
    hung = text.replace("<freejoint/>", '<freejoint/><body pos=".1 .2 .5" euler="80 20 50">')
    hung = hung.replace("</worldbody>", "</body></worldbody>")
    tidy = load(tmp_path, text, payload=2)
    ahead = Rotation.from_euler("XYZ", [80, 20, 50], degrees=True).apply(X)
    robot = load(tmp_path, hung, payload=2, ahead=tuple(ahead))
    assert_same(findings(robot), findings(tidy))
    assert robot.model.body_mass[robot.trunk_body] == pytest.approx(12)


@pytest.mark.parametrize(
    ("degrees", "ahead", "up", "said"),
    [((0, 0, -90), "y", "z", "stage.ahead=-y"), ((90, 0, 0), "x", "y", "up is along y")],
)
def test_inspect_says_which_way_it_faces(cli, tmp_path, degrees, ahead, up, said):
    turn = Rotation.from_euler("xyz", degrees, degrees=True)
    (tmp_path / "dog.urdf").write_text(urdf(with_root(dog(), turn=turn)))
    findings, doubts = cli("inspect", "dog.urdf").out.split("Doubtful:")
    assert f"ahead={ahead} with up={up}" in findings
    assert said in doubts


def test_the_keys_turn_it(tmp_path):
    turned = load(tmp_path, urdf(dog()), ahead="-x", up="z")
    assert turned.doubts == []
    assert turned.anatomy.model.body(turned.anatomy.legs[0].foot).name == "hind_left_shin"
    with pytest.raises(BadInputError, match="not level"):
        load(tmp_path, urdf(dog()), ahead="z")
    with pytest.raises(BadInputError, match="no way to stand"):
        load(tmp_path, urdf(dog()), up="-z")


def test_a_biped_faces_where_its_toes_point(tmp_path):
    robot = load(tmp_path, urdf(with_root(biped(), turn=Rotation.from_rotvec(np.pi * Z))))
    np.testing.assert_allclose(robot.upright[0], -X, atol=1e-9)
    assert not robot.anatomy.bearings.ahead_is_chosen


def test_a_lopsided_body_is_not_turned_to_its_other_symmetry(tmp_path):
    robot = load(tmp_path, creature(4, longer_left=0.12))
    assert (robot.upright, robot.anatomy.mirror) == (None, None)


def test_a_stored_trial_keeps_the_frame_that_it_was_trained_in(tmp_path):
    raised = [replace(part, at=part.at + 0.03 * Z) if not part.parent else part for part in dog()]
    fresh = load(tmp_path, urdf(raised), pose="file")
    new, old = pack_model(str(tmp_path / "body.xml"))[1], BytesIO()
    with zipfile.ZipFile(BytesIO(new)) as source, zipfile.ZipFile(old, "w") as format_1:
        for name in source.namelist():
            format_1.writestr(name, source.read(name))
    for archive, height in ((new, 0.3), (old.getvalue(), 0.33)):
        with unpacked_model(archive) as path:
            stored = ServoRobot(RobotSettings(model=path, pose="file"))
        assert stored.standing_height == pytest.approx(height)
    assert fresh.trunk_offset[2] == pytest.approx(-0.03)
