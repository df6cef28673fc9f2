"""Finish what is unfinished in a sweep's output, with the settings that it was planned with.

  trex-rl resume runs/default
  trex-rl resume runs/default resources.max_concurrent=2

It needs neither the sweep's command nor its sweep and robot files.
"""

import argparse

from trex_rl.cli.sweep import train_here
from trex_rl.cli.terminal import Terminal
from trex_rl.errors import BadInputError
from trex_rl.experiment.execution.machine import check_place, is_dashboard
from trex_rl.experiment.planning.stored import StoredPlanner
from trex_rl.files.store import Store
from trex_rl.report.wording import counted
from trex_rl.runtime.ray_startup import cluster_address

NAMED_TRIALS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="the sweep's folder or URI")
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="keys of resources, wandb and video; retries; checkpoint_every",
    )


def run(arguments: argparse.Namespace) -> int:
    store, terminal, address = Store(arguments.output), Terminal(), cluster_address()
    planner = StoredPlanner(store, arguments.overrides)
    plan = planner.plan()
    problems = [_sentence(reason, keys) for reason, keys in planner.left_out.items()]
    problems += filter(None, [planner.search_problem])
    if not plan.trials:
        if problems:
            raise BadInputError("\n".join(problems))
        terminal.say(f"Nothing in {store} is left to do.")
        return 0
    if address and is_dashboard(address):
        raise BadInputError(
            "A sweep is resumed from one of the cluster's nodes. From here: "
            f"ray job submit --address {address} -- trex-rl resume OUTPUT"
        )
    check_place(plan.resources, address)
    status = train_here(plan, address, terminal)
    for problem in problems:
        terminal.warn(problem)
    return status or int(bool(problems))


def _sentence(reason: str, keys: list[str]) -> str:
    names = ", ".join([*keys[:NAMED_TRIALS], *["..."] * (len(keys) > NAMED_TRIALS)])
    return f"{counted(len(keys), 'trial')} cannot go on ({names}). They {reason}"
