"""The two promises, against what earlier releases did and stored."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import recording
import yaml
from helpers import config, lines, plan, rows, run, streams

from trex_rl import Trainer
from trex_rl.config.schema import Config
from trex_rl.envs.tasks.joystick import JoystickSettings
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.files import migrate
from trex_rl.files.digests import digest

RELEASED = Path(__file__).with_name("released")
IDS = json.loads((RELEASED / "ids.json").read_text())
JOYSTICK = {
    "cadence": 1, "step_height": 1, "trunk_height": 0.96,
    "privileged": JoystickSettings.model_fields["privileged"].default,
}  # fmt: skip
"""What a stored joystick trial has, where today's recipe differs."""


@pytest.mark.parametrize("case", recording.CASES)
def test_stored_policies_see_and_are_paid_what_they_were(case):
    with np.load(RELEASED / "trajectories.npz") as recorded:
        keys = JOYSTICK if case == "joystick" else {}
        for part, found in recording.trajectory(case, recorded[f"{case}/terms"], **keys).items():
            expected = recorded[f"{case}/{part}"]
            np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3, err_msg=part)


@pytest.mark.parametrize("sweep", IDS)
def test_trials_keep_their_ids(sweep):
    """In the bundled sweeps whose recipes have not changed since the first release."""
    assert [trial.record.id for trial in plan(sweep=sweep)] == IDS[sweep]


def test_the_latest_releases_command_names_the_trials_that_it_stored():
    its_recipe = (
        "ppo.epochs=3 ppo.gamma=0.965 ppo.final_entropy_fraction=1 cadence=1 step_height=1 "
        "trunk_height=0.96 training.push_speed=[0.2,0.8] on_stairs=null on_stairs={} "
        "initial_reward=null initial_reward={alive:4.5,fall:-150,off_beat:-3,foot_path:-4,"
        "power:-0.1,action_rate:-0.3,slip:-0.1} "
        "reward={alive:2.5,fall:-300,power:-0.5,action_rate:-1.5,lag:0} "
        "privileged=[planar_velocity,mean_velocity,velocity,gravity,feet_down,"
        "relative_foot_heights,relative_height]"
    )
    overrides = [f"joystick.{each}" for each in its_recipe.split()]
    trials = plan(f"sweep={RELEASED / '18e4230.yaml'}", *overrides)
    stored = {folder.name for folder in (RELEASED / "18e4230/trials").glob("*-joystick-*")}
    assert {trial.record.id for trial in trials if trial.record.stage == "joystick"} == stored


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_the_latest_releases_go1_recipe_keeps_its_id(algorithm):
    (folder,) = (RELEASED / "18e4230/trials").glob(f"{algorithm}-go1-*")
    stored = migrate.config(yaml.safe_load((folder / "config.yaml").read_text()))
    assert folder.name.endswith(digest([Config.parse(stored).identity(), None, None], 32)[:8])


@pytest.mark.parametrize("name", ["go1", "joystick"])
@pytest.mark.system
def test_a_stored_joystick_trial_scores_as_it_did_and_trains_on(cli, name):
    (folder,) = (RELEASED / "18e4230/trials").glob(f"ppo-{name}-*")
    stored = json.loads((folder / "eval.json").read_text())
    found = json.loads(cli("eval", folder, "--episodes", 3, "--json").out)
    assert found.keys() == stored.keys()
    assert found["flat_falls"] == stored["flat_falls"] == 0
    assert found["mean_pelvis_height"] == pytest.approx(stored["mean_pelvis_height"], rel=0.1)
    trainer = Trainer.load(folder)
    seen = np.random.default_rng(0).normal(0, 0.3, (4, trainer.env_spec.sizes[0]))
    policy = OnnxPolicy((folder / "policy.onnx").read_bytes())
    for _ in range(3):  # With their memories.
        np.testing.assert_allclose(trainer.predict(seen), policy(seen), atol=1e-5)
    assert trainer.iterate().timesteps == 256 + 64


def test_a_stored_training_at_another_rate_goes_on_with_its_own_weights_and_horizon(tmp_path):
    values = config("stage=hunting", "algorithm.gamma=0.98").model_dump(mode="json")
    stored = {"approach": 0.7, "action_rate": -0.03, "bite": 130}
    values["stage"] |= {"reward": stored, "payload": 9}
    trainer = Trainer(config=Config.parse(migrate.config(values)))
    assert trainer.agent.settings.gamma == pytest.approx(0.98)
    task = trainer.config.stage.make(streams(1), training=True)
    task.reset(np.arange(1))
    task.prey[:] = task.mouth
    paid = task.step(np.full((1, 21), 0.1)).terms
    per_step = {"approach": task.term("approach")[0], "action_rate": 21 * 0.1**2, "bite": 1}
    assert paid == pytest.approx({name: stored[name] * per_step[name] for name in stored})
    assert task.mass < 88


@pytest.mark.system
def test_a_stored_sweep_opens_and_its_unfinished_trial_resumes(cli, tmp_path):
    output = shutil.copytree(RELEASED / "format-1", tmp_path / "stored")
    finished, unfinished = sorted((output / "trials").iterdir())
    assert "1 done, 1 unfinished" in cli("status", output).out
    stored = json.loads((finished / "eval.json").read_text())
    assert json.loads(cli("eval", finished, "--json").out) == pytest.approx(
        stored | {"blow_up_rate": 0}, rel=1e-3
    )
    policy, curve = (finished / "policy.onnx").read_bytes(), lines(unfinished)

    run("sweep", f"sweep={RELEASED / 'sweep.yaml'}", f"output={output}")
    assert [(row["trial"], row["status"], row["timesteps"]) for row in rows(output)] == [
        (finished.name, "done", "256"),
        (unfinished.name, "done", "2048"),
    ]
    assert (finished / "policy.onnx").read_bytes() == policy
    assert lines(unfinished)[: len(curve)] == curve
    assert lines(unfinished)[-1]["learner/replay_rows"] == 2048
