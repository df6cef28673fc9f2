"""How often a joystick policy that was trained on stairs gets up them, and down again."""

import argparse

import numpy as np

from trex_rl.cli.policy_source import policy_source
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.tasks.joystick import Joystick
from trex_rl.envs.terrain import STEPS
from trex_rl.evaluation.onnx_policy import OnnxPolicy


def main(trial: str, speed: float, episodes: int) -> None:
    config, exported = policy_source(trial, [], [])
    task = config.stage.make(Streams.spawn(range(episodes), config.seed, Purpose.EVALUATION))
    assert exported
    assert isinstance(task, Joystick)
    policy, rise = OnnxPolicy(exported), task.ground.hardest
    task.press("space")  # No random commands.
    task.reset(np.arange(episodes))
    lane = task.position[:, 1].copy()
    up, down, fallen = np.zeros((3, episodes), bool)
    for _ in range(task.max_steps):
        if (down | fallen).all():
            break
        # As a driver would steer, to meet the stairs squarely.
        turn = -2 * task.heading[:, 1] - (task.position[:, 1] - lane)
        task.commands.now[:, 0], task.commands.now[:, 2] = speed, turn.clip(-1, 1)
        fallen |= task.step(policy(task.observe())).terminated & ~down
        steps = task.ground.relief(task.feet.positions) / rise
        up |= (steps.min(1) > STEPS - 0.5) & ~fallen
        down |= up & (steps.max(1) < 0.5) & ~fallen
    print(
        f"{STEPS} steps of {rise:g} m at {speed:g} m/s: {up.mean():.0%} get all feet to the top, "
        f"{down.mean():.0%} also come down, and {fallen.mean():.0%} fall."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", help="its folder")
    parser.add_argument("--speed", type=float, default=0.6)
    parser.add_argument("--episodes", type=int, default=100)
    main(**vars(parser.parse_args()))
