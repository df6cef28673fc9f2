"""The user's own terms, tasks and agents, as `module:name`."""

import json
import shutil
import sys

import numpy as np
import pytest
import torch
from helpers import ROOT, SMALL, TOY, config, lines, plan, rows, run, states

import trex_rl
from trex_rl.runtime.user_code import code_digest, own_files

TERM = "+stage.reward.mine=1 +stage.terms.mine=own_code:"
REFUSED = {
    TERM + "missing": "own_code:missing: Unknown name 'missing'",
    TERM + "constant": "own_code:constant failed",
    TERM + "scalar": "own_code:scalar failed: ValueError: it must give the shape (7,)",
    TERM + "column": "own_code:column failed: ValueError: it must give the shape (7,)",
    TERM + "void": "own_code:void failed: ValueError: it gave a NaN",
    TERM + "raising": "own_code:raising failed (own_code.py, line",
    "+stage.reward.mine=0 +stage.terms.mine=nowhere:term": "No module named 'nowhere'",
    "+stage.reward.mine=1 +stage.terms.mine=own_code.py:height": "write module:name",
    "+stage.reward.mine=1 +stage.terms.mine=__main__:term": "Move it into a module",
    "+stage.terms.mine=own_code:height": "needs a weight",
    "+stage.terms.tilt=own_code:height": "has a term of that name",
    f"{' '.join(TOY)} {TERM}height": "needs a legged task",
    "stage.task=nowhere:Task": "No module named 'nowhere'",
    "stage.task=own_code:height": "must be a subclass",
    "stage.task=own_code:OneRow": "own_code:OneRow failed: ValueError: observe() must give",
    "stage.task=own_code:Doubles": "own_code:Doubles failed: TypeError: observe() must give",
    "stage.task=own_code:Unmirrored": "symmetry does not fit",
    "stage.task=own_code:WideTerm": "own_code:WideTerm failed",
    "stage.task=own_code:Unfinished +stage.reward.fall=1": "make_robot",
    "algorithm.name=own_code:Crouch": "must be a subclass",
    "algorithm.name=own_agents:Unreduced": "algorithm.name=own_agents:Unreduced failed",
    "algorithm=ppo algorithm.name=own_agents:Soft": "Use algorithm=sac",
    "algorithm.name=sac": "Use algorithm=sac",
}


@pytest.mark.parametrize("overrides", REFUSED)
def test_code_that_breaks_its_contract_is_named_before_any_trial(cli, tmp_path, overrides):
    assert REFUSED[overrides] in cli("train", *overrides.split(), expect=2).err
    assert not list(tmp_path.iterdir())


def test_a_term_is_weighted_logged_and_evaluated_like_ours():
    logged, term = [], ["+stage.terms.mine=own_code:height", "+stage.reward.mine=2"]
    own, plain = trex_rl.Trainer(*SMALL, *term), trex_rl.Trainer(*SMALL)
    gain = own.evaluate(1)["episode_return"] - (means := plain.evaluate(1))["episode_return"]
    assert gain == pytest.approx(2 * means["mean_pelvis_height"] * means["episode_length"])
    own.learn(1, logged.append)
    step_size = own.worker.sampler.task.step_size
    assert logged[0]["reward/mine"] / step_size == pytest.approx(2 * 1.1, abs=0.05)


def test_a_term_that_goes_wrong_later_is_named_too():
    trainer = trex_rl.Trainer(*SMALL, *(TERM + "void_later").split())
    with pytest.raises(trex_rl.BadInputError, match="own_code:void_later"):
        trainer.learn(1000)


def test_a_term_without_weight_is_the_trial_without_it():
    off, on = plan("+stage.reward.mine=0,1", "+stage.terms.mine=own_code:height")
    assert off.record.id == plan()[0].record.id != on.record.id


@pytest.mark.system
def test_a_task_or_agent_brings_the_files_of_the_one_that_it_extends():
    (trial,) = plan(
        "stage.task=own_code:Crouch", "algorithm.name=own_agents:Soft", "seed=0", sweep="default"
    )
    assert (trial.record.algorithm, trial.record.stage) == ("sac", "balance")
    usual = config("sweep=default", "algorithm=sac", "stage=balance")
    assert trial.config.algorithm.n_step == usual.algorithm.n_step
    assert trial.config.stage.reward == usual.stage.reward | {"low": 0.5}


def test_the_example_agent_learns_by_its_own_loss():
    agent = "algorithm.name=examples.own_agent:PenalisedPPO"
    toy = [*TOY, *SMALL, "algorithm.lr=5e-3", "algorithm.gamma=0.3", "algorithm.minibatch_size=32"]
    own = trex_rl.Trainer(*toy, agent, "timesteps=4000").learn()
    np.testing.assert_allclose(own.predict([[-0.8], [0.8]]), [[3.2], [4.8]], atol=0.2)
    first, second = (
        trex_rl.Trainer(*toy, agent, f"algorithm.penalty={weight}").learn(1).agent.policy.log_std
        for weight in (1, 50)
    )
    assert not torch.equal(first, second)


@pytest.mark.system
def test_the_examples_run_in_a_sweep_with_a_remote_worker_and_an_edit_retrains(tmp_path, cli):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    assert all(len(file.read_text().splitlines()) < 40 for file in tmp_path.glob("examples/*.py"))
    command = [
        "train", "-m", *SMALL, "timesteps=128", "evaluation={episodes:1,during:0}", "output=out",
        "video.enabled=false", "wandb.mode=disabled", "stage=balance,custom",
        "algorithm.name=examples.own_agent:PenalisedPPO", "custom.task=examples.own_task:Pirouette",
        "+balance.terms.wag=examples.own_term:tail_wag", "+balance.reward.wag=1",
        "balance.resources.env_runners=1",
    ]  # fmt: skip
    run(*command, cwd=tmp_path)
    output = tmp_path / "out"
    (wagging, state), (turning, _) = states(output).items()
    assert len(state["runner_nodes"]) == 1
    assert lines(wagging)[-1]["reward/wag"] > 0
    assert "reward/turn" in lines(turning)[-1]
    term, original = tmp_path / "examples/own_term.py", (ROOT / "examples/own_term.py").read_text()
    assert {file.read_text() for file in output.glob("code/*/examples/own_term.py")} == {original}
    stored = json.loads((wagging / "eval.json").read_text())
    assert json.loads(run("eval", wagging, "--json", cwd=tmp_path).stdout) == stored

    term.write_text(original.replace(", 1)", ", 0.0)"))
    printed = run(*command[:-1], cwd=tmp_path)
    assert "Your code or its data has changed since 1 of the trials" in printed.stderr
    assert [(row["stage"], row["status"]) for row in rows(output)] == [
        ("balance", "done"), ("custom", "done"), ("balance", "done"),
    ]  # fmt: skip
    assert lines(output / rows(output)[-1]["path"])[-1]["reward/wag"] == 0


def test_a_digest_covers_what_a_module_imports_and_nothing_beside_it(tmp_path, monkeypatch):
    files = {
        "shop/__init__.py": "ENTRY = 'shop.envs:Env'",
        "shop/envs.py": "import numpy, json\nfrom . import parts\nfrom .deep.more import x",
        "shop/parts.py": "def later():\n    import beside",
        "shop/deep/more.py": "x = 1\ny = 2",
        "beside.py": "import shop",
    }
    for name, text in {**files, "shop/plot.py": "", "unrelated.py": ""}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    found = own_files(["shop"])
    assert set(found) == set(files)
    assert "shop" not in sys.modules
    (tmp_path / "shop/deep/more.py").write_text("x = 1\ny = 2", newline="\r\n")
    assert code_digest(own_files(["shop"])) == code_digest(found)
    (tmp_path / "beside.py").write_text("import shop as other")
    assert code_digest(own_files(["shop"])) != code_digest(found)
    assert code_digest(own_files(["gymnasium.envs", "trex_rl"])) is None
