"""Where a training step's time goes, and how near the learner comes to the CPU's peak."""

import argparse
import time
from collections import Counter
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from trex_rl.agents import products
from trex_rl.training.trainer import Trainer

_PPO = ["optimiser=soap", "num_envs=512", "rollout_length=8", "minibatch_size=1024"]
_OFF_POLICY = ["optimiser=soap", "updates_per_step=0.007", "batch_size=384", "learning_starts=0"]
WORKLOADS = {
    "PPO, joystick": ("ppo", "joystick", [*_PPO, "epochs=1"]),
    "PPO, T-Rex": ("ppo", "locomotion", [*_PPO, "epochs=2"]),
    "SAC, T-Rex": ("sac", "locomotion", _OFF_POLICY),
    "TD3, T-Rex": ("td3", "locomotion", _OFF_POLICY),
}
PARTS = ("physics", "task", "resets", "inputs", "policy", "gradients", "optimiser", "rest")


class Stopwatch:
    """CPU seconds by part. Time in a part within another counts only for the inner one."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(PARTS, 0.0)

    def watch(self, part: str, owner: Any, *methods: str) -> None:
        for name in methods:
            setattr(owner, name, self._timed(part, getattr(owner, name)))

    def _timed(self, part: str, method: Any) -> Any:
        def timed(*arguments: Any, **options: Any) -> Any:
            started, counted = time.process_time(), sum(self.seconds.values())
            result = method(*arguments, **options)
            inner = sum(self.seconds.values()) - counted
            self.seconds[part] += time.process_time() - started - inner
            return result

        return timed


def peak_flops() -> float:
    """Of the quickest float32 product to be had, at a size that hides every overhead."""
    rows, weights, quickest = torch.randn(4080, 192), torch.randn(192, 192), float("inf")
    ways: list[Any] = [torch.mm, products.matmul]
    for multiply in ways * 20:
        started = time.process_time()
        multiply(rows, weights)
        quickest = min(quickest, time.process_time() - started)
    return 2 * len(rows) * weights.numel() / quickest


def learners_flops_per_step(trainer: Trainer) -> float:
    """Counted on torch's plain products, which are the ones that its counter knows."""
    counter, learn = FlopCounterMode(display=False), trainer.agent.learn

    def counted(*arguments: Any) -> dict[str, float]:
        with counter:
            return learn(*arguments)

    fast, products.LANES = products.LANES, None
    vars(trainer.agent)["learn"] = counted
    steps = trainer.iterate().sums["steps"]
    products.LANES = fast
    del vars(trainer.agent)["learn"]
    return counter.get_total_flops() / steps


def seconds_per_step(trainer: Trainer, seconds: float) -> dict[str, float]:
    assert trainer.worker.sampler
    task: Any = trainer.worker.sampler.task
    agent, stopwatch, sums = trainer.agent, Stopwatch(), Counter[str]()
    stopwatch.watch("physics", task.sim, "step")
    stopwatch.watch("task", task, "step")
    stopwatch.watch("resets", task, "reset")
    stopwatch.watch("inputs", task, "policy_inputs", "privileged_observations")
    stopwatch.watch("policy", agent.policy, "explore")
    stopwatch.watch("gradients", agent, "learn")
    for optimiser in (agent.actor_adam, agent.critic_adam):
        stopwatch.watch("optimiser", optimiser, "_step")
    stopwatch.watch("rest", trainer, "iterate")
    while sum(stopwatch.seconds.values()) < seconds:
        sums.update(trainer.iterate().sums)
    return {part: spent / sums["steps"] for part, spent in stopwatch.seconds.items()}


def show_step_time(seconds: float) -> None:
    torch.set_num_threads(1)
    peak = peak_flops()
    print(f"The peak in float32 is {peak / 1e9:.0f} GFLOP/s.")
    print(f"{'µs a step':14}", *(f"{part:>9}" for part in (*PARTS, "all")), " learner")
    for title, (algorithm, stage, settings) in WORKLOADS.items():
        overrides = [f"algorithm.{setting}" for setting in settings]
        trainer = Trainer(f"algorithm={algorithm}", f"stage={stage}", "timesteps=1e9", *overrides)
        trainer.learn(1)
        flops = learners_flops_per_step(trainer)
        spent = seconds_per_step(trainer, seconds)
        rate = flops / (spent["gradients"] + spent["optimiser"])
        columns = (f"{1e6 * each:9.1f}" for each in (*spent.values(), sum(spent.values())))
        print(
            f"{title:14}",
            *columns,
            f" {rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of the peak",
            flush=True,
        )
        trainer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="of CPU time per workload")
    show_step_time(parser.parse_args().seconds)
