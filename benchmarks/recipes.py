"""The CPU time of two PPO recipes, from a few seconds of each of their stages in turns.

    python -m benchmarks.recipes quick trex

Each stage starts from the shipped policy, so that its robots fall as seldom as in most of a
training. The time is then the stage's budget over its measured rate.
"""

import argparse

from benchmarks.throughput import rates, training
from trex_rl.experiment.planning.plan import Planner
from trex_rl.training.trainer import Trainer

SHIPPED = {"go1_polish": "go1"}


def trainers(sweep: str) -> dict[str, Trainer]:
    chosen = ["algorithm=ppo", "seed=0"]
    stages = [trial.record.stage for trial in Planner(chosen, (), sweep).grid()]
    return {
        f"{sweep} {stage}": Trainer(
            f"sweep={sweep}",
            *chosen,
            f"stage={stage}",
            f"init_from=pretrained:{SHIPPED.get(stage, stage)}",
        )
        for stage in stages
    }


def main(recipe: str, baseline: str, seconds: float) -> None:
    ours, others = trainers(recipe), trainers(baseline)
    every = ours | others
    speeds = rates({name: training(trainer) for name, trainer in every.items()}, seconds)
    costs = {name: trainer.config.timesteps / speeds[name] for name, trainer in every.items()}
    for name, cost in costs.items():
        print(f"{name}: {speeds[name]:,.0f} steps/s, {cost:,.0f} s")
    totals = [sum(costs[name] for name in stages) for stages in (ours, others)]
    print(f"{totals[0]:,.0f} s against {totals[1]:,.0f} s: {totals[0] / totals[1]:.3f} of the time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", help="a sweep's name or file")
    parser.add_argument("baseline")
    parser.add_argument("--seconds", type=float, default=6, help="of CPU time per stage")
    main(**vars(parser.parse_args()))
