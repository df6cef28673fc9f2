"""Hydra as its users type it."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

FILES = {
    "experiment/quick.yaml": "# A comment.\n# @package _global_\ndefaults:\n"
    "  - override /algorithm: sac\n  - override /stage: hunting\n"
    "seed: 7\nalgorithm:\n  lr: 1e-5\nstage:\n  reward: {bite: 3}\n",
    "experiment/slow.yaml": "# @package algorithm\nlr: 1.0e-6\n",
    "video/tiny.yaml": "width: 8\n",
    "mine.yaml": "defaults:\n  - config\n  - override algorithm: td3\n  - experiment: slow\n"
    "  - _self_\ntimesteps: 77\nhydra:\n  run:\n    dir: from_file\n",
    "many.yaml": "hydra:\n  mode: MULTIRUN\n  sweeper:\n    params:\n      seed: 1,2\n"
    "  run: {dir: one}\n  sweep: {dir: several}\n",
    "stage/calm.yaml": "# @package _global_\ndefaults:\n  - /stage/balance@stage\n  - _self_\n"
    "stage: {pushes: false}\nseed: 4\ntime_limit: 9\n",
    "stage/marked.yaml": "# @package _global_\nseed: 1\n",
    "stage/short.yml": "defaults: [balance, _self_]\n",
    "stage/été.yaml": "defaults: [balance, _self_]\n",
    "accents.yaml": "stage: été\noutput: runs/é (1)\nwandb: {project: 恐竜, entity: Zoë}\n",
    "algorithm/wide.yaml": "# @package algorithm\ndefaults: [ppo, _self_]\nhidden: [512]\n",
}


@pytest.fixture
def train(cli, tmp_path):
    for name, text in FILES.items():
        (tmp_path / "conf" / name).parent.mkdir(parents=True, exist_ok=True)
        encoding = "utf-8" if name.startswith(("stage/calm", "algorithm/")) else "utf-8-sig"
        (tmp_path / "conf" / name).write_text(text, encoding=encoding, newline="\r\n")
    return lambda line, **options: cli("train", "--config-dir=conf", *line.split(), **options)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("+experiment=quick", {"algorithm.name": "sac", "algorithm.lr": 1e-5, "seed": 7}),
        ("+experiment=quick", {"stage.reward.bite": 3, "stage.reward.fall": -680}),
        ("seed=1 algorithm=td3 +experiment=quick", {"seed": 1, "algorithm.name": "td3"}),
        ("+experiment=slow +video=tiny", {"algorithm.lr": 1e-6, "video.width": 8}),
        ("--config-name mine", {"algorithm.name": "td3", "algorithm.lr": 1e-6, "timesteps": 77}),
        ("-cn mine.yaml", {"output": "from_file"}),
        ("-cn config", {"algorithm.name": "ppo", "output": None}),
        ("-cn many", {"output": "several", "seed": 1}),
        ("-cn many seed=3", {"output": "one"}),
        ("hydra.run.dir=runs/é hydra.job.chdir=false", {"output": "runs/é"}),
        ("hydra.sweep.dir=runs/${now:%Y}", {"output": f"runs/{time.strftime('%Y')}"}),
        ("stage=calm", {"stage.pushes": False, "seed": 4, "time_limit": 9}),
        ("-cn accents", {"stage.name": "été", "output": "runs/é (1)", "wandb.project": "恐竜"}),
        ("algorithm=wide", {"algorithm.hidden": [512]}),
        ("~stage.gate.survival_rate", {"stage.gate": {}}),
        ("~stage.gate.survival_rate={min:0.8}", {"stage.gate": {}}),
    ],
)  # fmt: skip
def test_gives_the_config_that_hydra_would(train, line, expected):
    config = yaml.safe_load(train(f"{line} --cfg job").out)
    for key, value in expected.items():
        found = config
        for part in key.split("."):
            found = found[part]
        assert found == value, key


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("+experiment=quik", "Did you mean 'quick'"),
        ("+experiment=quick,slow", "same output"),
        ("--config-name mien", "Did you mean 'mine'"),
        ("~stage.reward.slip=5", "it is -0.1, not 5"),
        ("~algorithm", "algorithm=..."),
        ("hydra/launcher=joblib", "resources.max_concurrent"),
        ("hydra/sweeper=optuna", "interval"),
        ("hydra.sweep.subdir=x", "named by its id"),
        ("hydra.job.chdir=true", "current folder"),
        ("hydra.verbose=true", "--help"),
        ("stage=marked", "byte order mark"),
        ("stage=short", "short.yml to short.yaml"),
        ("--cfg hydra", "--cfg job"),
    ],
)
def test_says_what_to_use_where_it_cannot_apply(train, line, words):
    assert words in train(line, expect=2).err


def test_info_names_the_files(train):
    shown = train("+experiment=quick --info").out
    assert all(name in shown for name in ("algorithm/sac.yaml", "experiment/quick.yaml", "bite: 3"))
    assert "bite" not in train("+experiment=quick --info defaults-tree").out


@pytest.mark.system
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sw", ["sweep"]),
        ("sweep alg", ["algorithm.", "algorithm="]),
        ("sweep algorithm=ppo,s", ["ppo,sac"]),
        ("sweep algorithm=sac algorithm.ta", ["algorithm.target_noise=", "algorithm.tau="]),
        ("sweep hunting.reward.bi", ["hunting.reward.bite="]),
        ("train --config-dir conf +experiment=q", ["quick"]),
    ],
)
def test_bash_completes(train, line, expected):
    script = (
        'eval "$(trex-rl -sc install=bash)"; COMP_LINE="trex-rl $1"; COMP_POINT=${#COMP_LINE}; '
        '_trex_rl trex-rl; printf "%s\\n" "${COMPREPLY[@]}"'
    )
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    shown = subprocess.check_output(["bash", "-c", script, "-", line], env=os.environ | path)
    assert shown.decode().split() == expected
