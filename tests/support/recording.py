"""Records what a release does, for tests/released/. It uses only names of the first release.

PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/support/recording.py tests/released
"""

import gymnasium
import numpy as np

from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.experiment.execution.sweep import Sweep
from trex_rl.experiment.planning.plan import Planner

IDS = {
    "balance": "Balance",
    "locomotion": "Locomotion",
    "hunting": "Hunting",
    "walk": "Walk",
    "go1": "Go1Joystick",
}
BUSY = {
    "balance": {"push_interval": [0.1, 0.3]},
    "locomotion": {"episode_steps": 40},
    "hunting": {"distance": [1.2, 3]},
    "go1": {"shove_seconds": 0.3, "command_seconds": 0.3, "randomised": 0.5},
}
"""Training settings under which a short run has pushes, new commands and endings."""
ROBOTS, STEPS, EVERY = 4, 100, 10


def busy_stage(name):
    """Every term has a weight."""
    stage = Stage.bundled(name)
    terms = stage.make(Streams.spawn(range(1), 0, Purpose.TRAINING)).term_names
    training = stage.training | BUSY.get(name, {})
    weights = dict.fromkeys(sorted(terms), 1.0)
    return Stage.bundled(name, training=training, reward=weights).model_dump(mode="json")


def batched_trajectory(values):
    task = Stage.parse(values).make(Streams.spawn(range(ROBOTS), 0, Purpose.TRAINING), True)
    task.measuring = True
    task.reset(np.arange(ROBOTS))
    rows = []
    for actions in np.random.default_rng(0).normal(0, 0.3, (STEPS, *task.actions.shape)):
        outcome = task.step(actions)
        ended = outcome.terminated | outcome.truncated
        rows.append({
            "rewards": outcome.rewards, "ended": ended,
            "surprised": ended & False | outcome.exogenous,
            "terms": np.array([outcome.terms[name] for name in values["reward"]]).sum(1),
            "seen": np.hstack([task.policy_inputs(), task.privileged_observations()]),
            "motion": np.column_stack([part for part in task.motion() if part is not None]),
        })  # fmt: skip
        if ended.any():
            task.reset(np.flatnonzero(ended))
    found = {name: np.float32([row[name] for row in rows]) for name in rows[0]}
    found["seen"] = found["seen"][EVERY - 1 :: EVERY]
    found["motion"] = found["motion"][EVERY - 1 :: EVERY]
    if symmetry := task.env_spec(privileged=True).symmetry:
        found["mirror"] = np.hstack([mirror.sign * (1 + mirror.index) for mirror in symmetry])
    return found


def gymnasium_trajectory(stage):
    env = gymnasium.make(f"TRexRL/{IDS[stage]}-v0")
    rows = [[*env.reset(seed=0)[0], 0]]
    for action in np.random.default_rng(0).normal(0, 0.2, (20, *env.action_space.shape)):
        seen, reward, *_ = env.step(action)
        rows.append([*seen, reward])
    return np.float32(rows[::5])


def trial_ids(sweep, *pinned, config_dirs=()):
    return [trial.record.id for trial in Sweep(Planner(pinned, config_dirs, sweep)).trials]
