"""The smoke sweep, run for real once, and every command on its output."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml
from helpers import frames, lines, need_gl, rows, run, states

from trex_rl.evaluation.metrics import EIGHT
from trex_rl.evaluation.onnx_policy import OnnxPolicy


def test_all_18_trials_leave_their_files(smoke):
    output, _ = smoke
    table = rows(output)
    assert list(table[0])[:19] == [
        "trial", "algorithm", "stage", "seed", "status", "timesteps", "seconds", "parent", "path",
        "episode_return", "episode_length", *EIGHT,
    ]  # fmt: skip
    assert len({(row["algorithm"], row["stage"], row["seed"]) for row in table}) == 18
    for row in table:
        folder = output / row["path"]
        assert (row["status"], row["timesteps"]) == ("done", "2048")
        assert (row["parent"] in [other["trial"] for other in table]) == (row["stage"] != "balance")
        config = yaml.safe_load((folder / "config.yaml").read_text())
        assert config["algorithm"]["name"] == row["algorithm"]
        assert lines(folder)[-1]["timesteps"] == 2048
        paid = {f"reward/{term}" for term, weight in config["stage"]["reward"].items() if weight}
        assert paid <= set(lines(folder)[-1])
        assert "learner/value_loss" in lines(folder)[-1]
        assert json.loads((folder / "eval.json").read_text())["episode_return"] == float(
            row["episode_return"]
        )
        actions = OnnxPolicy((folder / "policy.onnx").read_bytes())(np.zeros((3, 83), np.float32))
        assert actions.shape == (3, 21)
        assert (row["success_rate"] == "") == (row["stage"] != "hunting")


def test_every_trial_has_a_video_of_a_moving_green_body(smoke):
    need_gl()
    for row in rows(smoke[0]):
        video = frames(smoke[0] / row["path"] / "video.mp4").astype(int)
        assert video.shape == (5, 112, 160, 3)
        assert (
            (video[..., 1] > video[..., 0] + 12) & (video[..., 1] > video[..., 2] + 12)
        ).mean() > 0.01
        assert np.abs(video[0] - video[-1]).max() > 20


def test_every_trial_has_an_offline_wandb_run_with_its_curves(smoke):
    output, _ = smoke
    assert len(list(output.glob("wandb/offline-run-*"))) == 18 + 1
    folder, state = next(iter(states(output).items()))
    (log,) = output.glob(f"wandb/offline-run-*-{state['run_id']}/*.wandb")
    for name in (
        folder.name,
        "reward/alive",
        "learner/value_loss",
        "eval/mean_pelvis_height",
        "policy.onnx",
    ):
        assert name.encode() in log.read_bytes()


def test_piped_output_is_plain_lines_and_ends_with_the_results(smoke):
    output, printed = smoke
    assert "\x1b" not in printed.stdout
    assert "pid=" not in printed.stdout + printed.stderr
    assert sum(line.startswith("done ") for line in printed.stdout.splitlines()) == 18
    assert f"Report: {output}/report.html" in printed.stdout
    assert json.loads((output / "command.json").read_text()) == ["trex-rl", "sweep", "sweep=smoke"]
    assert "Started a local Ray instance" in (output / "logs" / "ray.log").read_text()


def test_eval_repeats_a_trials_own_evaluation(smoke, cli):
    folder = smoke[0] / rows(smoke[0])[-1]["path"]
    stored = json.loads((folder / "eval.json").read_text())
    assert json.loads(cli("eval", folder, "--json").out) == stored
    assert json.loads(cli("eval", folder, "--json", "seed=9").out) != stored
    table = cli("eval", folder / "policy.onnx", "stage=hunting", "--episodes", 2).out
    assert all(name in table for name in (*EIGHT, "std", "Gate missed"))
    assert "83" in cli("eval", folder, "stage=walk", expect=2).err


def test_status_and_dry_run_see_finished_work(smoke, cli):
    assert "18 done (ended)" in cli("status", smoke[0]).out
    planned = cli(
        "sweep", "sweep=smoke", "seed=range(3)", f"output={smoke[0]}", "--dry-run", "--no-estimate"
    ).out
    assert (planned.count("  done "), planned.count("  train ")) == (18, 9)
    assert "Trials: 9 to run, 18 kept\nSteps:  18,432\n" in planned


@pytest.mark.system
def test_a_moved_folder_does_only_what_is_missing_and_force_retrains(smoke, tmp_path):
    output = shutil.copytree(smoke[0], tmp_path / "moved")
    command = [
        "sweep",
        "sweep=smoke",
        f"output={output}",
        "wandb.mode=disabled",
        "video.enabled=false",
    ]
    before = states(output)
    first = next(iter(before))
    (first / "state.json").write_text(json.dumps({**before[first], "code": "other"}))
    before = states(output)
    assert "trained 1 of the trials in" in run(*command).stderr
    assert states(output) == before

    policy = (first / "policy.onnx").read_bytes()
    run(*command, "algorithm=ppo", "stage=balance", "seed=0,2", "force=true")
    after = states(output)
    assert [folder for folder in before if after[folder] != before[folder]] == [first]
    assert len(rows(output)) == 19
    seen = np.ones((1, 83), np.float32)
    assert (
        OnnxPolicy(policy)(seen) == OnnxPolicy((first / "policy.onnx").read_bytes())(seen)
    ).all()


def test_a_report_of_two_outputs_counts_a_shared_trial_once(smoke, cli, tmp_path):
    copy = shutil.copytree(smoke[0], tmp_path / "copy")
    cli("report", smoke[0], copy)
    assert "18 trials</a>: 18 done" in (tmp_path / "report.html").read_text()


def test_help_and_cfg_are_as_in_hydra(cli):
    shown = subprocess.run(
        [sys.executable, "-m", "trex_rl", "sweep", "--help"],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert "algorithm: ppo, sac, td3" in shown
    assert "checkpoint_every: 60" in shown
    config = yaml.safe_load(cli("train", "algorithm=td3", "algorithm.lr=0.5", "--cfg", "job").out)
    assert (config["algorithm"]["name"], config["algorithm"]["lr"]) == ("td3", 0.5)


@pytest.mark.parametrize("command", ["sync", "dashboard"])
def test_wandb_commands_need_a_key_and_never_prompt(smoke, cli, command):
    assert "wandb login" in cli(command, smoke[0], expect=2).err
