import subprocess
import sys

import gymnasium
import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import streams

from trex_rl.config.request import Request
from trex_rl.envs.stage import Stage

STAGES = ["balance", "locomotion", "hunting", "walk", "go1", "joystick"]
IDS = [f"TRexRL/{name}-v0" for name in ("Balance", "Locomotion", "Hunting", "Walk", "Go1Joystick")]
IDS.append("TRexRL/Joystick-v0")


def test_importing_registers_without_ray_or_torch():
    code = (
        "import sys, gymnasium, trex_rl\n"
        f"for name in {IDS}: gymnasium.make(name).reset()\n"
        "assert not {'ray', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.filterwarnings("ignore:.*infinity", "ignore:.*normalized space")
@pytest.mark.parametrize("name", IDS)
def test_passes_gymnasiums_checker(name):
    check_env(gymnasium.make(name).unwrapped, skip_render_check=True)


@pytest.mark.parametrize(("name", "stage"), list(zip(IDS, STAGES, strict=True)))
def test_a_baseline_is_paid_as_our_learners_are_or_as_was_published(name, stage):
    ours, env = Stage.bundled(stage), gymnasium.make(name)
    env.reset(seed=0)
    paid = env.step(np.zeros(env.action_space.shape))[4]
    weights = ours.scoring.weights if stage == "go1" else ours.weights_at(1)
    assert env.unwrapped.task.weights == {term: each for term, each in weights.items() if each}
    assert set(paid) == {f"reward/{term}" for term in env.unwrapped.task.weights}


@pytest.mark.parametrize("name", [IDS[0], IDS[-1]])
def test_trains_under_stable_baselines(name):
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", name, n_steps=64, batch_size=32, n_epochs=1, seed=0, device="cpu")
    before = model.policy.parameters_to_vector()
    after = model.learn(128).policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert (before != after).any()


@pytest.mark.parametrize("stage", STAGES)
def test_batched_physics_equals_a_plain_loop_on_the_drawn_model(stage):
    task = Stage.bundled(stage).make(streams(3))
    task.reset(np.arange(3))
    model = task.spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_setState(model, data, task.sim.state[1], mujoco.mjtState.mjSTATE_INTEGRATION)
    for actions in np.random.default_rng(0).normal(0, 0.2, (30, 3, model.nu)):
        task.step(actions)
        data.ctrl[:] = task.ctrl[1]
        mujoco.mj_step(model, data, task.substeps)
    np.testing.assert_allclose(task.qpos[1], data.qpos, atol=1e-7)


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e15])
def test_a_blow_up_ends_that_episode_only(stage, value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = Stage.bundled(stage).make(streams(3), threads=2)
    task.reset(np.arange(3))
    task.qvel[1, 7] = value
    outcome = task.step(np.zeros((3, task.model.nu)))
    assert outcome.blown_up.tolist() == outcome.terminated.tolist() == [False, True, False]
    assert sum(outcome.terms.values())[1] == task.weights["fall"]
    assert np.isfinite(task.observe()).all()
    task.reset(np.array([1]))
    assert not task.step(np.zeros((3, task.model.nu))).blown_up.any()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stage", STAGES)
def test_every_declared_term_is_computed_and_weighted(stage):
    names = Stage.bundled(stage).scoring.term_names
    outcomes = []
    for weight in (1, -2):
        task = Stage.bundled(stage, reward=dict.fromkeys(names, weight)).make(streams(2), True)
        task.reset(np.arange(2))
        outcomes.append(task.step(np.full((2, task.model.nu), 0.1)))
    assert set(outcomes[0].terms) == set(names)
    once, reversed_twice = (sum(outcome.terms.values()) for outcome in outcomes)
    np.testing.assert_allclose(reversed_twice, -2 * once, rtol=1e-5)
    np.testing.assert_allclose(outcomes[0].rewards, once * (task.dt if stage == "go1" else 1), 1e-5)


def test_data_is_current_also_through_a_kept_reference_and_accepts_writes():
    env = gymnasium.make("TRexRL/Locomotion-v0")
    env.reset(seed=0)
    data = env.unwrapped.data
    data.qpos[2] = 3
    observation = env.step(np.zeros(21))[0]
    assert data.time == pytest.approx(0.01)
    assert data.qpos[2] > 2.9
    np.testing.assert_allclose(data.body("pelvis").xpos, data.qpos[:3])
    np.testing.assert_allclose(observation[:33], data.qpos[7:], atol=1e-6)


def test_vector_env_restarts_on_the_step_after_an_end():
    envs = gymnasium.make_vec("TRexRL/Balance-v0", 3, max_episode_steps=2)
    first, _ = envs.reset(seed=1)
    assert len(np.unique(first, axis=0)) == 3
    steps = [envs.step(np.zeros((3, 21))) for _ in range(5)]
    assert [bool(step[3].all()) for step in steps] == [False, True, False, False, True]
    assert not steps[2][1].any()
    np.testing.assert_array_equal(envs.reset(seed=1)[0], first)


@pytest.mark.parametrize("name", [IDS[0], IDS[-2]])
@pytest.mark.parametrize("seed", [None, 5, [7, 8, 9]])
def test_vector_env_resets_only_the_masked_robots(name, seed):
    masked, untouched = (gymnasium.make_vec(name, 3, render_mode=None) for _ in range(2))
    actions, mask = np.full(masked.action_space.shape, 0.1), np.array([False, True, False])
    for envs in (masked, untouched):
        envs.reset(seed=0)
        envs.step(actions)
    masked.reset(seed=seed, options={"reset_mask": mask})
    same = (masked.step(actions)[0] == untouched.step(actions)[0]).all(1)
    assert same.tolist() == [True, False, True]
    assert masked.task.steps.tolist() == [2, 1, 2]
    with pytest.raises(ValueError, match="3 booleans"):
        masked.reset(options={"reset_mask": np.array([1])})


def test_a_bundled_stage_is_what_hydra_composes():
    for name in (*STAGES, "go1_polish"):
        composed = Request([f"stage={name}"]).only_config().stage
        assert Stage.bundled(name, timesteps=composed.timesteps) == composed
