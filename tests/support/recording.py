"""What policies see and are paid along one fixed motion, for tests/released/trajectories.npz.

PYTHONPATH=CHECKOUT_OF_18e4230 python tests/support/recording.py tests/released
"""

import sys
from pathlib import Path

import numpy as np

from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Purpose, Streams

CASES = {
    "balance": ("balance", {"pushes": False}),
    "balance_of_a_stranger": ("balance", {"pushes": False, "model": "go1"}),
    "locomotion": ("locomotion", {}),
    "hunting": ("hunting", {}),
    "walk": ("walk", {}),
    "go1": ("go1", {"command_seconds": 1e6}),
    "joystick": ("joystick", {"command_seconds": 1e6}),
}
ROBOTS, STEPS = 2, 25


def trajectory(case, terms, **keys):
    """Everything that is drawn at random is overwritten."""
    name, changes = CASES[case]
    stage = Stage.bundled(name, **changes, **keys)
    task = stage.make(Streams.spawn(range(ROBOTS), 0, Purpose.TRAINING))
    task.weights = dict.fromkeys(terms, 1.0)
    task.reset(np.arange(ROBOTS))
    task.qpos[:], task.qvel[:], task.clock.phase[:] = task.robot.pose, 0, 0.3
    task.qpos[:, 2] += 0.002  # Or rounding would decide whether a foot touches at once.
    if hasattr(task, "prey"):
        task.prey[:], task.goal_speed[:] = (3, 1, 0.5), 2
    if name == "locomotion":
        task._lead[:], task._bearing[:], task._turn_rate[:] = 4, 0.2, 0.1
    task.sim.forward()
    if name == "go1":
        task._noise[:], task._draw_noise = 0, lambda ids: None
    if hasattr(task, "commands"):
        task.commands.now[:] = task.commands.before[:] = [(0.5, 0.2, -0.3), (0, 0, 0)]
        task._seen = task.observe() * (name == "go1")  # Where that release kept it.
        if hasattr(task._encoding, "take"):
            task._encoding.take(task._seen)
    seen, paid = [], []
    for actions in np.random.default_rng(0).normal(0, 0.2, (STEPS, *task.actions.shape)):
        outcome = task.step(actions)
        seen.append(np.hstack([task.policy_inputs(), task.privileged_observations()]))
        paid.append([outcome.terms[term] for term in terms])
    mirrors = task.env_spec(True).symmetry or ()
    mirror = [value for each in mirrors for value in each.sign * (1 + each.index)]
    return {"seen": np.float32(seen[4::5]), "paid": np.float32(paid[1:]), "mirror": mirror}


if __name__ == "__main__":
    arrays = {}
    for case, (name, _) in CASES.items():
        # That release sampled power at the last substep alone, and kept metrics as terms.
        left_out = {"power", "mean_linear_error", "mean_yaw_error", "watts"}
        terms = sorted(set(Stage.bundled(name).task_class.term_names) - left_out)
        found = trajectory(case, terms) | {"terms": terms}
        arrays |= {f"{case}/{part}": values for part, values in found.items()}
    np.savez_compressed(Path(sys.argv[1]) / "trajectories.npz", **arrays)
