"""Axes in `trex-rl eval`, and the search for limits."""

import csv
import json

import numpy as np
import pytest
from helpers import ROOT
from scipy.stats import norm

from trex_rl.envs.stage import Stage
from trex_rl.evaluation.axes import in_test, why_idle
from trex_rl.evaluation.endings import FAILURES, Ending
from trex_rl.evaluation.episodes import Evaluation, evaluate
from trex_rl.evaluation.limits import EPISODES, axes_of, find_limit, search
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.evaluation.trace import trace
from trex_rl.evaluation.video import Scene
from trex_rl.report.limit_map import point
from trex_rl.report.statistics import rate_interval
from trex_rl.training.policies import read_policy

SWEEP = ROOT / "tests/released/18e4230"
(JOYSTICK,) = SWEEP.glob("trials/ppo-joystick-*")
WEAK = ["stage.motor_strength=0.05", "--episodes", 2]
"""It sinks at once, so its episodes are short."""


@pytest.mark.parametrize(("easiest", "hardest"), [(1, 30), (30, 1)])
def test_the_interval_holds_the_limit_of_curves_that_are_not_logistic(easiest, hardest):
    random, held = np.random.default_rng(0), []
    for spread in np.geomspace(0.03, 0.5, 30):
        limit = np.exp(random.uniform(0.3, 3.1))

        def probe(value, episodes, limit=limit, spread=spread):
            beyond = np.log(value / limit) * np.sign(hardest - easiest) / spread
            return random.binomial(len(episodes), norm.cdf(beyond + norm.ppf(0.1))), len(episodes)

        _, (low, high) = search(probe, easiest, hardest, EPISODES)
        held.append(low <= limit <= high < 3 * low)
    assert np.mean(held) >= 0.75


@pytest.mark.parametrize("episodes", [1, 7, 48])
def test_each_episode_is_played_once_and_within_the_range(episodes):
    played = []

    def probe(value, numbers):
        assert 0.999 < value < 10.001
        played.extend(numbers)
        return len(numbers), len(numbers)

    assert search(probe, 1, 10, episodes)[0] < (1 if episodes > 1 else 3)
    assert played == list(range(episodes))


def test_a_policy_that_never_fails_has_no_limit_in_the_range():
    assert search(lambda _, numbers: (0, len(numbers)), 1, 10, EPISODES)[0] > 10


@pytest.mark.system
def test_evaluations_either_side_of_a_limit_agree_with_it():
    stage, policy = Stage.bundled("balance"), read_policy("pretrained", "balance")
    axis = next(each for each in axes_of(stage) if each.key == "push_speed")
    limit = find_limit([Scene(stage, policy)], axis, 96, 5)

    def failing(speed):
        found = evaluate(OnnxPolicy(policy), Stage.bundled("balance", push_speed=speed), 60, seed=1)
        return np.mean([each.cause in FAILURES and each.seconds <= 5 for each in found.endings])

    assert failing(limit.value / 1.5) < 0.1 < failing(limit.value * 1.5)


def test_the_limits_table_has_the_axes_that_the_stage_has(cli):
    quick = ["--limits", "--episodes", 4, "--seconds", 0.2]
    table = cli("eval", "pretrained", "stage=locomotion", *quick).out
    keys = [line.split()[0] for line in table.splitlines() if line.startswith("stage.")]
    assert [key.removeprefix("stage.") for key in keys] == [
        "payload", "friction", "motor_strength", "terrain_height", "speed",
    ]  # fmt: skip
    assert "within 0.2 s" in table
    printed = cli("eval", JOYSTICK, *quick, "--test", "mismatch", "--json")
    assert "stage.friction has no effect in the test mismatch" in printed.err
    assert len(json.loads(printed.out)) == 6


@pytest.mark.parametrize(
    ("name", "key", "values"),
    [
        ("joystick", "friction", (0.1, 0.9)),
        ("joystick", "push_interval", (0.05, 0.1)),
        ("joystick", "terrain_height", (0.02, 0.04)),
        ("joystick", "randomisation", ({"mass": 1}, {"mass": 2})),
        ("joystick", "pushed", (0, 1)),
    ],
)
def test_a_key_is_called_idle_in_just_those_tests_whose_episodes_it_does_not_change(
    name, key, values
):
    common = {"motor_strength": 0.05, "push_interval": 0.05}
    stages = [Stage.bundled(name, **common | {key: value}) for value in values]
    for test in stages[0].tests:
        one, other = (trace(Scene(in_test(stage, test), episode=0)).qpos for stage in stages)
        assert bool(why_idle(stages[0], test, [key])) == np.array_equal(one, other), test


def test_an_axis_gives_a_row_for_each_value_that_equals_its_own_evaluation(cli):
    balance = ["eval", "pretrained", "stage=balance", "--episodes", 4]
    printed = cli(*balance, "stage.push_speed=1.5,3", "--to", "map.csv", "--metric=episode_length")
    with open("map.csv") as file:
        mild, hard = csv.DictReader(file)
    alone = json.loads(cli(*balance, "stage.push_speed=3", "--json").out)["episode_length"]
    assert float(hard["episode_length"]) == pytest.approx(alone)
    assert float(hard["episode_length_low"]) < alone < float(hard["episode_length_high"])
    assert alone < float(mild["episode_length"])
    assert "90% interval" in printed.out


def test_a_test_that_overrules_an_axis_is_left_out_and_named(cli):
    printed = cli("eval", JOYSTICK, "stage.friction=0.3,0.6", *WEAK, "--to", "map.pdf")
    assert "stage.friction has no effect in the test mismatch" in printed.err
    assert "of the tests flat and pushes" in printed.out
    assert "the test mismatch" in cli("eval", JOYSTICK, "stage.friction=0.3", *WEAK).err


def test_a_sweeps_settings_and_named_trials_stand_side_by_side(cli):
    shoved = ["stage.push_speed=6,7", "--episodes", 1, "--json", "--to", "map.png"]
    for policies in ([SWEEP, "stage=go1"], list(SWEEP.glob("trials/*-go1-*"))):
        rows = json.loads(cli("eval", *policies, *shoved).out.rpartition("Wrote")[0])
        found = sorted((row["setting"].split()[0], row["stage.push_speed"]) for row in rows)
        assert found == [("ppo", 6), ("ppo", 7), ("sac", 6), ("sac", 7)]


def evaluation(*tests):
    """From each test's falls."""
    endings = [Ending("", 0, 1, "", {"falls": each}) for falls in tests for each in falls]
    return Evaluation([{"falls": each} for each in np.mean(tests, 0)], {}, endings)


def test_seeds_that_never_fall_do_not_make_the_rate_certain():
    never, half = evaluation([0] * 10, [0] * 10), evaluation([0] * 10, [1] * 10)

    def estimate(*seeds):
        return point("", {}, seeds, ["falls"]).metrics["falls"]

    assert estimate(never) == (0, rate_interval(0, 10))
    assert estimate(half) == (0.5, rate_interval(5, 10))
    assert estimate(never, half) == (0.25, (0, rate_interval(5, 10)[1]))
    assert estimate(*[never] * 5) == (0, rate_interval(0, 50))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("stage.kp=20,40", "needs retraining"),
        ("stage.training.pushed=0,1", "needs retraining"),
        ("algorithm.lr=0.1,0.2", "needs retraining"),
        ("stage.terrain_height=0.1,0.2", "stage.terrain=rough gives it one"),
        ("stage.pushed=0,1 --test flat", "sets it itself"),
        ("stage.payload=interval(0,5)", "lists its values"),
        ("stage.payload=range(1000)", "400 combinations"),
        ("stage.payload=0,-1", "stage.payload=-1"),
        ("stage.paylod=0,1", "Did you mean 'payload'"),
        ("stage.payload=0,1 --metric fall", "Did you mean 'falls'"),
        ("stage.payload=0,1 --to map.jpg", ".csv, .png, .pdf or .svg"),
        ("stage.payload=0,1 --trace a.csv", "takes one value"),
        ("stage.payload=0,1 --limits", "takes one value"),
        ("--trace missing/a.csv", "folder does not exist"),
        ("--test push", "Did you mean 'pushes'"),
        ("--episode 0", "goes with --trace"),
        ("--seconds 3", "goes with --limits"),
    ],
)
def test_bad_input_is_refused_before_any_episode(cli, monkeypatch, arguments, complaint):
    monkeypatch.setattr("trex_rl.cli.subject.evaluate", lambda *_, **__: pytest.fail("it played"))
    assert complaint in cli("eval", JOYSTICK, *arguments.split(), expect=2).err
