import math
import weakref

import numpy as np
import pytest
import safetensors.torch
import torch
from composed import config
from helpers import SMALL, TOY, streams
from pretend_gpu import CUDA, PretendGpu

from trex_rl.agents.export import export_policy
from trex_rl.errors import DivergedError
from trex_rl.evaluation.episodes import evaluate
from trex_rl.experiment.planning.plan import Planner
from trex_rl.training.trainer import Trainer

each_algorithm = pytest.mark.parametrize("name", ["ppo", "sac", "td3"])


def build(name, *overrides, **resources):
    short = (
        []
        if name == "ppo"
        else ["algorithm.learning_starts=64", "algorithm.min_updates=0", "algorithm.batch_size=64"]
    )
    trial = config(f"algorithm={name}", *SMALL, "timesteps=512", *short, *overrides)
    return Trainer(
        config=trial.model_copy(update={"resources": trial.resources.model_copy(update=resources)})
    )


def train(trainer):
    return trainer.learn()


def copied(trainer):
    return {name: tensor.clone() for name, tensor in trainer.agent.snapshot().items()}


def same(first, second):
    return first.keys() == second.keys() and all(
        torch.equal(first[key], second[key]) for key in first
    )


@each_algorithm
@pytest.mark.system
def test_learns_a_task_whose_actions_are_not_centred(name):
    pace = "algorithm.minibatch_size=32" if name == "ppo" else "algorithm.updates_per_step=0.4"
    trainer = train(
        build(name, *TOY, "timesteps=4000", "algorithm.lr=5e-3", "algorithm.gamma=0.3", pace)
    )
    assert trainer.timesteps == 4000
    goals = np.float32([[-0.8], [0], [0.8]])
    np.testing.assert_allclose(trainer.policy(goals), 4 + goals, atol=0.2)


@each_algorithm
def test_the_export_acts_as_the_policy_does_on_raw_observations(name):
    trainer = train(build(name, *TOY))
    policy = trainer.agent.policy
    policy.actor[-1].weight.data *= 200  # Far enough out to need the squashing.
    policy.normaliser.mean += 3
    seen = torch.linspace(-20, 20, 401)[:, None]
    raw = policy.actor(policy.normaliser(seen)).detach()
    assert raw.abs().max() > 2
    expected = 4 + 2 * (raw.clamp(-1, 1) if name == "ppo" else raw.tanh())
    np.testing.assert_allclose(trainer.policy(seen.numpy()), expected, atol=1e-4)
    noiseless = policy.explore(seen, torch.zeros(401, 1)).clamp(-1, 1).detach()
    np.testing.assert_allclose(4 + 2 * noiseless, expected, atol=1e-4)


@each_algorithm
def test_an_export_with_a_memory_acts_as_training_does_without_privileged_observations(name):
    trainer = train(build(name, "stage=go1"))
    policy = trainer.agent.policy
    policy.actor[-1].weight.data *= 0.3 / policy.actor[-1].weight.norm()
    act, task = trainer.policy, trainer.config.stage.make(streams(3), True)
    for _ in range(2):
        task.reset(np.arange(3))
        act.forget()
        for _ in range(30):
            seen = np.hstack([task.policy_inputs(), 100 + task.privileged_observations()])
            actions = act(task.observe())
            np.testing.assert_allclose(actions, 2 * policy(torch.tensor(seen)).detach(), atol=1e-4)
            task.step(actions)
    assert np.abs(actions).max() > 0.02


@pytest.mark.parametrize("parent_sees", [True, False])
def test_a_warm_start_crosses_a_change_of_privileged_observations(parent_sees):
    parent = train(build("ppo", f"algorithm.privileged_observations={parent_sees}"))
    child = build("ppo", f"algorithm.privileged_observations={not parent_sees}")
    child.inherit(parent.agent.snapshot())
    seen = parent.worker.sample(length=2, timesteps=0)[0].observations[-1, :, :83]
    np.testing.assert_allclose(child.policy(seen), parent.policy(seen), atol=1e-6)
    widths = [each.agent.critic[0].in_features for each in (parent, child)]
    assert widths == ([104, 83] if parent_sees else [83, 104])


@each_algorithm
def test_an_actor_that_comes_without_a_critic_waits_for_the_new_one(name):
    parent, child = train(build(name, *TOY)), build(name, *TOY, "timesteps=2048")
    actor = {key: value for key, value in copied(parent).items() if key.startswith("policy.")}
    child.inherit(actor)
    before = copied(child)
    for _ in range(8):
        child.iterate()
    changed = {
        key for key, value in copied(child).items() if not value.equal(before.get(key, value))
    }
    assert "policy.actor.0.weight" not in changed
    assert any(key.startswith("critic.") for key in changed)
    waits = int(child.agent.actor_waits)
    assert 0 < waits < (12 if name == "ppo" else 500)
    child.agent.actor_waits.fill_(1)
    assert not copied(train(child))["policy.actor.0.weight"].equal(actor["policy.actor.0.weight"])


@each_algorithm
@pytest.mark.parametrize("privileged_observations", [False, True])
def test_inheriting_only_the_actor_is_starting_from_its_onnx_file(
    name, privileged_observations, tmp_path
):
    sees = f"algorithm.privileged_observations={privileged_observations}"
    parent, file = train(build(name, sees)), tmp_path / "policy.onnx"
    env_spec = parent.env_spec
    file.write_bytes(
        export_policy(parent.agent.policy, env_spec.action_space, {"algorithm": name}, None)
    )
    planner = Planner([f"algorithm={name}", *SMALL, sees, f"init_from={file}"])
    (trial,) = planner.grid()
    from_file, from_parent = build(name, sees), build(name, sees, "algorithm.inherit=actor")
    from_file.inherit(safetensors.torch.load(planner.inputs.files[trial.start]))
    from_parent.inherit(parent.agent.snapshot())
    torch.testing.assert_close(copied(from_parent), copied(from_file), rtol=0, atol=0)


def test_td3s_noise_fades_and_a_warm_start_lifts_it():
    parent, child = train(build("td3", "algorithm.final_noise_fraction=0")), build("td3")
    assert parent.agent.policy.noise == pytest.approx(parent.config.algorithm.noise / 8)
    child.inherit(parent.agent.snapshot())
    assert child.agent.policy.noise == pytest.approx(child.config.algorithm.noise)


def test_ppos_noise_is_pressed_down_only_near_the_end():
    trainer = build("ppo", "algorithm.final_noise=0.02", "timesteps=1024")
    noises = [trainer.iterate().learner["noise"] for _ in range(16)]
    assert min(noises[:9]) > 0.14
    assert noises[-1] == pytest.approx(0.02)


def test_the_entropy_bonus_fades():
    bonus = ("algorithm.entropy=1", "algorithm.final_noise=null", "timesteps=1024")
    faded, held = (
        train(
            build("ppo", *bonus, f"algorithm.final_entropy_fraction={share}")
        ).agent.policy.log_std
        for share in (0, 1)
    )
    start = math.log(build("ppo").config.algorithm.noise)
    assert (faded < held).all()
    assert (held > start).all()


@each_algorithm
def test_a_seed_repeats_exactly_and_evaluating_changes_nothing(name):
    first = copied(train(build(name)))
    watched = build(name)
    watched.iterate()
    watched.iterate()
    runs = [evaluate(watched.policy, watched.config.stage, 1).means() for _ in range(2)]
    assert runs[0] == runs[1]
    assert same(first, copied(train(watched)))
    assert not same(first, copied(train(build(name, "seed=1"))))


@each_algorithm
def test_a_warm_start_has_the_parents_actions_and_its_own_schedule(name):
    parent = train(build(name, "algorithm.lr=1e-3"))
    child = build(name, "stage=locomotion", "algorithm.lr=3e-4", "seed=5")
    if name == "ppo":
        parent.agent.policy.log_std.data.fill_(-9)
    child.inherit(parent.agent.snapshot())
    seen = parent.worker.sample(length=8, timesteps=0)[0].observations.reshape(-1, 83)
    expected = parent.policy(seen)
    seen[:, -1] = 5.5  # The wanted speed, which was always zero for the parent.
    np.testing.assert_allclose(child.policy(seen), expected, atol=1e-6)

    state = child.agent.snapshot()
    assert state["actor_adam.steps"] == state["critic_adam.steps"] == 0
    assert name == "ppo" or state["reward_scale.count"] == 0
    assert name == "ppo" or len(child.agent.replay) == state["updates"] == 0
    noise = (
        child.agent.policy.explore(torch.tensor(seen), torch.ones(len(seen), 21)).detach().numpy()
        - expected
    )
    assert noise.mean() > 0.08
    child.iterate()
    assert child.agent.critic_adam.rate == 3e-4


@each_algorithm
def test_a_resume_restores_everything_and_goes_on_along_the_schedule(name):
    original = build(name, *TOY, "algorithm.lr=1e-3", "algorithm.final_lr_fraction=0")
    for _ in range(4):
        original.iterate()
    saved = copied(original)
    resumed = build(name, *TOY, "algorithm.lr=1e-3", "algorithm.final_lr_fraction=0", "seed=1")
    resumed.resume(copied(original), original.timesteps, original.seconds)
    assert same(saved, copied(resumed))
    if name == "sac":
        assert len(resumed.agent.replay) == 256
        assert resumed.agent.log_temperature != build(name, *TOY).agent.log_temperature
    assert resumed.iterate().timesteps == 320
    assert resumed.agent.critic_adam.rate == pytest.approx(5e-4)
    assert not torch.equal(saved["policy.actor.0.weight"], copied(resumed)["policy.actor.0.weight"])


@each_algorithm
def test_a_trained_policy_treats_left_and_right_alike(name):
    trainer = train(build(name, "stage=hunting", "algorithm.hidden=[15,16]"))
    seen, acted = trainer.env_spec.symmetry
    observations = np.random.default_rng(0).standard_normal((20, 83), np.float32)
    act = trainer.policy
    assert np.abs(act(observations)).max() > 0.01
    np.testing.assert_allclose(act(seen(observations)), acted(act(observations)), atol=1e-4)


@each_algorithm
@pytest.mark.parametrize("cause", ["+stage.env_kwargs.fault=void", "algorithm.lr=1e30"])
def test_numbers_that_stop_being_finite_fail_the_trial(name, cause):
    with pytest.raises(DivergedError, match="not finite"):
        train(build(name, *TOY, cause))


def test_training_follows_the_schedule_of_reward_weights():
    trainer = build("ppo", "stage.reward.alive=3", "+stage.initial_reward.alive=1")
    earned = [trainer.iterate().sums["reward/alive"] / 64 for _ in range(8)]
    assert (earned[0], earned[-1]) == (2, 6)  # A step of training is two of the stage's own.


def test_a_time_limit_ends_training_with_the_schedule_run_down():
    trainer = build("ppo", *TOY, "timesteps=1e9", "time_limit=1e6", "algorithm.final_lr_fraction=0")
    rates = []

    def pass_a_tenth_of_the_limit(metrics):
        rates.append(trainer.agent.critic_adam.rate / trainer.config.algorithm.lr)
        trainer.seconds += 1e5

    trainer.learn(callback=pass_a_tenth_of_the_limit)
    assert rates == pytest.approx(np.linspace(1, 0.1, 10), abs=1e-3)
    assert (trainer.timesteps, trainer.progress) == (640, 1)


def test_time_spent_between_steps_counts_toward_the_limit():
    trainer = build("ppo", *TOY, "timesteps=1e9", "time_limit=1e6", "algorithm.final_lr_fraction=0")
    trainer.seconds_aside = 750_000
    trainer.iterate()
    assert trainer.agent.critic_adam.rate == pytest.approx(trainer.config.algorithm.lr / 4)


@each_algorithm
def test_a_closed_trainer_frees_its_robots_and_replay_at_once(name):
    trainer = build(name)
    trainer.iterate()
    task = weakref.ref(trainer.worker.sampler.task)
    held = [task, weakref.ref(trainer.agent.replay._rows) if name != "ppo" else task]
    trainer.close()
    assert [reference() for reference in held] == [None, None]


@pytest.fixture(params=["real", "pretend"])
def gpu(request, monkeypatch):
    if request.param == "real":
        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
        yield
        return
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with PretendGpu():
        with pytest.raises(RuntimeError, match="two devices"):
            torch.ones(2, device=CUDA) + torch.ones(2)
        yield


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(
    "setting",
    ["ppo", "sac", "td3", "ppo stage=go1 algorithm.optimiser=soap algorithm.advantage_scaling=1"],
)
def test_the_learner_trains_resumes_and_inherits_on_a_gpu(setting):
    trainer = train(build(*setting.split(), gpus=1))
    assert {tensor.device.type for tensor in trainer.agent.state_dict().values()} == {"cuda"}
    seen = np.zeros((1, trainer.env_spec.sizes[0]), np.float32)
    assert trainer.agent.actor_adam.steps > 0
    assert np.isfinite(trainer.policy(seen)).all()

    saved = {name: tensor.cpu() for name, tensor in copied(trainer).items()}
    resumed, child = (build(*setting.split(), gpus=1) for _ in range(2))
    resumed.resume(saved, 256, 1)
    child.inherit(saved)
    for other in (resumed, child):
        np.testing.assert_allclose(other.policy(seen), trainer.policy(seen), atol=0.05)
        assert train(other).timesteps == 512
