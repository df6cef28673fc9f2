"""Any one file of a sweep may be cut short, garbled or lost."""

import shutil

import numpy as np
import pytest
from helpers import lines
from in_process import Ran

from trex_rl.experiment.execution import trial_run
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store
from trex_rl.report.publish import publish

SWEEP = ["stage=balance,locomotion", "locomotion.episode_steps=20", "balance.push_interval=0.1"]
REBUILT = ("config.yaml", "episodes.json", "eval.json", "metrics.jsonl", "policy.onnx")


def truncate(file, random):
    file.write_bytes(file.read_bytes()[: random.integers(file.stat().st_size - 1)])


def empty(file, random):
    file.write_bytes(b"")


def garble(file, random):
    content = bytearray(file.read_bytes())
    start = random.integers(len(content) - 16)
    content[start : start + 16] = random.bytes(16)
    file.write_bytes(content)


def reshape(file, random):
    file.write_text(str(random.choice(["[]", "null", '{"timesteps": "x", "spreads": 1}'])))


def delete(file, random):
    file.unlink()


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    output = tmp_path_factory.mktemp("whole")
    Ran(output, *SWEEP)
    publish(Store(output), ["trex-rl", "sweep"])
    return output


def contents(output):
    files = (file for name in REBUILT for file in output.glob(f"trials/*/{name}"))
    return {file.relative_to(output): file.read_bytes() for file in files}


@pytest.mark.parametrize(
    ("seed", "harm"), list(enumerate([truncate, empty, garble, reshape, delete]))
)
@pytest.mark.system
def test_one_damaged_file_is_named_and_rebuilt_without_training(cli, whole, tmp_path, seed, harm):
    random = np.random.default_rng(seed)
    files = sorted(file.relative_to(whole) for file in whole.rglob("*") if file.is_file())
    first, second = sorted({file.parts[1] for file in files if file.parts[0] == "trials"})
    for index, file in enumerate(f for f in files if (first, second)[seed % 2] not in f.parts):
        output = shutil.copytree(whole, tmp_path / str(index))
        harm(output / file, random)
        printed = cli("status", output)
        results = load_results(Store(output), verify=True)
        assert sum(result.status == "done" for result in results) >= 1
        reported = cli("report", output)
        if file.name in (*REBUILT, "state.json", "sweep.json"):
            for text in (printed.err, reported.err, (output / "report.html").read_text()):
                assert f"{file} is " in text, (file, printed)
        assert Ran(output, *SWEEP).steps == 0, file
        assert contents(output) == contents(whole), file
        assert not any(result.damage for result in load_results(Store(output), verify=True))


def test_a_garbled_line_does_not_stop_a_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(trial_run, "SLICE_SECONDS", 0.02)
    arguments = ["checkpoint_every=1e-9", "timesteps=512"]
    folder = Ran(tmp_path, *arguments, stop=lambda state: state.timesteps > 128).results[0].folder
    curve = lines(folder.local)
    folder.write("metrics.jsonl", b'{"timesteps": \xff}\n' + folder.read("metrics.jsonl")[40:])
    assert Ran(tmp_path, *arguments).results[0].status == "done"
    assert lines(folder.local)[: len(curve) - 1] == curve[:-1]


@pytest.mark.parametrize("harm", [garble, delete])
@pytest.mark.system
def test_a_lost_checkpoint_is_trained_again_only_for_a_child(whole, tmp_path, harm):
    output = shutil.copytree(whole, tmp_path / "sweep")
    (checkpoint,) = output.glob("trials/*balance*/checkpoint-*")
    harm(checkpoint, np.random.default_rng(0))
    more = Ran(output, *SWEEP, "evaluation.episodes=3")
    assert (more.steps, [result.state.episodes for result in more.results]) == (0, [3, 3])
    ran = Ran(output, *SWEEP, "locomotion.algorithm.lr=0.01")
    assert (ran.steps, [result.status for result in ran.results]) == (512, ["done", "done"])
    assert checkpoint.parent.name in ran.schedule.damage[0]


@pytest.mark.system
def test_a_joystick_trial_has_a_deploy_folder_that_is_made_again_if_lost(tmp_path):
    arguments = ["stage=joystick", "~stage.tests", "stage.simplified=true"]
    folder = Ran(tmp_path, *arguments).results[0].folder
    deployed = {name: folder.read(f"deploy/{name}") for name in folder.names("deploy")}
    assert set(deployed) == {"drive.py", "examples.json", "policy.json", "policy.onnx", "robot.mjz"}
    folder.remove("deploy")
    assert Ran(tmp_path, *arguments).steps == 0
    assert deployed == {name: folder.read(f"deploy/{name}") for name in deployed}
