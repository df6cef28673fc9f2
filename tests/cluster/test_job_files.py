"""A job is planned again from what travels with it, on a machine without the user's files."""

import shutil

import pytest

from trex_rl.envs.robots.model_file import DEFAULT_MODEL
from trex_rl.errors import BadInputError
from trex_rl.experiment.execution.jobs import PLAN, pack, unpack
from trex_rl.experiment.execution.sweep import Sweep
from trex_rl.experiment.planning.plan import Planner
from trex_rl.files.paths import PRETRAINED


def packed(tmp_path, monkeypatch, *arguments):
    home, job = tmp_path / "my home é", tmp_path / "job"
    (home / "conf" / "stage").mkdir(parents=True)
    (home / "conf" / "stage" / "mine.yaml").write_text("defaults: [walk, _self_]\n")
    (home / "base.yaml").write_text("stage: mine\nseed: range(2)\n")
    (home / "own.yaml").write_text("defaults: [base]\n")
    shutil.copytree(DEFAULT_MODEL.parent, home / "bodies")
    shutil.copy(PRETRAINED / "walk.onnx", home / "start.onnx")
    with monkeypatch.context() as laptop:
        laptop.chdir(home)
        laptop.setenv("OWN_STEPS", "640")
        typed = [argument.format(home=home) for argument in arguments]
        sweep = Sweep(Planner([*typed, f"output={tmp_path / 'out'}"], [home / "conf"], "default"))
        pack(sweep, job)
    shutil.rmtree(home)
    monkeypatch.setenv("OWN_STEPS", "1")
    return sweep, job / PLAN


@pytest.mark.parametrize(
    "arguments",
    [
        ["sweep=own.yaml", "stage.model={home}/bodies/walker.xml", "init_from=start.onnx"],
        [
            "sweep={home}/own.yaml",
            "stage.model=bodies/walker.xml",
            "ppo.lr=interval(0.1,1)",
        ],
        ["algorithm=ppo", "stage=balance", "timesteps='${{oc.decode:${{oc.env:OWN_STEPS}}}}'"],
    ],
)
def test_the_cluster_plans_the_same_trials(arguments, tmp_path, monkeypatch):
    sweep, plan = packed(tmp_path, monkeypatch, *arguments)
    travelled = {file.suffix for file in plan.parent.rglob("*") if file.is_file()}
    assert travelled <= {".json", ".yaml", ".mjz", ".safetensors"}
    again = unpack(plan)
    assert again.trials == sweep.trials
    assert again.planner.inputs.files == sweep.planner.inputs.files
    assert again.planner.name == sweep.planner.name


def test_a_cluster_that_would_train_something_else_says_so(tmp_path, monkeypatch):
    _, plan = packed(tmp_path, monkeypatch, "sweep=own.yaml", "timesteps=640")
    plan.write_text(plan.read_text().replace("timesteps=640", "timesteps=64"))
    with pytest.raises(BadInputError, match="same versions"):
        unpack(plan)
