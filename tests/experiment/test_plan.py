import shlex

import pytest
from helpers import config, plan
from hypothesis import given
from hypothesis import strategies as st

from trex_rl.agents.settings import ALGORITHMS, PPOSettings
from trex_rl.config.overrides import parse_override, spell
from trex_rl.errors import BadInputError
from trex_rl.experiment.planning.plan import Planner
from trex_rl.files.paths import SWEEPS

CHAIN = "stage=balance,locomotion,hunting"


def ids(*overrides, **options):
    return [trial.record.id for trial in plan(*overrides, **options)]


@pytest.mark.parametrize("name", sorted(file.stem for file in SWEEPS.glob("*.yaml")))
def test_every_bundled_sweep_plans(name):
    assert plan(sweep=name)


def test_the_named_sweeps_have_their_shapes():
    default, smoke, full = (plan(sweep=name) for name in ("default", "smoke", "full"))
    assert (len(default), len(smoke), len(full)) == (45, 18, 45)
    assert {trial.config.timesteps for trial in smoke} == {2048}
    assert (default[0].config.gates, full[0].config.gates) == ("report", "block")


def test_stages_chain_per_algorithm_and_seed_in_any_order():
    trials = plan("algorithm=ppo,td3", "stage=hunting,balance,locomotion", "seed=3,4")
    parents = {"balance": None, "locomotion": "balance", "hunting": "locomotion"}
    for trial in trials:
        own, parent = trial.record, trial.parent and trial.parent.record
        assert (parent and parent.stage) == parents[own.stage]
        assert not parent or (parent.algorithm, parent.seed) == (own.algorithm, own.seed)


def test_aimed_overrides_reach_only_their_trials_and_variants_share_parents():
    trials = plan(
        "algorithm=ppo,sac",
        CHAIN,
        "ppo.clip=0.1",
        "hunting.reward.bite=5,6",
        "sac.hunting.timesteps=77",
    )
    assert len(trials) == 8
    for trial in trials:
        own, hunting = trial.config, trial.record.stage == "hunting"
        assert getattr(own.algorithm, "clip", 0.1) == 0.1
        assert (own.timesteps == 77) == (hunting and own.algorithm.name == "sac")
        assert trial.record.swept == ["hunting.reward.bite"] * hunting
    assert len({trial.record.parent for trial in trials if trial.record.stage == "hunting"}) == 2


def test_a_precise_aim_wins_in_one_source_and_the_command_wins_over_a_file():
    assert config("ppo.lr=0.1", "algorithm.lr=0.2").algorithm.lr == 0.1
    for key in ("timesteps", "stage.timesteps"):
        assert {trial.config.timesteps for trial in plan(f"{key}=9", sweep="default")} == {9}


def test_a_trials_command_plans_that_trial():
    for trial in plan(
        "seed=1", "hunting.timesteps=9", "ppo.lr=0.1,0.2", "algorithm.hidden=[8,8]", sweep="default"
    ):
        assert ids(*shlex.split(trial.record.command)[3:])[-1] == trial.record.id


def test_ids_follow_what_decides_the_result():
    base = ids(CHAIN)
    assert (
        ids(CHAIN, "video.enabled=false", "checkpoint_every=5", "wandb.project=x", "gates=report")
        == base
    )
    assert ids(CHAIN, "balance.gate.survival_rate.min=0.1", "hunting.reward.lifted=0") == base
    assert ids(CHAIN, "seed=range(2)")[::2] == base
    changed = ids(CHAIN, "locomotion.algorithm.lr=0.1")
    assert [old == new for old, new in zip(base, changed, strict=True)] == [True, False, False]


def test_ids_survive_a_key_added_in_a_later_release(monkeypatch):
    class Later(PPOSettings):
        novelty: float = 0.5

    before = ids()
    monkeypatch.setitem(ALGORITHMS, "ppo", Later)
    assert ids() == ids("+algorithm.novelty=0.5") == before != ids("+algorithm.novelty=1")


def test_the_id_of_a_fully_stated_trial_never_changes():
    settings = (
        "{num_envs:4,rollout_length:8,hidden:[8],critic_hidden:[8],symmetry:true,lr:0.001,final_lr_fraction:0.1,"
        "gamma:0.9,noise:0.5,warm_noise:0.3,epochs:2,minibatch_size:16,gae_lambda:0.9,clip:0.2,target_kl:0.1,"
        "entropy:0,max_grad_norm:1,saturation_cost:0,max_ratio:20000}"
    )
    overrides = [
        f"algorithm.{key}={spell(value)}"
        for key, value in parse_override(f"a={settings}").values[0].items()
    ]
    pendulum = ["stage=gym", "stage.env_id=Pendulum-v1", "timesteps=100"]
    assert ids(*pendulum, *overrides) == ["ppo-gym-s0-30901159"]


def test_more_seeds_share_the_default_output_and_other_settings_do_not():
    def output(*overrides):
        return Planner(overrides, sweep="default").default_output

    assert output() == output("seed=range(5)", "force=true", "search.trials=9") == "runs/default"
    assert output("algorithm.lr=0.1") != output("algorithm.lr=0.2")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_users_own_stage_algorithm_and_sweep(tmp_path, encoding, newline):
    folder = tmp_path / "my conf é"
    files = {
        "stage/sprint.yaml": "defaults: [locomotion, _self_]\nspeed: 7\nreward:\n  power: 0\n",
        "algorithm/patient.yaml": "defaults: [ppo, _self_]\ngamma: 0.999\n",
        "sweeps/mine.yaml": "algorithm: patient\nstage: [balance, sprint]\n"
        "sprint:\n  algorithm.lr: 1e-4,1e-3\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text, encoding=encoding, newline=newline)
    _, slow, fast = plan("sweep=mine", config_dirs=[folder])
    assert (slow.config.algorithm.lr, fast.config.algorithm.lr) == (1e-4, 1e-3)
    assert (slow.config.algorithm.gamma, slow.config.stage.speed) == (0.999, 7)
    assert slow.config.algorithm.entropy == config("stage=locomotion").algorithm.entropy
    assert "power" not in slow.record.reward
    assert slow.parent.record.stage == "balance"


def test_interpolation_and_globs_work_as_in_hydra():
    assert config(
        "algorithm.critic_hidden=${algorithm.hidden}", "algorithm.hidden=[7]"
    ).algorithm.critic_hidden == (7,)
    assert len(plan("algorithm=glob(*,exclude=sac)")) == 2


SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text("ab1 ,'\"=é/:[]()\\", max_size=6)
)


@given(st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3), max_leaves=4))
def test_any_value_survives_being_spelt(value):
    assert parse_override(f"key={spell(value)}").values == (value,)


@pytest.mark.parametrize("text", ["", "\n", "# algorithm: sac\n", "{}", "---\n"])
def test_a_sweep_file_that_says_nothing_is_refused(tmp_path, text):
    (tmp_path / "empty.yaml").write_text(text)
    with pytest.raises(BadInputError, match="KEY: VALUE"):
        plan(sweep=str(tmp_path / "empty.yaml"))


@pytest.mark.parametrize(
    "typed",
    ["interval(-1.5,0)", "int(interval(2,8))", "tag(log,interval(1e-5,1))",
     "tag(log,int(interval(2,8)))"],
)  # fmt: skip
def test_a_range_is_shown_as_it_can_be_typed(typed):
    values = parse_override(f"key={typed}").values
    assert parse_override(f"key={values}").values == values


def test_the_go1s_polish_phases_no_reward_in_and_is_tested_as_its_parent():
    first, polish = plan("sweep=go1", "seed=0")
    assert polish.parent is first
    assert first.config.stage.initial_reward
    assert polish.config.stage.initial_reward == {}
    scored = [each.config.stage.model_extra for each in (first, polish)]
    assert scored[0] == scored[1]
    assert polish.config.stage.tests == first.config.stage.tests


@pytest.mark.parametrize("empty", ["0", "false", "[]", "''"])
def test_only_null_stands_for_no_initial_reward(empty):
    with pytest.raises(BadInputError, match="initial_reward"):
        plan("stage=go1_polish", f"stage.initial_reward={empty}")


def test_settings_that_the_policy_carries_are_ranked_together():
    slow, quick = (each.record for each in plan("stage=go1", "stage.clock.hertz=2,3", "seed=0"))
    assert slow.id != quick.id
    assert slow.evaluated == quick.evaluated


@pytest.mark.parametrize(("wanted", "filmed"), [("null", 3), (0, 0), (2, 2), (9, 3)])
def test_only_short_evaluations_are_filmed_during_training(wanted, filmed):
    first, *_ = plan("evaluation.during=3", f"video.during={wanted}")
    assert first.config.videos_during == filmed
