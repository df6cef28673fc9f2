"""A job is planned again from what travels with it, on a machine without the user's files."""

import os
import shutil

import pytest
import wandb

from trex_rl.envs.robots.model_file import DEFAULT_MODEL
from trex_rl.errors import BadInputError
from trex_rl.experiment.execution.job_needs import read_variables_from
from trex_rl.experiment.execution.jobs import PLAN, pack, unpack
from trex_rl.experiment.execution.sweep import Sweep
from trex_rl.experiment.planning.plan import Planner
from trex_rl.files.paths import PRETRAINED

UNUSED = "password: not-for-the-cluster\nkey: ${oc.env:OWN_SECRET}\n"
HOME = {
    "own.yaml": "defaults: [between]\n",
    "between.yaml": "defaults: [base]\n",
    "base.yaml": """
        # seed: ${oc.env:OWN_SECRET}
        stage: mine
        seed: range(2)
        wandb.project: ${oc.env:OWN_SECRET}
        other.timesteps: ${oc.env:OWN_SECRET}
    """,
    "conf/stage/mine.yaml": "defaults: [shared, _self_]\n",
    "conf/stage/shared.yaml": "defaults: [walk, _self_]\n",
    "conf/experiment/quick.yaml": "timesteps: 128\n",
    "conf/stage/other.yaml": UNUSED,
    "conf/stage/unrelated.yaml": UNUSED,
    "conf/experiment/unrelated.yaml": UNUSED,
    "conf/deployment/secrets.yaml": UNUSED,
    "secrets.yaml": UNUSED,
}


@pytest.fixture(autouse=True)
def as_a_new_process():
    wandb.teardown()
    yield
    wandb.teardown()
    read_variables_from(os.environ.get)


def packed(tmp_path, monkeypatch, *arguments):
    home, job = tmp_path / "my home é", tmp_path / "job"
    for name, text in HOME.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    shutil.copytree(DEFAULT_MODEL.parent, home / "bodies")
    shutil.copy(PRETRAINED / "walk.onnx", home / "start.onnx")
    with monkeypatch.context() as laptop:
        laptop.chdir(home)
        laptop.setenv("OWN_STEPS", "640")
        laptop.setenv("OWN_SECRET", "not-for-the-cluster")
        typed = ["wandb.project=own", *(argument.format(home=home) for argument in arguments)]
        sweep = Sweep(Planner([*typed, f"output={tmp_path / 'out'}"], [home / "conf"], "default"))
        pack(sweep, job)
    shutil.rmtree(home)
    monkeypatch.setenv("OWN_STEPS", "1")
    return sweep, job / PLAN


@pytest.mark.parametrize(
    "arguments",
    [
        ["sweep=own.yaml", "stage.model={home}/bodies/walker.xml", "init_from=start.onnx"],
        ["sweep=own.yaml", "+experiment=quick"],
        [
            "sweep={home}/own.yaml",
            "stage.model=bodies/walker.xml",
            "ppo.lr=interval(0.1,1)",
        ],
        ["algorithm=ppo", "stage=balance", "timesteps='${{oc.decode:${{oc.env:OWN_STEPS}}}}'"],
    ],
)
@pytest.mark.system
def test_the_cluster_plans_the_same_trials(arguments, tmp_path, monkeypatch):
    sweep, plan = packed(tmp_path, monkeypatch, *arguments)
    travelled = [file for file in plan.parent.rglob("*") if file.is_file()]
    assert not [file for file in travelled if b"not-for-the-cluster" in file.read_bytes()]
    assert not {"secrets.yaml", "unrelated.yaml", "full.yaml"} & {file.name for file in travelled}
    again = unpack(plan)
    assert again.trials == sweep.trials
    assert os.environ["OWN_STEPS"] == "1"
    assert again.planner.inputs.files == sweep.planner.inputs.files
    assert again.planner.name == sweep.planner.name


def test_a_cluster_that_would_train_something_else_says_so(tmp_path, monkeypatch):
    _, plan = packed(tmp_path, monkeypatch, "sweep=own.yaml", "timesteps=640")
    plan.write_text(plan.read_text().replace("timesteps=640", "timesteps=64"))
    with pytest.raises(BadInputError, match="same versions"):
        unpack(plan)


@pytest.mark.parametrize("mode", ["offline", "disabled"])
@pytest.mark.parametrize("chosen_in", ["variable", "settings file"])
def test_a_job_uploads_nothing_if_the_users_wandb_would_not(mode, chosen_in, tmp_path, monkeypatch):
    with monkeypatch.context() as laptop:
        if chosen_in == "variable":
            laptop.setenv("WANDB_MODE", mode)
        else:
            laptop.setitem(HOME, "wandb/settings", f"[default]\nmode = {mode}\n")
        _, plan = packed(tmp_path, monkeypatch, "sweep=own.yaml")
    assert unpack(plan).config.wandb.mode == mode
