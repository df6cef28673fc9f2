import json
import shlex

import pytest
from helpers import plan

from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.files.paths import PRETRAINED

INF = float("inf")
# Over 30 episodes.
CASES = {
    "stage=balance stage.pushes=false": {
        "episode_length": (1000, 1000),
        "mean_forward_velocity": (-0.02, 0.02),
    },
    "stage=balance": {"survival_rate": (0.9, 1)},
    "stage=locomotion": {
        "mean_forward_velocity": (4.5, INF),
        "episode_length": (990, 1000),
        "gait_symmetry": (0.9, 1),
        "stride_frequency": (1, 3.5),
        "cost_of_transport": (0, 0.7),
        "alternation": (0.95, 1),
    },
    "stage=locomotion stage.speed=7.5": {
        "mean_forward_velocity": (6, INF),
        "survival_rate": (1, 1),
        "alternation": (0.95, 1),
    },
    "stage=locomotion stage.speed=1": {
        "mean_forward_velocity": (0.85, 1.15),
        "airborne_share": (0, 0.1),
    },
    "stage=hunting": {"success_rate": (0.99, 1), "episode_length": (0, 175)},
    "stage=hunting stage.prey=fleeing": {"success_rate": (0.9, 1)},
    "stage=walk": {
        "mean_forward_velocity": (1, 1.2),
        "episode_length": (1000, 1000),
        "gait_symmetry": (0.85, 1),
    },
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.system
def test_shipped_policies_keep_their_skills(cli, case):
    found = json.loads(cli("eval", "pretrained", *case.split(), "--episodes", 30, "--json").out)
    for name, (low, high) in CASES[case].items():
        assert low <= found[name] <= high, name


@pytest.mark.system
def test_the_shipped_go1_follows_the_joystick(cli):
    found = json.loads(cli("eval", "pretrained", "stage=go1", "--episodes", 10, "--json").out)
    # With room for two falls in the 30 episodes.
    assert found["reward"] > 27.5
    assert found["linear_tracking"] > 880
    assert found["angular_tracking"] > 445
    assert found["energy"] < 0.11
    assert found["alternation"] > 0.95


@pytest.mark.parametrize("stage", ["balance", "locomotion", "hunting", "walk", "go1"])
def test_each_carries_a_command_that_trains_it(stage):
    command = shlex.split(
        OnnxPolicy((PRETRAINED / f"{stage}.onnx").read_bytes()).metadata["command"]
    )
    assert command[:3] == ["trex-rl", "train", "-m"]
    assert plan(*command[3:])[-1].record.stage == {"go1": "go1_polish"}.get(stage, stage)


def test_one_can_start_the_next_stage():
    parents, named, own = (
        plan("stage=hunting", f"init_from=pretrained{which}")[0].start
        for which in ("", ":locomotion", ":hunting")
    )
    assert parents.endswith(".safetensors")
    assert parents == named != own
