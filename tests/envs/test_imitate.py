import json
import shutil

import mujoco
import numpy as np
import pytest
from creatures import creature
from helpers import SMALL, plan, streams
from in_process import Ran

from trex_rl import BadInputError, Trainer
from trex_rl.envs.clips import read_clip
from trex_rl.envs.geometry import directions, turned
from trex_rl.envs.stage import Stage
from trex_rl.evaluation.episodes import evaluate
from trex_rl.report.plots import failure_times

FPS = 60


@pytest.fixture(scope="module")
def body(tmp_path_factory):
    """Its file, and a second of it standing and bobbing."""
    (model := tmp_path_factory.mktemp("body") / "robot.xml").write_text(creature(4))
    robot = Stage.bundled("joystick", model=str(model)).make(streams(1)).robot
    qpos = np.tile(robot.pose, (FPS + 1, 1))
    qpos[:, 7:] *= 1 + 0.1 * np.sin(np.linspace(0, 2 * np.pi, len(qpos)))[:, None]
    return str(model), qpos


def as_csv(qpos):
    rows = np.column_stack([qpos[:, :3], qpos[:, [4, 5, 6, 3]], qpos[:, 7:]])
    return "".join(",".join(map(repr, row)) + "\n" for row in rows.tolist())


def stage_for(body, folder, content=None, **changes):
    (clip := folder / "clip.csv").write_bytes((content or as_csv(body[1])).encode())
    return Stage.bundled("imitate", model=body[0], clip=str(clip), **changes)


def idle(seen):
    return np.zeros((len(seen), 12))


def test_a_clip_is_the_same_however_it_was_saved(body, tmp_path):
    clean = as_csv(body[1])
    names, numbers = (",".join(f"{lead}{n}" for n in range(19)) + "\n" for lead in ("c", ""))
    forms = [
        clean, "\ufeff" + clean, clean.replace("\n", "\r\n\r\n"), names + clean, numbers + clean,
        clean.replace(",", ", ") + ",,,\n", clean.replace("\n", ",\n"),
    ]  # fmt: skip
    digests = {stage_for(body, tmp_path, form).packed()[0] for form in forms}
    np.save(tmp_path / "a.npy", body[1])
    np.savez(tmp_path / "b.npz", qpos=np.asfortranarray(body[1]), other=0)
    for name in ("a.npy", "b.npz"):
        digests.add(Stage.bundled("imitate", model=body[0], clip=str(tmp_path / name)).packed()[0])
    assert len(digests) == 1


def changed(row, column, value):
    def change(qpos):
        qpos[row, column] = value
        return as_csv(qpos)

    return change


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda qpos: as_csv(qpos[:, :-1]), "row 1: it has 18 columns, and this robot needs 19"),
        (lambda qpos: as_csv(qpos) + "1,2\n", "row 62: it has 2 columns"),
        (changed(8, 9, np.nan), "row 9: it holds nan"),
        (lambda qpos: "\n" + changed(8, 9, np.inf)(qpos), "row 10: it holds inf"),
        (changed(4, 3, 2), "row 5: the quaternion of the root has a length of 2"),
        (changed(30, 10, 5), "row 31: j.* is at 5, past its range of .* radians.$"),
        (lambda qpos: as_csv(np.hstack([qpos[:, :7], np.degrees(qpos[:, 7:])])), "in degrees"),
        (changed(slice(30, None), 2, 0.1), "row 31: the robot is 0.* m under the floor"),
        (changed(slice(None), 2, 32), "no nearer to the floor than 31"),
        (lambda qpos: as_csv(qpos).replace(",", ";").replace(".", ","), "row 1: .* semicolons"),
        (lambda qpos: as_csv(qpos) + "end," * 18 + "end", "row 62: .* 'end'"),
        (lambda qpos: as_csv(qpos[:1]), "two or more rows"),
        (lambda qpos: "\n", "two or more rows"),
    ],
)
def test_a_bad_clip_is_refused_with_its_row_and_the_cause(body, tmp_path, spoil, cause):
    with pytest.raises(BadInputError, match=cause):
        stage_for(body, tmp_path, spoil(body[1].copy())).env_spec()


def test_a_header_with_the_joints_in_another_order_is_refused(body, tmp_path):
    model = mujoco.MjModel.from_xml_path(body[0])
    names = [*"xyzabcd", *(model.joint(joint).name for joint in range(12, 0, -1))]
    with pytest.raises(BadInputError, match="another order"):
        stage_for(body, tmp_path, ",".join(names) + "\n" + as_csv(body[1])).env_spec()


def test_other_files_and_rates_are_refused(body, tmp_path):
    np.savez(tmp_path / "rated.npz", qpos=body[1], fps=50)
    np.save(tmp_path / "code.npy", np.array([{}]))
    (tmp_path / "cut.npz").write_bytes((tmp_path / "rated.npz").read_bytes()[:200])
    for name in ("code.npy", "cut.npz", "missing.csv"):
        with pytest.raises(BadInputError, match="Cannot read the clip"):
            read_clip(str(tmp_path / name))
    with pytest.raises(BadInputError, match="has 50 fps"):
        Stage.bundled(
            "imitate", model=body[0], clip=f"{tmp_path}/rated.npz", clip_fps=60
        ).env_spec()
    with pytest.raises(BadInputError, match="The limit is 600 s"):
        stage_for(body, tmp_path, clip_fps=0.05).env_spec()


def test_the_scores_do_not_depend_on_the_clips_place_heading_or_signs(body, tmp_path):
    random, moved = np.random.default_rng(0), body[1].copy()
    moved[:, :2] += (40, -7)
    moved[:, 3:7] = turned(moved[:, 3:7], directions(np.full(len(moved), 1.2)))
    moved[:, 3:7] *= random.choice([-1, 1], (len(moved), 1))
    plain, other = (
        evaluate(idle, stage_for(body, tmp_path, as_csv(qpos)), 3).means()
        for qpos in (body[1], moved)
    )
    assert (plain["episode_length"], plain["falls"]) == (50, 0)
    assert plain["body_error"] < 0.03
    for name in ("imitation", "body_error", "joint_error"):
        assert other[name] == pytest.approx(plain[name], rel=0.02)


def test_it_fails_where_the_clip_cannot_be_followed_and_training_goes_back_there(body, tmp_path):
    leap = np.tile(body[1][0], (4 * FPS, 1))
    leap[3 * FPS :, 2] += 0.5
    stage = stage_for(body, tmp_path, as_csv(leap))
    found = evaluate(idle, stage, 3)
    seconds = [ending.seconds for ending in found.endings]
    assert seconds == pytest.approx([3] * 6, abs=0.03)
    assert found.means()["falls"] == 1
    assert found.means()["imitation"] < 0.75
    (bars,) = failure_times(seconds, 4)["data"]
    assert bars["x"][np.argmax(bars["y"])] == pytest.approx(3, abs=0.1)
    env = stage_for(body, tmp_path, as_csv(leap), retries=1).make(streams(4))
    env.reset(np.arange(4))
    while not env.step(np.zeros((4, 12))).terminated.all():
        pass
    env.reset(np.arange(4))
    assert ((env.frames >= 50) & (env.frames <= 125)).all()


@pytest.mark.system
def test_the_clip_counts_in_the_id_and_travels_with_the_trial(body, tmp_path, cli):
    stage = stage_for(body, tmp_path)
    given = ["algorithm=ppo", "stage=imitate", "seed=0", f"stage.model={body[0]}"]
    shutil.copy(stage.clip_file, copy := tmp_path / "copy.csv")
    (other := tmp_path / "other.csv").write_text(as_csv(body[1][:-5]))
    first, second, third = (
        plan(*given, f"stage.clip={clip}")[0].record for clip in (stage.clip_file, copy, other)
    )
    assert first.id == second.id != third.id
    (result,) = Ran(tmp_path / "out", *given, f"stage.clip={copy}").results
    copy.unlink()
    again = json.loads(cli("eval", result.folder.location, "--json").out)
    assert again["body_error"] == result.metrics["body_error"]
    cli("eval", result.folder.location, "--trace", tmp_path / "steps.csv")
    assert "error/links" in (tmp_path / "steps.csv").read_text()


@pytest.mark.parametrize("algorithm", ["sac", "td3"])
@pytest.mark.parametrize("stage", ["getup", "imitate"])
def test_the_off_policy_algorithms_train_it(body, tmp_path, algorithm, stage):
    clip = [f"stage.clip={stage_for(body, tmp_path).clip_file}"] * (stage == "imitate")
    given = [f"algorithm={algorithm}", f"stage={stage}", f"stage.model={body[0]}", *clip]
    rows = []
    Trainer(*given, *SMALL, "algorithm.learning_starts=64").learn(512, rows.append)
    assert rows[-1]["learner/updates"] > 0


def test_a_recording_is_a_clip_even_with_ball_joints(tmp_path, cli):
    clip = tmp_path / "run.npz"
    cli("eval", "pretrained", "stage=locomotion", "stage.episode_steps=100", "--record", clip)
    env = Stage.bundled("imitate", model="trex", clip=str(clip)).make(streams(1))
    assert env.max_steps == 50
    assert env.reference.velocity[-1, 0] > 1
    env.reset(np.arange(1))
    assert 1 < np.linalg.norm(env.overlay().ghost[:3] - env.qpos[0, :3]) < 3
