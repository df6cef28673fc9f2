"""`trex_rl.sweep`, `load` and `Trainer`."""

import json
import runpy
import subprocess
import sys

import numpy as np
import pandas
import pytest
import torch
import toys
from helpers import ROOT, SMALL, TOY, lines
from PIL import Image

import trex_rl

QUICK_SAC = ["algorithm=sac", *SMALL, "algorithm.learning_starts=64", "algorithm.min_updates=0"]


def test_loading_a_sweep_gives_its_table_curves_and_policies(smoke):
    result = trex_rl.load(smoke[0])
    written = pandas.read_csv(smoke[0] / "results.csv")
    assert list(result.table) == list(written)
    numbers = written.select_dtypes("number").columns
    pandas.testing.assert_frame_equal(result.table[numbers], written[numbers])
    curves, best = result.curves(), result.best("locomotion")
    assert list(curves)[:5] == ["trial", "algorithm", "stage", "seed", "timesteps"]
    own = curves[curves.trial == best.id]
    assert list(own["reward/alive"]) == [
        line["reward/alive"] for line in lines(smoke[0] / "trials" / best.id)
    ]
    runners = result.table[result.table.stage == "locomotion"]
    assert best.algorithm == runners.groupby("algorithm").distance_covered.mean().idxmax()
    assert (
        best.id
        == runners[runners.algorithm == best.algorithm].set_index("trial").distance_covered.idxmax()
    )
    seen = np.random.default_rng(0).normal(size=(3, 83))
    np.testing.assert_allclose(best.policy(seen[1]), best.policy(seen)[1], atol=1e-6)
    with pytest.raises(trex_rl.BadInputError, match="Did you mean 'balance'"):
        result.best("balanse")


@pytest.mark.system
def test_loading_needs_neither_ray_nor_torch(smoke):
    code = (
        f"import sys, trex_rl; trex_rl.load({str(smoke[0])!r}).best().policy([0] * 83)\n"
        "assert not {'ray', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_trainer_loads_a_sweeps_trial(smoke):
    best = trex_rl.load(smoke[0]).best("balance")
    assert trex_rl.Trainer.load(best.folder).evaluate() == best.metrics


@pytest.mark.system
def test_the_example_script_trains_and_plots_and_a_second_sweep_follows(
    tmp_path, monkeypatch, capsys
):
    short = [*QUICK_SAC, "timesteps=256", "stage.max_episode_steps=10", "video.enabled=false"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", ["script", *short, "wandb.mode=disabled"])
    bystander = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    script = runpy.run_path(str(ROOT / "examples/train_and_plot.py"))
    assert bystander.poll() is None
    bystander.communicate(b"\n")
    assert list(script["result"].table["algorithm.lr"]) == [3e-4, 3e-3]
    assert len(Image.open(tmp_path / "runs/pendulum/curves.png").getcolors(10**6)) > 100
    assert capsys.readouterr().out.count("done    sac-gym") == 2

    again = trex_rl.sweep(
        *script["pendulum"], "algorithm.lr=3e-4", *sys.argv[1:], output=tmp_path / "runs/pendulum"
    )
    pandas.testing.assert_frame_equal(again.table, script["result"].table)


def test_bad_input_raises(tmp_path):
    with pytest.raises(trex_rl.BadInputError, match=r"^Unknown algorithm 'dqn'"):
        trex_rl.sweep("algorithm=dqn", output=tmp_path)
    with pytest.raises(trex_rl.BadInputError, match="not a sweep's output"):
        trex_rl.load(tmp_path)
    for overrides, words in {
        "seed=0,1": "one value",
        "resources.env_runners=1": "needs Ray",
    }.items():
        with pytest.raises(trex_rl.BadInputError, match=words):
            trex_rl.Trainer(overrides)
    with pytest.raises(trex_rl.BadInputError, match="function"):
        trex_rl.Trainer(env=toys.Reach())
    with pytest.raises(trex_rl.BadInputError, match="takes 1 observations"):
        trex_rl.Trainer(*TOY).predict([1, 2])


def test_learning_in_parts_beside_other_work_is_learning_at_once():
    whole = trex_rl.Trainer(*QUICK_SAC, *TOY, "timesteps=512").learn()
    parts, other = (trex_rl.Trainer(*QUICK_SAC, *TOY, "timesteps=512") for _ in range(2))
    logged, users_state = [], torch.get_rng_state()
    parts.learn(100, callback=logged.append)
    other.learn(callback=lambda metrics: metrics["timesteps"] < 192)
    parts.learn()
    assert [row["timesteps"] for row in logged] == [64, 128]
    assert (other.timesteps, parts.timesteps) == (192, 512)
    assert parts.export() == whole.export() != other.export()
    assert torch.equal(users_state, torch.get_rng_state())
    with pytest.warns(UserWarning, match="past the budget"):
        assert parts.learn(128).timesteps == 640


def test_a_saved_trainer_goes_on_with_its_replay_and_serves_the_commands(tmp_path, cli):
    trainer = trex_rl.Trainer(*QUICK_SAC, *TOY, "timesteps=512").learn(256)
    trainer.save(tmp_path / "saved")
    loaded = trex_rl.Trainer.load(tmp_path / "saved")
    assert (loaded.timesteps, len(loaded.agent.replay)) == (256, 256)
    assert loaded.evaluate() == trainer.evaluate() == json.loads(cli("eval", "saved", "--json").out)
    child = trex_rl.Trainer(*QUICK_SAC, *TOY, "init_from=saved")
    assert child.predict([0.5]) == pytest.approx(trainer.predict([0.5]))
    assert len(loaded.learn().agent.replay) == 512


def test_a_function_makes_the_environment_and_is_needed_again_only_to_go_on(tmp_path):
    trainer = trex_rl.Trainer(*SMALL, "stage.max_episode_steps=3", env=lambda: toys.Reach())
    assert trainer.learn(64).evaluate(2)["episode_length"] == 3
    trainer.save(tmp_path)
    loaded = trex_rl.Trainer.load(tmp_path)
    assert loaded.predict([0.3]) == trainer.predict([0.3])
    with pytest.raises(trex_rl.BadInputError, match="env="):
        loaded.learn(64)
    assert trex_rl.Trainer.load(tmp_path, env=toys.Reach).learn(64).timesteps == 128


@pytest.mark.system
def test_a_trainer_loads_no_ray():
    code = (
        "import sys, trex_rl; trex_rl.Trainer('algorithm.num_envs=2').learn(1)\n"
        "assert 'ray' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
