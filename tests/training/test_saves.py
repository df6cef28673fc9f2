"""`Trainer.save` and `load`, and the check of every export."""

import os
import shutil

import numpy as np
import pytest
import toys
from helpers import ROOT, SMALL, TOY

from trex_rl import BadInputError, Trainer
from trex_rl.agents.policy import GaussianPolicy
from trex_rl.agents.ppo import PPO
from trex_rl.envs.tasks.balance import Balance
from trex_rl.files.store import Store
from trex_rl.training import saves
from trex_rl.training.checkpoints import CURRICULUM
from trex_rl.training.policies import read_policy
from trex_rl.training.rollout_worker import RolloutWorker

RELEASED = ROOT / "tests/released/18e4230"
QUICK = ["algorithm.learning_starts=128", "algorithm.min_updates=0", "algorithm.batch_size=16"]


def toy(*overrides):
    return Trainer(*SMALL, *TOY, "timesteps=1024", *overrides)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def walker():
    return Trainer(*SMALL, "stage=joystick").learn(64)


@pytest.mark.parametrize(
    "name",
    [
        "config.yaml", "policy.onnx", "model.mjz", "deploy", "deploy/drive.py",
        "deploy/policy.json", "checkpoint-000000000007.safetensors",
    ],
)  # fmt: skip
def test_a_users_file_is_never_replaced(tmp_path, walker, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine: 1")
    with pytest.raises(BadInputError, match="not part of an earlier save"):
        walker.save(tmp_path)
    assert contents(tmp_path) == {name: b"mine: 1"}


def test_a_save_replaces_every_file_of_the_one_before(tmp_path, walker):
    for trainer in (walker, walker, toy()):
        trainer.save(tmp_path)
    assert len(contents(tmp_path)) == 3


def test_a_save_of_the_last_release_is_replaced_and_the_users_files_stay(tmp_path):
    (trial,) = RELEASED.glob("trials/ppo-joystick-*")
    trials_own = shutil.ignore_patterns(".owner", "state.json", "metrics.jsonl", "e*.json")
    shutil.copytree(trial, tmp_path, ignore=trials_own, dirs_exist_ok=True)
    for name in ("notes.txt", "spaces.json", "deploy/mine.py"):
        (tmp_path / name).write_text("mine")
    toy().save(tmp_path)
    assert set(contents(tmp_path)) == {
        "notes.txt", "spaces.json", "deploy/mine.py",
        "config.yaml", "policy.onnx", "checkpoint-000000000000.safetensors",
    }  # fmt: skip


@pytest.mark.parametrize("place", ["", "trials/ppo-go1-s0-15f75ca7", "trials/not-yet-started"])
def test_nothing_is_saved_into_a_sweep(tmp_path, place):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    before = contents(tmp_path)
    with pytest.raises(BadInputError, match="belongs to a sweep"):
        toy().save(tmp_path / place)
    assert contents(tmp_path) == before


@pytest.mark.system
@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit])
def test_a_save_that_stops_at_any_point_leaves_the_old_one_or_the_new(
    tmp_path, monkeypatch, walker, stop
):
    """Nothing catches the `SystemExit`, so it leaves what a kill would."""
    walker.save(tmp_path / "old")
    walker.learn(64).save(tmp_path / "new")
    old, new = contents(tmp_path / "old"), contents(tmp_path / "new")
    changes_left = -1

    def counted(change):
        def stopping(*arguments, **options):
            nonlocal changes_left
            changes_left -= 1
            if changes_left == 0:
                raise stop
            return change(*arguments, **options)

        return stopping

    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(Store, "write", counted(Store.write))
    monkeypatch.setattr(Store, "remove", counted(Store.remove))
    outcomes = []
    while changes_left <= 0:
        folder = shutil.copytree(tmp_path / "old", tmp_path / str(len(outcomes)))
        changes_left = len(outcomes) + 1
        try:
            saves.write_save(Store(folder), new)
        except stop:
            shown = {name: each for name, each in contents(folder).items() if name[0] != "."}
            whole = new if read_policy(str(folder), "") == new["policy.onnx"] else old
            assert shown.items() <= old.items() or shown.items() <= new.items()
            assert whole in (shown, contents(folder / ".saving"))
            assert stop is SystemExit or contents(folder) == whole
            outcomes.append(whole is new)
            saves.write_save(Store(folder), old)
            assert contents(folder) == old
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {False, True}


@pytest.mark.parametrize("name", ["sac", "td3"])
def test_a_closed_trainer_saves_and_refills_its_replay_before_it_learns_on(tmp_path, name):
    trainer = toy(f"algorithm={name}", *QUICK).learn(256)
    trainer.close()
    trainer.save(tmp_path)
    loaded, updates = Trainer.load(tmp_path), int(trainer.agent.updates)
    assert loaded.predict([0.5]) == trainer.predict([0.5])
    for each in (loaded, trainer):
        assert each.learn(64).agent.updates == updates < each.learn(64).agent.updates


def test_loading_into_a_trainer_makes_it_the_saved_one(tmp_path):
    saved = Trainer(*SMALL, env=toys.Reach).learn(128)
    saved.save(tmp_path)
    trainer = Trainer("seed=3", env=toys.Reach)
    assert trainer.predict([0.5]) != saved.predict([0.5])
    assert trainer.load(tmp_path) is trainer
    assert trainer.predict([0.5]) == saved.predict([0.5])
    assert trainer.learn(64).timesteps == 192


def test_a_resumed_training_keeps_its_curriculum_in_any_number_of_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(Balance, "curriculum", lambda task: task.levels)
    monkeypatch.setattr(
        Balance, "restore_curriculum", lambda task, rows: setattr(task, "levels", rows)
    )
    monkeypatch.setattr(Balance, "levels", np.zeros((4, 1), int), raising=False)
    trainer, levels = Trainer(*SMALL).learn(64), [[3], [1], [4], [2]]
    trainer.worker.sampler.task.levels = np.array(levels)
    trainer.learn(64).close()
    trainer.save(tmp_path)
    loaded = Trainer.load(tmp_path)
    stored = loaded.checkpoint().tensors[CURRICULUM]
    assert loaded.learn(64).worker.sampler.task.levels.tolist() == levels
    second = RolloutWorker(loaded.config, 1, index=2, count=2)
    rollout, _ = second.sample(length=1, timesteps=0, curriculum=stored)
    assert rollout.curriculum.T.tolist() == levels[2:]


class Doubling(GaussianPolicy):
    def forward(self, observations):
        return super().forward(2 * observations)


@pytest.mark.parametrize("stage", [TOY, ["stage=balance"], ["stage=go1"]])
def test_a_policy_that_its_export_does_not_match_is_not_saved(tmp_path, monkeypatch, stage):
    monkeypatch.setattr(PPO, "policy_class", Doubling)
    trainer = Trainer(*SMALL, *stage).learn(64)
    with pytest.raises(BadInputError, match="acts differently"):
        trainer.save(tmp_path)
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        (lambda task: task.observe()[:, ::-1].copy(), "acts differently"),
        (lambda task: np.pad(task.observe(), ((0, 0), (0, 1))), "84"),
    ],
)
def test_inputs_that_the_export_lacks_are_found(monkeypatch, inputs, words):
    monkeypatch.setattr(Balance, "policy_inputs", inputs)
    trainer = Trainer(*SMALL, "algorithm.symmetry=false").learn(64)
    with pytest.raises(BadInputError, match=words):
        trainer.export()


def test_a_training_that_cannot_fit_is_refused_before_it_allocates():
    layers = f"[{','.join(['4096'] * 16)}]"
    vast = [
        f"algorithm.critic_hidden={layers}",
        f"algorithm.hidden={layers}",
        "algorithm.num_envs=65536",
    ]
    with pytest.raises(BadInputError, match=r"GB of memory.*minibatch_size"):
        Trainer(*vast, "algorithm.rollout_length=64", "algorithm.minibatch_size=1e9")
