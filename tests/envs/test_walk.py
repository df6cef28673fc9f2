from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers import streams

from trex_rl.envs.robots.model_file import model_warnings, pack_model, unpacked_model
from trex_rl.envs.stage import Stage
from trex_rl.errors import BadInputError

FLOOR = '<geom type="plane" size="5 5 1"/>'
BODY = """<mujoco>{head}<worldbody>{floor}
<body name="trunk" pos="0 0 {height}">{root}<geom {shape} mass="5"/>
  <body pos="0 0 -0.1"><joint name="hip" axis="0 1 0"/><geom size="0.05" pos="0 0 -0.3"/></body>
  <body pos="{other} 0 -0.1"><joint axis="0 1 0"/><geom size="0.05" pos="0 0 -0.3"/></body>
</body></worldbody><actuator>{motor}</actuator></mujoco>"""
TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def write_body(folder, **changes):
    parts = {
        "head": "", "floor": FLOOR, "height": 0.45, "root": "<freejoint/>", "other": 0.2,
        "shape": 'size="0.1"', "motor": '<motor joint="hip" gear="5" ctrlrange="-1 1"/>',
    }  # fmt: skip
    file = folder / "my body é.xml"
    file.write_text(BODY.format(**parts | changes))
    return str(file)


def walk(path):
    task = Stage.bundled("walk", model=path).make(streams(2))
    task.reset(np.arange(2))
    return task


def test_the_default_body_is_sound_and_has_17_motors():
    assert model_warnings(None) == []
    assert walk(None).action_space.shape == (17,)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, None),
        ({"floor": ""}, None),
        ({"height": 0.25}, "0.20 m inside the floor"),
        ({"other": 0.02}, "overlaps itself"),
        (
            {"motor": '<motor joint="hip" gear="50" ctrlrange="-90 45"/>'},
            "4,500 N·m, implausibly much",
        ),
        ({"motor": '<motor joint="hip" gear="0.01"/>'}, "implausibly little"),
        ({"motor": '<motor joint="hip" gear="5" ctrlrange="-1 0"/>'}, "one way only: hip"),
    ],
)
def test_each_mistake_gets_its_own_warning(tmp_path, changes, words):
    warnings = model_warnings(write_body(tmp_path, **changes))
    assert [words in warning for warning in warnings] == [True] * bool(words)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"root": ""}, "no free root"),
        ({"motor": ""}, "no actuators"),
        ({"root": "<freejoint>"}, "(?i)line"),
        ({"root": "<frejoint/>"}, "line 2"),
    ],
)
def test_a_body_that_cannot_be_trained_is_refused(tmp_path, changes, words):
    with pytest.raises(BadInputError, match=words):
        model_warnings(write_body(tmp_path, **changes))


@pytest.mark.parametrize("height", [0.25, 0.45, 2])
def test_starts_on_or_above_the_floor_and_falls_by_its_standing_height(tmp_path, height):
    task = walk(write_body(tmp_path, height=height))
    assert task.position[0, 2] == pytest.approx(max(height, 0.45))
    task.position[:, 2] = 0.45, 0.2
    task.sense()
    assert task.fallen.tolist() == [False, True]


@pytest.mark.parametrize(
    ("span", "controls"),
    [("-2 1", [-2, 0, 1]), ("-2 0", [-2, 0, 0]), ("0 2", [0, 0, 2]), ("1 3", [1, 2, 3])],
)
def test_a_zero_action_leaves_a_motor_at_rest_if_its_range_allows(tmp_path, span, controls):
    task = walk(write_body(tmp_path, motor=f'<motor joint="hip" ctrlrange="{span}"/>'))
    for action, control in zip((-1, 0, 1), controls, strict=True):
        task.step(np.full((2, 1), action))
        assert task.ctrl[0] == control


def test_a_file_saved_on_windows_is_the_same_model(tmp_path):
    path = Path(write_body(tmp_path))
    clean = pack_model(str(path))[0]
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert pack_model(str(path))[0] == clean


@pytest.mark.parametrize("ending", [".XML", ".mjcf", ".xml.txt", ""])
def test_any_ending_is_the_same_model_with_the_same_includes(tmp_path, ending):
    (tmp_path / "more.xml").write_text('<mujoco><option timestep=".004"/></mujoco>')
    path = Path(write_body(tmp_path, head='<include file="more.xml"/>'))
    clean = pack_model(str(path))[0]
    renamed = str(path.rename(tmp_path / f"renamed{ending}"))
    assert pack_model(renamed)[0] == clean
    assert walk(renamed).model.opt.timestep == 0.004


def test_includes_and_meshes_resolve_beside_the_file_and_travel_with_it(tmp_path):
    (tmp_path / "parts").mkdir()
    mesh = tmp_path / "parts" / "trunk.obj"
    mesh.write_text(TETRAHEDRON)
    (tmp_path / "assets.xml").write_text(
        '<mujoco><compiler meshdir="parts"/><asset><mesh file="trunk.obj"/></asset></mujoco>'
    )
    path = write_body(
        tmp_path, head='<include file="assets.xml"/>', shape='type="mesh" mesh="trunk"'
    )
    original, (digest, archive) = walk(path), pack_model(path)
    mesh.write_text(TETRAHEDRON.replace(".1", ".2"))
    assert pack_model(path)[0] != digest
    mesh.unlink()
    with unpacked_model(archive) as elsewhere:
        travelled = walk(elsewhere)
    assert travelled.spec.compile().nmesh == 1  # As a video, the viewer and rendering do.
    for task in (original, travelled):
        task.step(np.ones((2, 1)))
    np.testing.assert_allclose(original.observe(), travelled.observe(), atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "planar"),
    [
        ({}, True),
        ({"other": "0.2 0.1 0 --"}, False),
        ({"shape": 'type="box" size=".1 .1 .1"'}, False),
    ],
)
def test_only_a_body_that_is_built_in_one_plane_is_held_in_it(tmp_path, changes, planar):
    file = Path(write_body(tmp_path, **changes))
    file.write_text(file.read_text().replace(" -- 0 -0.1", ""))
    task = walk(str(file))
    task.qvel[:, 3] = 3
    for _ in range(40):
        task.step(np.ones((2, 1)))
    assert any("one plane" in doubt for doubt in task.doubts) == planar
    assert (np.abs(task.rotation[:, 1, 1] - 1).max() < 1e-6) == planar
    assert np.abs(task.rotation[:, 0, 0] - 1).min() > 1e-3  # It still pitches.


def test_an_even_gait_is_paid_better_than_a_limp_a_hop_or_a_shuffle():
    def paid(right, left):
        task, total = walk(None), 0
        for step in range(420):
            down = np.array([[lands <= step % 42 < lifts for lands, lifts in (right, left)]] * 2)
            task.feet.update = partial(setattr, task.feet, "down", down ^ [False, True])
            task.sense()
            total += sum(task.weights[name] * task.term(name)[0] for name in ("swing", "limp"))
        return total

    # The left foot's span is that of its swing.
    even = paid((0, 24), (3, 21))
    others = [paid((0, 16), (3, 12)), paid((0, 24), (24, 42)), paid((0, 42), (0, 0))]
    assert even > 100 + max(others)
