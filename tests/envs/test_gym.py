"""The user's Gymnasium environments: each is trained as it is meant, or refused with the cause."""

import random

import gymnasium
import numpy as np
import psutil
import pytest
import quirks
import torch
from helpers import SMALL, frames, streams

from trex_rl import BadInputError, Trainer
from trex_rl.envs.gym import probe
from trex_rl.envs.gym.child import ChildError
from trex_rl.envs.stage import Stage
from trex_rl.evaluation.episodes import evaluate
from trex_rl.experiment.planning.plan import Planner
from trex_rl.training.preflight import check_environment


def stage(name, **changes):
    return Stage.bundled("gym", env_id=f"quirks:{name}-v0", **changes)


def overrides(name):
    return ["stage=gym", f"stage.env_id=quirks:{name}-v0"]


def idle(seen):
    return np.zeros((len(seen), 1))


def returns(stage, episodes=3, seed=0):
    return evaluate(idle, stage, episodes, seed).column("episode_return").tolist()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("TwoRewards", "one number as its reward"),
        ("NoInfo", r"reset must return \(observation, info\)"),
        ("NoSeed", "reset must take seed.*old Gym interface.*Shimmy"),
        ("OneEnding", "step must return.*old Gym interface.*Shimmy"),
        ("Scalar", "not in the declared space.*size is 1, not 2"),
        ("MissingKey", "observation 'arm'.*not in the declared space"),
        ("Vast", "in effect unbounded"),
        ("Shared", "share state.*stage.separate_processes=true"),
        ("Licensed", "no licence left.*stage.separate_processes=true"),
        ("Connected", "address in use.*stage.separate_processes=true"),
    ],
)
def test_a_breach_is_refused_before_training(name, words):
    with pytest.raises(BadInputError, match=words):
        Trainer(*overrides(name))
    assert quirks.Licensed.holder is None


def test_a_function_must_make_a_new_environment_each_time():
    only = quirks.Plain()
    with pytest.raises(BadInputError, match="new environment at each call"):
        Trainer(env=lambda: only)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Bytes", "not in the declared space"),
        ("Depth", r"'head.0' looks like an image.*ignored_observations=\[head.0\]"),
        ("Unseeded", "same seed can give other results"),
    ],
)
def test_a_doubt_gets_one_warning(name, words):
    with pytest.warns(UserWarning, match=words) as caught:
        Trainer(*overrides(name))
    assert len(caught) == 1


@pytest.mark.system
def test_a_sweep_probes_in_another_process_and_leaves_a_crash_to_its_trial(cli, tmp_path):
    assert "separate_processes" in cli("train", *overrides("Shared"), expect=2).err
    assert not list(tmp_path.iterdir())
    planner = Planner(["stage=gym", "stage.env_id=quirks:Crashing-v0,quirks:Bytes-v0"])
    assert len(planner.grid()) == 2
    assert ["Bytes-v0: The values" in warning for warning in planner.inputs.warnings] == [True]


@pytest.mark.parametrize(
    ("name", "changes"), [("Boxed", {}), ("Bytes", {}), ("Depth", {"ignored_observations": "head"})]
)
def test_other_forms_of_the_same_numbers_are_read_alike(name, changes):
    def echo(seen):
        return seen[:, :1]

    found, plain = (evaluate(echo, each, 3) for each in (stage(name, **changes), stage("Plain")))
    assert found.episodes == plain.episodes


def test_observations_are_in_gymnasiums_order_without_those_ignored():
    task = stage("Depth", ignored_observations=["head.0"]).make(streams(1))
    task.reset(np.arange(1))
    env = task.envs[0].unwrapped
    whole = gymnasium.spaces.flatten(env.observation_space, env.shown(np.float32([env.target, 0])))
    assert task.observe()[0].tolist() == whole[40 * 40 :].tolist()
    with pytest.raises(BadInputError, match="Did you mean 'head'"):
        stage("Depth", ignored_observations=["haed"]).env_spec()


@pytest.mark.parametrize(
    "name", ["FromNumpy", "FromPython", "FromTorch", "FromSpace", "FromConstructor", "DropsSeed"]
)
def test_an_episode_follows_its_seed_wherever_its_random_numbers_come_from(name):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before, first = states(), returns(stage(name))
    assert states() == before
    assert first[:2] == returns(stage(name), 2)
    assert len({*first, *returns(stage(name), seed=1)}) == 6
    assert check_environment(stage(name)) == []


@pytest.mark.system
def test_copies_in_processes_of_their_own_play_as_sound_ones_do():
    children = set(psutil.Process().children())
    apart = stage("Shared", separate_processes=True)
    tasks = [each.make(streams(2)) for each in (apart, stage("Plain"))]
    for task in tasks:
        task.reset(np.arange(2))
    for _ in range(3):
        assert len({task.step(np.zeros((2, 1))).rewards.tobytes() for task in tasks}) == 1
    tasks[0].close()
    assert returns(stage("Licensed", separate_processes=True)) == returns(stage("Plain"))
    with pytest.raises(ChildError, match="process ended: Killed"):
        returns(stage("Crashing", separate_processes=True))
    assert set(psutil.Process().children()) <= children


def test_success_is_logged_measured_and_can_be_the_objective():
    trainer = Trainer(*overrides("Judged"), *SMALL, "stage.objective=success_rate")
    rows = []
    trainer.learn(64, rows.append)
    assert 0.2 < rows[0]["success_rate"] == rows[0]["episode_return"] < 0.8
    means = trainer.evaluate(20)
    assert 0.2 < means["success_rate"] == means["episode_return"] < 0.8
    assert "success_rate" not in evaluate(idle, stage("Plain"), 1).means()
    gated = stage("Plain", gate={"success_rate": {"min": 0.5}})
    assert evaluate(idle, gated, 1).means()["success_rate"] is None


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e-4, 3)])
def test_observations_in_tiny_units_are_learnt_kept_and_inherited(tmp_path, unit, offset):
    given = [
        *overrides("Plain"), f"+stage.env_kwargs={{unit:{unit},offset:{offset}}}", *SMALL,
        "algorithm.rollout_length=64", "algorithm.lr=0.01", "timesteps=4096",
    ]  # fmt: skip
    Trainer(*given).learn().save(tmp_path)
    seen = [[offset - 0.8 * unit, 0], [offset + 0.8 * unit, 0]]
    heirs = (
        Trainer(*given, f"init_from={start}") for start in (tmp_path, tmp_path / "policy.onnx")
    )
    for trainer in (Trainer.load(tmp_path), *heirs):
        assert trainer.predict(seen)[:, 0] == pytest.approx([-0.4, 0.4], abs=0.15)


@pytest.mark.parametrize(("thrust", "rate"), [(100, 0), (2000, 1), (1e12, 1)])
def test_a_mujoco_task_that_blows_up_is_counted_and_earns_nothing(thrust, rate):
    rocket = stage("Rocket", env_kwargs={"thrust": thrust})
    means = evaluate(lambda seen: np.ones((len(seen), 1)), rocket, 2).means()
    assert means["blow_up_rate"] == rate
    assert means["episode_return"] == pytest.approx(0 if rate else 42)
    trainer = Trainer(*overrides("Rocket"), *SMALL, f"+stage.env_kwargs.thrust={thrust}")
    assert (trainer.iterate().sums["blow_ups"] > 0) == rate


@pytest.mark.system
def test_a_video_takes_any_kind_of_frame_and_its_lack_costs_one_line(cli, tmp_path):
    cli("view", *overrides("Grey"), "--video", "grey.mp4", "video.seconds=0.2")
    assert frames(tmp_path / "grey.mp4") == pytest.approx(np.full((5, 32, 46, 3), 127), abs=3)
    assert cli("view", *overrides("Plain"), "--video", "none.mp4", expect=1).err == (
        "Error: No video: the environment does not render with render_mode='rgb_array'.\n"
    )


@pytest.mark.system
def test_an_environment_that_hangs_in_the_probe_costs_a_warning(monkeypatch):
    monkeypatch.setattr(probe, "PATIENCE", 0.2)
    slow = Stage.bundled("gym", env_id="toys:Reach-v0", env_kwargs={"pause": 1000})
    (warning,) = check_environment(slow, apart=True)
    assert "goes unchecked" in warning
