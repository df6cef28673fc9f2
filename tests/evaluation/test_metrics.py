"""Made-up motion with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trex_rl.envs.stage import Bound, Stage
from trex_rl.envs.task import Motion
from trex_rl.evaluation.episodes import Evaluation, evaluate
from trex_rl.evaluation.gates import gate_misses
from trex_rl.evaluation.metrics import measure

DT = 0.01


def feet(period=40, offset=0.5, stances=(0.35, 0.35), steps=1000):
    time = np.arange(steps)[:, None] + [0, round(period * offset)]
    return time % period < np.round(np.multiply(stances, period))


def figures(feet_down, speed=4.0, **changes):
    steps = len(feet_down)
    motion = Motion(
        position=np.stack(
            [speed * DT * np.arange(1, steps + 1), np.zeros(steps), np.full(steps, 1.05)], 1
        ),
        forward_velocity=np.full(steps, speed),
        heading_alignment=np.full(steps, 0.9),
        specific_power=np.full(steps, 2.0),
        fallen=np.zeros(steps, bool),
        feet_down=feet_down,
        prey_distance=np.abs(np.linspace(-3, 3, steps + 1)[:-1]) + 0.4,
    )
    episode = {"episode_length": steps, **measure(motion._replace(**changes), DT)}
    return Evaluation([episode], {}).means()


def test_a_run():
    assert figures(feet()) == pytest.approx(
        {
            "episode_length": 1000,
            "mean_forward_velocity": 4,
            "gait_symmetry": 1,
            "stride_frequency": 2.5,
            "cost_of_transport": 0.5,
            "mean_pelvis_height": 1.05,
            "mean_heading_alignment": 0.9,
            "success_rate": None,
            "min_prey_distance": 0.4,
            "survival_rate": 1,
            "distance_covered": 40,
            "alternation": 1,
            "airborne_share": 0.3,
            "bite_step_share": None,
        },
        abs=1e-3,
    )


@pytest.mark.parametrize(
    ("pattern", "symmetry", "alternation"),
    [
        (feet(offset=0), 0, 0),
        (feet(offset=0.05), 0.1, 0),
        (feet(offset=0.25), 0.5, 1),
        (feet(stances=(0.6, 0.3)), 0.5, 1),
        (feet(stances=(0.4, 0)), 0, 0),
        (feet(stances=(0.4, 1)), 0, 0),
    ],
    ids=["hop", "loose hop", "gallop", "limp", "one leg", "dragged foot"],
)
def test_uneven_gaits(pattern, symmetry, alternation):
    found = figures(pattern)
    assert (found["gait_symmetry"], found["alternation"]) == pytest.approx((symmetry, alternation))


def test_a_statue_has_no_gait_and_no_cost_of_transport():
    standing = np.ones((1000, 2), bool)
    standing[:5] = False  # It settles onto the floor.
    swaying = np.stack([0.05 * np.sin(np.arange(1000)), np.zeros(1000), np.ones(1000)], 1)
    found = figures(standing, speed=0, position=swaying)
    assert [found[name] for name in ("gait_symmetry", "stride_frequency", "cost_of_transport")] == [
        None
    ] * 3


@given(st.integers(0, 12), st.integers(18, 34))
def test_chatter_is_not_a_step(gap, blip):
    pattern = feet()
    pattern[gap + 1 :: 40, 0] = pattern[gap + 1 :: 40, 0] & (gap > 10)
    pattern[blip::40, 0] = True
    assert figures(pattern)["stride_frequency"] == pytest.approx(2.5)


def test_a_bite_counts_per_episode_and_per_step_under_another_name():
    found = figures(feet(steps=200), bit=np.arange(200) == 199)
    assert (found["success_rate"], found["bite_step_share"]) == (1, 1 / 200)


@pytest.mark.parametrize(
    ("motion", "miss"),
    [
        (figures(feet()), None),
        (figures(feet(offset=0)), "gait_symmetry"),
        (figures(feet(period=12, stances=(0.5, 0.5)), speed=6), "stride_frequency 8.33 is over"),
        (figures(feet(steps=160), speed=5), "episode_length"),
        (figures(np.ones((1000, 2), bool)), "is empty"),
    ],
    ids=["run", "hop", "skitter", "lunge", "slide"],
)
def test_the_locomotion_gate_passes_only_a_run(motion, miss):
    gate = Stage.bundled("locomotion").gate
    misses = gate_misses(gate, motion, 30)
    assert bool(misses) == bool(miss)
    assert all(miss in text for text in misses)
    assert gate_misses(gate, motion, 29) == ["a gate needs 30 episodes, not 29"]


def test_a_figure_that_most_episodes_lack_is_empty():
    episodes = [
        {"some": 1.0, "most": 2.0},
        {"some": np.nan, "most": 4.0},
        {"some": np.nan, "most": np.nan},
    ]
    assert Evaluation(episodes, {}).means() == {"some": None, "most": 3}


def test_an_episode_does_not_depend_on_how_many_are_run():
    def lean(observations):
        return np.full((len(observations), 21), 0.3)

    few, many = (evaluate(lean, Stage.bundled("hunting"), count).episodes for count in (2, 5))
    np.testing.assert_equal(few, many[:2])
    assert len({episode["episode_return"] for episode in many}) == 5


@pytest.mark.parametrize(
    ("value", "bound", "miss"),
    [
        (1.9996, Bound(min=2), "speed 1.9996 is under 2"),
        (0.050004, Bound(max=0.05), "speed 0.050004 is over 0.05"),
        (1.23456, Bound(min=2), "speed 1.23 is under 2"),
    ],
)
def test_a_near_miss_has_the_digits_that_show_it(value, bound, miss):
    assert gate_misses({"speed": bound}, {"speed": value}, 30) == [miss]
