"""The totals of `--dry-run`. How near its time comes is measured in benchmarks/estimates.py."""

import re

import pytest
from helpers import QUICK, SUPPORT, TOY, config
from hypothesis import given
from hypothesis import strategies as st
from in_process import TINY, Ran

from trex_rl.experiment.estimate import probe
from trex_rl.experiment.estimate.rehearsal import Rehearsal
from trex_rl.experiment.execution.capacity import expected_nodes, slots
from trex_rl.experiment.execution.sweep import Sweep
from trex_rl.experiment.planning.plan import Planner
from trex_rl.experiment.storage.records import State
from trex_rl.files.store import Store

SWEEP = [*TINY, *QUICK, "algorithm=ppo", "resources.max_concurrent=1"]


def totals(cli, output, *overrides):
    printed = cli(
        "train", "-m", *SWEEP, "video.enabled=false", *overrides, f"output={output}", "--dry-run"
    )
    return dict(re.findall(r"^(Trials|Steps|Disk|Time): +(.*)", printed.out, re.M)), printed


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """One finished trial, which took 50 s to train and 10 s more for the rest."""
    output = tmp_path_factory.mktemp("earlier")
    (result,) = Ran(output, *SWEEP).results
    result.state.seconds, result.state.began_at, result.state.seen_at = 50, 1000, 1060
    result.state.write(result.folder)
    return output


@pytest.mark.parametrize(
    ("overrides", "trials", "steps"),
    [
        (["seed=0"], "0 to run, 1 kept", "0"),
        (["seed=range(3)"], "2 to run, 1 kept", "512"),
        (["force=true"], "1 to run, 0 kept", "256"),
        (["extend_to=1024"], "1 to run, 1 kept", "768"),
        (["evaluation.episodes=3"], "1 to run, 0 kept", "0"),
    ],
)
def test_totals_count_only_what_is_missing(cli, earlier, overrides, trials, steps):
    found, _ = totals(cli, earlier, *overrides, "--no-estimate")
    assert found == {"Trials": trials, "Steps": steps}


def test_a_stopped_trial_counts_its_rest_and_a_gated_one_nothing(cli, tmp_path):
    chain = ["stage=balance,locomotion", "balance.push_interval=0.1", "evaluation.episodes=30"]
    Ran(tmp_path, *chain[1:], "timesteps=64")
    planned = ["train", "-m", *TINY, *chain, "timesteps=64", "gates=block", f"output={tmp_path}"]
    planned.append("video.enabled=false")
    assert "0 to run, 1 kept, 1 blocked" in cli(*planned, "--dry-run").out
    State(saved_timesteps=16).write(Store(next(tmp_path.glob("trials/*"))))
    assert "Steps:  112\n" in cli(*planned, "--dry-run", "--no-estimate").out


def test_earlier_seeds_give_the_time_without_a_measurement(cli, earlier):
    found, printed = totals(cli, earlier, "seed=range(11)")
    assert found["Time"] == "about 10 min on this machine, 1 trial at a time"
    assert "by earlier trials" in printed.out


@pytest.mark.system
def test_a_measurement_sees_a_slow_environment_and_writes_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(SUPPORT)
    found, printed = totals(
        cli, tmp_path / "new", *TOY, "+stage.env_kwargs.pause=0.01", "timesteps=36e4"
    )
    # The toy sleeps for 10 ms a step, so no machine can do it in under an hour.
    assert re.search(r"\([1-9]\d*:\d\d:\d\d of trials in all, by a short measurement", printed.out)
    assert found["Disk"] == "about 5.2 MB"
    assert not (tmp_path / "new").exists()


def test_a_measurement_that_fails_costs_only_the_estimate(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "PATIENCE", 0.01)
    found, printed = totals(cli, tmp_path)
    assert list(found) == ["Trials", "Steps"]
    assert "No estimate of disk and time: a moment of training took over" in printed.err


@pytest.fixture(scope="module")
def chains(tmp_path_factory):
    arguments = ["stage=balance,locomotion,hunting", "seed=0,1", "hunting.timesteps=1,2"]
    return Sweep(Planner([*arguments, f"output={tmp_path_factory.mktemp('chains') / 'out'}"]))


@given(lengths=st.lists(st.integers(1, 50), min_size=8, max_size=8), room=st.integers(1, 6))
def test_the_rehearsed_time_lies_between_its_bounds(chains, lengths, room):
    seconds, ends = {}, {None: 0}
    for trial, length in zip(chains.grid, lengths, strict=True):
        seconds[trial.record.id], ends[trial.record.id] = length, ends[trial.record.parent] + length
    spread, longest = sum(lengths) / room, max(ends.values())
    rehearsal = Rehearsal(chains, room, lambda turn: seconds[turn.attempt.id])
    assert max(spread, longest) <= rehearsal.seconds <= spread + longest
    assert not chains.store.exists()


@pytest.mark.parametrize(("draws", "rungs", "reduction"), [(30, 2, 3), (40, 1, 4), (30, 3, 2)])
def test_a_rehearsed_search_passes_its_share_at_each_rung(tmp_path, draws, rungs, reduction):
    search = f"search={{trials:{draws},rungs:{rungs},reduction:{reduction},confirm:0}}"
    sweep = Sweep(Planner(["algorithm.lr=interval(1e-4,1e-2)", search, f"output={tmp_path}"]))
    untils = [turn.attempt.until for turn in Rehearsal(sweep, 2, lambda _: 1).turns]
    assert untils.count(min(untils)) == pytest.approx(draws, abs=1)  # Two may round alike.
    assert 0.5 <= untils.count(1) * reduction**rungs / draws <= 2


def test_a_search_counts_its_draws_its_confirmation_and_shared_parents_once(cli):
    search = "search={trials:6,rungs:0,confirm:2,confirm_seeds:3}"
    arguments = ["stage=balance,locomotion", "locomotion.algorithm.lr=interval(1e-4,1e-3)", search]
    printed = cli("train", "-m", *arguments, "timesteps=1000", "--dry-run", "--no-estimate").out
    assert f"Trials: {6 + 3 * 3 + 4} to run, 0 kept\nSteps:  about 19,000\n" in printed


def test_slots_follow_the_limit_and_the_cores(monkeypatch):
    monkeypatch.setattr("trex_rl.experiment.execution.capacity.local_cpus", lambda: 8)
    for override, room in (("cpus=1", 8), ("env_runners=2", 2), ("max_concurrent=3", 3)):
        assert slots(expected_nodes(None), [config(f"resources.{override}").resources]) == room
