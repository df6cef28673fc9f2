"""Scores and rewards mean the same per simulated second at any control rate."""

import numpy as np
import pytest
from helpers import streams

from trex_rl.envs.stage import Stage
from trex_rl.evaluation.episodes import evaluate

CALM = {
    "balance": {"pushes": False},
    "locomotion": {"speed": 0.5, "swerve": 0},
    "hunting": {"speed": 1},
    "walk": {},
    "go1": {"command_seconds": 1e6, "start": {"speed": 0}, "noise": 0},
    "joystick": {"command_seconds": 1e6},
}


def at_rate(name, factor, **changes):
    own = Stage.bundled(name).env_spec().own_period
    fine = {"timestep": own / 4, "control_period": factor * own}
    return Stage.bundled(name, **CALM[name], **fine, **changes)


@pytest.mark.parametrize("name", CALM)
def test_the_same_motion_earns_the_same_from_every_term(name):
    earned, terms = [], Stage.bundled(name).scoring.term_names
    for factor in (0.25, 0.5):
        task = at_rate(name, factor, reward=dict.fromkeys(terms, 1), training={})
        task = task.make(streams(2), training=True)
        task.reset(np.arange(2))
        sums = dict.fromkeys(terms, 0)
        for step in range(round(0.4 / task.dt)):
            sway = 0.1 * np.sin(8 * (step + 0.5) * task.dt)
            for term, paid in task.step(np.full(task.actions.shape, sway)).terms.items():
                sums[term] += paid.sum()
        earned.append(sums)
    assert earned[0] == pytest.approx(earned[1], rel=0.15, abs=0.3)
    if "action_rate" in terms:
        assert earned[0]["action_rate"] == pytest.approx(earned[1]["action_rate"], rel=0.1)


@pytest.mark.parametrize("name", ["balance", "go1", "joystick"])
@pytest.mark.system
def test_a_statue_has_the_same_scores(name):
    found = []
    for factor in (1, 2):
        stage = at_rate(name, factor, tests={})
        motors = stage.env_spec().sizes[1]
        means = evaluate(lambda seen, n=motors: np.zeros((len(seen), n)), stage, 1).means()
        found.append({metric: value or 0 for metric, value in means.items()})
    assert found[1]["episode_length"] == 1000
    assert found[0] == pytest.approx(found[1], rel=0.03, abs=0.003)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_an_event_is_paid_once(factor):
    task = at_rate("hunting", factor).make(streams(2))
    task.reset(np.arange(2))
    task.prey[0], task.position[1, 2] = task.mouth[0], 0.3
    terms = task.step(np.zeros(task.actions.shape)).terms
    assert (terms["bite"][0], terms["fall"][1]) == (task.weights["bite"], task.weights["fall"])
