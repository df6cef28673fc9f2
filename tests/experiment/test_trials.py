"""What a trial is: when it trains, when it is only evaluated again, and how it goes on."""

import json
from itertools import count

import numpy as np
import pytest
from helpers import QUICK, lines, plan
from in_process import Ran

from trex_rl.errors import BadInputError
from trex_rl.experiment.execution import trial_run
from trex_rl.experiment.planning import names
from trex_rl.experiment.planning.plan import Planner
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.digests import digest
from trex_rl.files.store import Store
from trex_rl.training.checkpoints import read_checkpoint

CHAIN = ["stage=balance,locomotion", "locomotion.episode_steps=40"]


def weights(result):
    return read_checkpoint(result.folder).tensors["policy.actor.0.weight"]


@pytest.mark.parametrize(
    "change",
    [
        "stage.gate.survival_rate.min=0.1",
        "stage.objective=survival_rate",
        "stage.push_speed=[1,2]",
        "+stage.tests.calm={pushes:false}",
        "evaluation.episodes=3",
    ],
)
@pytest.mark.system
def test_another_evaluation_or_gate_trains_nothing(tmp_path, monkeypatch, change):
    monkeypatch.chdir(tmp_path)
    first, second = Ran(tmp_path), Ran(tmp_path, change)
    assert (first.steps, second.steps) == (256, 0)
    assert second.results[0].metrics == Ran(tmp_path / "anew", change).results[0].metrics
    assert Planner([change]).default_output == Planner([]).default_output


@pytest.mark.system
def test_a_change_that_training_sees_trains_anew(tmp_path):
    Ran(tmp_path)
    assert Ran(tmp_path, "stage.pushes=false").steps == 256
    assert Ran(tmp_path, "stage.push_speed=[1,2]", "force=true").steps == 256
    assert Planner(["stage.pushes=false"]).default_output != Planner([]).default_output


def test_a_folder_that_a_gate_named_is_still_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ["stage.gate.survival_rate.min=0.1"]
    released = f"runs/train-{digest(arguments, 6)}"
    (tmp_path / released).mkdir(parents=True)
    assert Planner(arguments).default_output == released


@pytest.mark.system
def test_an_axis_of_evaluations_trains_each_stage_once(tmp_path):
    ran = Ran(tmp_path, *CHAIN, "balance.push_speed=0.1,0.9", "locomotion.speed=1,2")
    assert [result.status for result in ran.results] == ["done"] * 6
    assert ran.steps == 2 * 256


def test_settings_whose_digests_collide_stay_apart_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr(names, "SHORT", 1)
    rates = [f"{rate}e-5" for rate in range(1, 41)]
    trials = plan(*QUICK, f"algorithm.lr={','.join(rates)}", f"output={tmp_path}")
    assert len({trial.record.id for trial in trials}) == 40
    twins = [
        rate
        for rate, trial in zip(rates, trials, strict=True)
        if trial.record.fingerprint[0] == trials[0].record.fingerprint[0]
    ]
    monkeypatch.chdir(tmp_path)
    ids = [
        Ran(tmp_path, *QUICK, f"algorithm.lr={rate}").results[0].record.id for rate in twins[::-1]
    ]
    assert len(set(ids)) == len(twins) > 1
    assert Ran(tmp_path, *QUICK, f"algorithm.lr={','.join(twins)}").steps == 0


def test_a_resume_does_not_give_back_the_time_since_the_checkpoint(tmp_path, monkeypatch):
    """The clock moves a second whenever it is read."""
    clock = count()
    monkeypatch.setattr(trial_run.time, "monotonic", lambda: next(clock))
    limited = [*QUICK, "timesteps=1000000", "time_limit=400", "checkpoint_every=1000"]
    whole = Ran(tmp_path / "whole", *limited).steps
    killed = Ran(
        tmp_path, *limited, stop=lambda state: 0 < 1.4 * state.saved_timesteps < state.timesteps
    )
    assert killed.steps + Ran(tmp_path, *limited).steps <= whole + 64


def test_a_start_from_a_file_is_the_trials_origin(tmp_path):
    first = Ran(tmp_path).results[0]
    second = Ran(tmp_path, f"init_from={first.folder.location}").results[0]
    assert second.record.origin == first.folder.location


@pytest.mark.parametrize("algorithm", ["ppo", "sac", "td3"])
@pytest.mark.system
def test_a_finished_trial_goes_on_with_one_curve_and_keeps_its_first_result(tmp_path, algorithm):
    arguments = [*QUICK, f"algorithm={algorithm}"]
    arguments += ["algorithm.learning_starts=128"] * (algorithm != "ppo")
    first = Ran(tmp_path, *arguments).results[0]
    files = {file: file.read_bytes() for file in first.folder.local.iterdir()}
    ran = Ran(tmp_path, *arguments, "extend_to=1024")
    longer = ran.results[-1]
    assert (ran.steps, longer.state.timesteps, longer.record.origin) == (768, 1024, first.record.id)
    assert files == {file: file.read_bytes() for file in first.folder.local.iterdir()}
    curve = lines(longer.folder.local)
    assert curve[:4] == lines(first.folder.local)
    assert [row["timesteps"] for row in curve] == list(range(64, 1025, 64))
    assert not np.array_equal(weights(first), weights(longer))
    if algorithm != "ppo":  # The replay fills again before it is learnt from.
        assert "learner/updates" not in curve[4]
        assert curve[-1]["learner/replay_rows"] == 768
    assert Ran(tmp_path, *arguments, "extend_to=[1024,1280]").steps == 256
    at_once = Ran(tmp_path / "at once", *arguments, "extend_to=1024").results[-1]
    assert at_once.metrics == longer.metrics
    assert len(load_results(Store(tmp_path))) == 3


@pytest.mark.system
def test_an_extension_passes_a_missed_gate_and_its_children_start_from_it(tmp_path):
    arguments = [*CHAIN, "balance.extend_to=320", "gates=block", "evaluation.episodes=30"]
    first, longer, child = Ran(tmp_path, *arguments).results
    assert (bool(first.gate_misses), longer.status, child.status) == (True, "done", "blocked")
    assert child.record.parent == longer.record.id
    assert "extend_to" not in first.record.command


def test_an_extension_keeps_the_final_reward_weights(tmp_path):
    arguments = ["stage=locomotion", "stage.episode_steps=40", "stage.initial_reward.alive=0"]
    curve = lines(Ran(tmp_path, *arguments, "extend_to=1024").results[-1].folder.local)
    assert curve[0]["reward/alive"] == 0
    assert {row["reward/alive"] for row in curve[3:]} == {curve[3]["reward/alive"]}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["timesteps=1600000", "extend_to=1000"], "more than the 1,600,000"),
        (["timesteps=9", "extend_to=[3000000,2000000]"], "more than the 3,000,000"),
        (["stage=balance,locomotion", "extend_to=9000000"], "locomotion.extend_to"),
        (["algorithm.lr=interval(0.1,0.2)", "extend_to=9000000"], "search"),
    ],
)
def test_an_extension_that_cannot_be_meant_is_refused(arguments, cause):
    with pytest.raises(BadInputError, match=cause):
        plan(*arguments)


@pytest.mark.system
def test_a_search_judges_only_actors_that_have_learnt_and_scores_its_start(tmp_path):
    start = Ran(tmp_path / "start", *QUICK).results[0]
    search = ["algorithm.lr=interval(1e-3,1e-2)", "search.trials=3", "search.rungs=1"]
    confirm = ["search.confirm=1", "search.confirm_seeds=1", "timesteps=1280"]
    ran = Ran(tmp_path, *QUICK, *search, *confirm, f"init_from={start.folder.location}/policy.onnx")
    searched = [result for result in ran.results if result.record.role == "search"]
    assert len({json.dumps(result.state.rung_scores) for result in searched}) == 3
    assert searched[0].start_metrics == pytest.approx(start.metrics)


def test_an_actor_that_never_learnt_is_named(tmp_path):
    assert "before the actor began" in Ran(tmp_path, *QUICK, "algorithm=sac").results[0].note
    capped = ["algorithm=sac", "algorithm.max_wait_fraction=0.3"]
    assert not Ran(tmp_path, *QUICK, *capped).results[0].note
