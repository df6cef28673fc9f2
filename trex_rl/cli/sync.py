"""Upload a sweep to W&B from its files. What is there already is not sent again."""

import argparse
import sys

from trex_rl.cli.wandb_options import add_arguments, open_sweep
from trex_rl.experiment.tracking.wandb_runs import WandbRuns

__all__ = ["add_arguments", "run"]


def run(arguments: argparse.Namespace) -> int:
    store, results, settings = open_sweep(arguments)
    started = [result for result in results if result.state.run_id]
    problems: list[str] = []

    def complain(message: str) -> None:
        problems.append(message)
        print(f"Error: {message}.", file=sys.stderr)

    try:
        with WandbRuns(store, settings, complain) as runs:
            for number, result in enumerate(started, 1):
                print(f"{number}/{len(started)} {result.record.id}", flush=True)
                runs.log_trial(result)
            runs.log_summary(results)
    except Exception as error:  # The client raises many kinds.
        print(f"Error: W&B failed: {error}", file=sys.stderr)
        return 1
    print(f"W&B: {runs.where or 'nothing new was sent'}")
    return int(bool(problems))
