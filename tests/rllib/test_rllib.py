import numpy as np
import pytest
import ray
import torch
import toys
from ray import tune
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.callbacks.callbacks import RLlibCallback

from trex_rl.rllib import PPOConfig, SACConfig, TD3Config, start_ray

each_config = pytest.mark.parametrize("kind", [PPOConfig, SACConfig, TD3Config])


@pytest.fixture(scope="module")
def embedded_ray():
    start_ray()
    yield
    ray.shutdown()


def small(kind=PPOConfig, env="toys:Reach-v0"):
    config = kind().environment(env).training(hidden=[16], critic_hidden=[16])
    if kind is not PPOConfig:
        config.training(num_steps_sampled_before_learning_starts=64, train_batch_size=32)
    return config.env_runners(num_envs_per_env_runner=4, rollout_fragment_length=16)


def test_the_first_iteration_on_defaults_has_a_return():
    result = TD3Config().environment("Pendulum-v1").training(lr=1e-3).build_algo().train()
    assert -2000 < result["env_runners"]["episode_return_mean"] < -500
    assert result["env_runners"]["episode_len_mean"] == 200


@each_config
def test_results_have_rllibs_keys_and_settings_take_effect(kind):
    config = small(kind).training(lr=0.02, gamma=0.5).debugging(seed=3)
    algorithm = config.evaluation(evaluation_interval=2, evaluation_duration=3).build_algo()
    first, second = algorithm.train(), algorithm.train()
    assert (algorithm.trainer.agent.gamma, algorithm.trainer.config.seed) == (0.5, 3)
    assert algorithm.trainer.agent.critic_adam.rate == pytest.approx(0.02, rel=1e-3)
    assert (second["training_iteration"], second["num_env_steps_sampled_lifetime"]) == (2, 128)
    found = second["env_runners"]
    assert found["episode_return_min"] < found["episode_return_mean"] < found["episode_return_max"]
    assert (found["episode_len_mean"], found["num_env_steps_sampled"]) == (5, 64)
    assert second["learners"]["default_policy"]["value_loss"] > 0
    assert "evaluation" not in first
    assert second["evaluation"] == algorithm.evaluate()
    mean = second["evaluation"]["env_runners"]["episode_return_mean"]
    assert mean == algorithm.trainer.evaluate(3)["episode_return"]
    action = algorithm.get_module().forward_inference({"obs": torch.ones(1, 1)})["actions"]
    assert 4 + 2 * action.item() == pytest.approx(algorithm.trainer.predict([1])[0], abs=1e-5)


def test_rllibs_names_set_ours():
    config = PPOConfig().environment("TRexRL/Locomotion-v0", env_config={"reward": {"slip": -7}})
    config.training(train_batch_size_per_learner=24, num_epochs=2, lambda_=0.5, clip_param=0.1)
    config.env_runners(num_envs_per_env_runner=3).rl_module(model_config={"fcnet_hiddens": [9]})
    algorithm = config.build_algo()
    own, stage = algorithm.trainer.config.algorithm, algorithm.trainer.config.stage
    assert (own.rollout_length, own.epochs, own.gae_lambda, own.clip) == (8, 2, 0.5, 0.1)
    assert (own.hidden, stage.reward["slip"], stage.reward["alive"] > 0) == ((9,), -7, True)
    assert algorithm.train()["env_runners"]["reward/alive"] > 0


@pytest.mark.parametrize("registered", [False, True])
def test_a_class_or_a_registered_creator_gets_the_env_config(registered):
    class Counting(toys.Count):
        def __init__(self, config):
            super().__init__(config["ends"])

    tune.register_env("counting", Counting)
    config = small().environment("counting" if registered else Counting, env_config={"ends": 3})
    assert config.build_algo().train()["env_runners"]["episode_return_mean"] == 1 + 2 + 3


class PerEpisode(RLlibCallback):
    def on_episode_end(self, **_):
        pass


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda config: config.training(use_kl_loss=True), "use_kl_loss"),
        (lambda config: config.training(lr=-1), "lr"),
        (lambda config: config.training(lr=[[0, 1e-3], [100, 1e-4]]), "lr"),
        (lambda config: config.training(clip=0.1, clip_param=0.2), "both"),
        (lambda config: config.training(train_batch_size=65), "65"),
        (lambda config: config.framework("tf2"), "framework"),
        (lambda config: config.learners(num_learners=2), "num_learners"),
        (lambda config: config.environment(clip_rewards=True), "clip_rewards"),
        (lambda config: config.environment(None), "Name the environment"),
        (lambda config: config.env_runners(batch_mode="complete_episodes"), "batch_mode"),
        (lambda config: config.evaluation(evaluation_num_env_runners=1), "num_env_runners"),
        (lambda config: config.evaluation(evaluation_config={"explore": True}), "explores"),
        (lambda config: config.rl_module(model_config={"use_lstm": True}), "use_lstm"),
        (lambda config: config.callbacks(PerEpisode), "on_episode_end"),
        (lambda config: config.callbacks(on_episode_step=print), "on_episode_step"),
        (lambda config: config.update_from_dict({"lrr": 1}), "lrr"),
    ],
)
def test_a_setting_that_cannot_be_honoured_raises(change, words):
    with pytest.raises(ValueError, match=words):
        change(small()).build_algo()


def test_callbacks_fire(tmp_path):
    calls = []

    class Noting(RLlibCallback):
        def on_algorithm_init(self, **_):
            calls.append("init")

        def on_train_result(self, *, result, **_):
            result["noted"] = True

        def on_evaluate_end(self, *, evaluation_metrics, **_):
            calls.append(evaluation_metrics["env_runners"]["num_episodes"])

    config = small().callbacks(Noting, on_checkpoint_loaded=lambda **_: calls.append("loaded"))
    algorithm = config.build_algo()
    assert algorithm.train()["noted"]
    algorithm.evaluate()
    algorithm.restore_from_path(algorithm.save_to_path(tmp_path))
    assert calls == ["init", 10, "loaded"]


@each_config
def test_a_checkpoint_resumes_with_its_replay(kind, tmp_path):
    original = small(kind).build_algo()
    for _ in range(3):
        original.train()
    resumed = Algorithm.from_checkpoint(original.save_to_path(tmp_path))
    saved = original.trainer.agent.snapshot()
    assert ("replay/rows" in saved) == (kind is not PPOConfig)
    torch.testing.assert_close(resumed.trainer.agent.snapshot(), saved, rtol=0, atol=0)
    result = resumed.train()
    assert (result["training_iteration"], result["num_env_steps_sampled_lifetime"]) == (4, 256)


@pytest.mark.system
@pytest.mark.usefixtures("embedded_ray")
def test_remote_workers_share_the_envs_each_with_its_own_stream():
    config = small(env="hunting").env_runners(num_env_runners=2, num_envs_per_env_runner=2)
    algorithm = config.build_algo()
    samples = algorithm.trainer.remote_workers.sample(length=16, timesteps=0)
    first, second = (rollout for rollout, _ in samples)
    assert first.observations.shape == second.observations.shape == (16, 2, 83)
    assert (
        len(np.unique(np.concatenate([first.observations[0], second.observations[0]]), axis=0)) == 4
    )
    assert not np.allclose(first.actions, second.actions, atol=0.05)
    assert algorithm.train()["num_env_steps_sampled_lifetime"] == 64
    assert algorithm.trainer.worker.sampler is None
    algorithm.stop()


@pytest.mark.system
@pytest.mark.usefixtures("embedded_ray")
def test_runs_in_the_users_own_tuner(tmp_path):
    config = small(SACConfig, "Pendulum-v1").training(lr=tune.grid_search([1e-3, 1e-2]))
    results = tune.Tuner(
        config.algo_class,
        param_space=config,
        run_config=tune.RunConfig(
            storage_path=str(tmp_path),
            stop={"training_iteration": 2},
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=True),
            verbose=0,
        ),
    ).fit()
    assert not results.errors
    rates = [result.metrics["learners"]["default_policy"]["lr"] for result in results]
    assert rates == pytest.approx([1e-3, 1e-2], rel=1e-3)
    assert len(Algorithm.from_checkpoint(results[0].checkpoint).trainer.agent.replay) == 128
