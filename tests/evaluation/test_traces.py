"""Episodes one by one: why they end, and that a replay is the episode that was evaluated."""

import numpy as np
import pytest
from helpers import ROOT, frames, need_gl

from trex_rl.envs.stage import Stage
from trex_rl.evaluation.axes import in_test
from trex_rl.evaluation.endings import Ending, worst
from trex_rl.evaluation.episodes import evaluate
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.evaluation.trace import trace
from trex_rl.evaluation.video import Scene
from trex_rl.training.policies import read_policy

SHOVED = ["pretrained", "stage=go1", "stage.push_speed=5", "--test", "pushes", "--episodes", 3]
BODY = """<mujoco><worldbody><body pos="0 0 .31" gravcomp="1"><freejoint/>
<geom size=".1" mass="2"/><geom size=".05" pos="0 0 -.25" mass="0"/><site name="jet"/></body>
</worldbody><actuator><motor site="jet" gear="{gear}" ctrlrange="-1 1"/></actuator></mujoco>"""


def read_table(file):
    return np.genfromtxt(file, delimiter=",", names=True, deletechars="")


@pytest.mark.parametrize(
    ("gear", "cause"),
    [("0 0 0 .1 0 0", "tilt"), ("0 0 -60 0 0 0", "height"), ("4000 0 0 0 0 0", "blow-up")],
)
def test_an_episode_says_when_and_why_it_ended(tmp_path, gear, cause):
    body = BODY.format(gear=gear).replace('mass="0"', 'mass="0" contype="0" conaffinity="0"')
    (tmp_path / "body.xml").write_text(body)
    stage = Stage.bundled("walk", model=str(tmp_path / "body.xml"))
    found = evaluate(lambda seen: np.array([[0.0], [1]]), stage, 2)
    idle, driven = found.endings
    assert (driven.episode, driven.cause) == (1, cause)
    assert driven.seconds < idle.seconds
    assert driven.seconds / idle.seconds == pytest.approx(
        driven.metrics["episode_length"] / idle.metrics["episode_length"]
    )
    assert worst(found.endings, stage) is driven


def test_a_catch_and_a_time_limit_are_no_failures():
    act = OnnxPolicy(read_policy("pretrained", "hunting"))
    caught, late = (
        evaluate(act, Stage.bundled("hunting", episode_steps=steps), 1).endings[0].cause
        for steps in (1000, 5)
    )
    assert (caught, late) == ("goal", "time")


@pytest.mark.parametrize(("goal", "expected"), [("max", 0), ("min", 2)])
def test_without_a_failure_the_worst_has_the_worst_objective(goal, expected):
    endings = [
        Ending(None, index, 20, "time", {"watts": watts, "episode_return": 0})
        for index, watts in enumerate([1, np.nan, 3])
    ]
    assert (
        worst(endings, Stage.bundled("joystick", objective="watts", goal=goal)).episode == expected
    )


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("go1", {"tests": {"hard": {"pushed": 1, "push_speed": 4, "rough": 1, "randomised": 1}}}),
        ("balance", {"push_speed": 2.5}),
    ],
)
def test_an_episode_alone_is_the_one_that_was_evaluated(name, changes):
    stage, policy = Stage.bundled(name, **changes), read_policy("pretrained", name)
    for ending in evaluate(OnnxPolicy(policy), stage, 5, seed=3).endings[2:]:
        found = trace(Scene(in_test(stage, ending.test), policy, seed=3, episode=ending.episode))
        assert (found.seconds, found.cause) == (ending.seconds, ending.cause)
        assert ending.cause != "time"
        total = found.columns["reward"].sum()
        assert total == pytest.approx(ending.metrics["episode_return"], rel=1e-6)
        outline = found.outline()
        assert len(outline["seconds"]) <= 200
        assert outline["seconds"][-1] == ending.seconds


def test_a_trace_shows_the_push_and_the_fall_and_names_the_command_that_plays_it(cli):
    summary = cli("eval", *SHOVED).out
    said = cli("eval", *SHOVED, "--trace", "steps.csv", "--record", "clip.npz").out.splitlines()
    assert said[0].endswith("when the trunk tilted too far.")
    assert "3 of 3 episodes failed: 3 tilt. " + said[0] in summary
    assert said[-1].endswith(f"stage.push_speed=5 --test pushes --episode {said[0].split()[1]}")
    steps, clip = read_table("steps.csv"), np.load("clip.npz")
    assert f"after {steps['seconds'][-1]:g} s" in said[0]
    assert steps["trunk/tilt"][-1] > 90 > steps["trunk/tilt"][:-1].max()
    pushed = np.flatnonzero(steps["trunk/push"])[0]
    assert steps["trunk/tilt"][:pushed].max() < 20
    assert abs((steps["speed/ahead"] - steps["command/ahead"])[pushed - 20 : pushed].mean()) < 0.3
    groups = [name.partition("/")[0] for name in steps.dtype.names]
    assert [groups.count(name) for name in ("contact", "torque", "load")] == [4, 12, 12]
    assert (clip["fps"], clip["qpos"].shape) == (50, (len(steps) + 1, 19))
    assert clip["qpos"][1:, 2] == pytest.approx(steps["trunk/height"], abs=1e-4)


def test_the_load_is_the_torque_over_its_limit():
    stage = Stage.bundled("joystick", motor_strength=0.05)
    found = trace(Scene(stage, episode=0))
    knee = next(name for name in found.group("load") if "calf" in name)
    torque, load = found.group("torque")[knee], found.group("load")[knee]
    assert (found.cause, np.abs(load).max()) == ("height", 1)
    assert torque == pytest.approx(load * np.abs(torque).max())


def test_a_gymnasium_episode_has_a_trace_but_no_clip(cli):
    (trial,) = ROOT.glob("tests/released/format-1/trials/ppo-*")
    cli("eval", trial, "--episode", 1, "--trace", "steps.csv")
    assert read_table("steps.csv").dtype.names[:3] == ("seconds", "reward", "action/0")
    cli("eval", trial, "--episode", 1, "--trace", "steps.svg")
    assert "legged" in cli("eval", trial, "--record", "clip.npy", expect=2).err


@pytest.mark.parametrize("name", ["a.csv", "a.png", "a.npz", "a.npy"])
def test_a_file_of_the_users_stays_and_an_earlier_output_is_replaced(cli, tmp_path, name):
    option = "--record" if ".np" in name else "--trace"
    command = ["eval", "pretrained", "stage=hunting", "--episode", 0, option, name]
    (tmp_path / name).write_text("mine")
    assert "it stays" in cli(*command, expect=2).err
    assert (tmp_path / name).read_text() == "mine"
    (tmp_path / name).unlink()
    cli(*command)
    cli(*command, expect=2 if name == "a.npy" else 0)  # Which has no room for a mark.


@pytest.mark.system
def test_a_film_of_an_episode_lasts_as_long_as_it_does(cli):
    need_gl()
    cli("eval", *SHOVED, "--trace", "steps.csv")
    small = ["video.width=64", "video.height=48", "video.fps=10"]
    cli("view", *SHOVED, "--episode", "worst", "--video", "fall.mp4", *small)
    seconds = read_table("steps.csv")["seconds"][-1]
    assert len(frames("fall.mp4")) / 10 == pytest.approx(seconds + 0.6, abs=0.11)
