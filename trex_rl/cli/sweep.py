"""Train algorithms, stages, seeds and settings, and compare them.

  trex-rl sweep                                  the default sweep
  trex-rl sweep algorithm=ppo,sac seed=range(5)  lists and range() are axes
  trex-rl sweep ppo.lr=1e-3,3e-4                 an override scoped to one algorithm or stage
  trex-rl sweep sweep=search                     a named sweep; interval() makes it a search

The same command again does only what is missing.
"""

import argparse
import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from trex_rl.cli.config_views import INFO, Help, config_view, info_view
from trex_rl.cli.options import add_overrides
from trex_rl.cli.terminal import Terminal
from trex_rl.config.files import primary_file
from trex_rl.config.groups import Groups
from trex_rl.errors import BadInputError
from trex_rl.experiment.execution.machine import check_place, is_dashboard
from trex_rl.experiment.execution.notices import resume_command
from trex_rl.experiment.execution.shipping import check_outlasts_a_job, runs_in_a_jobs_folder
from trex_rl.experiment.execution.sweep import Sweep
from trex_rl.experiment.execution.sweep_run import LOG, Run, finished_run
from trex_rl.experiment.planning.plan import Planner
from trex_rl.experiment.planning.sweep_plan import Plan
from trex_rl.report.refresher import kept_current
from trex_rl.report.wording import counted
from trex_rl.runtime.imports import heavy_imports
from trex_rl.runtime.ray_startup import cluster_address


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser)
    parser.add_argument(
        "--help",
        "-h",
        action=Help,
        nargs=0,
        help="show this help, the config groups and the config",
    )
    parser.add_argument(
        "--multirun", "-m", action="store_true", help="allow axes with train; sweep always does"
    )
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="print the plan with its time and disk; train nothing",
    )
    parser.add_argument(
        "--no-estimate", action="store_true", help="with --dry-run, skip the seconds of measuring"
    )
    parser.add_argument(
        "--cfg",
        "-c",
        choices=["job", "all", "hydra"],
        help="print the first trial's config and train nothing",
    )
    parser.add_argument(
        "--info", "-i", nargs="?", const="all", choices=INFO,
        help="print where the config comes from and train nothing",
    )  # fmt: skip
    parser.add_argument(
        "--config-name", "-cn", metavar="NAME", help="start from NAME.yaml in a --config-dir"
    )
    # For trex_rl.sweep: a file that gets the output's location, or what was wrong with the input.
    parser.add_argument("--receipt", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--package", "-p", metavar="KEY", help="with --cfg, only this part")
    parser.add_argument("--resolve", action="store_true", help="with --cfg; it is always resolved")


def run(arguments: argparse.Namespace) -> int:
    try:
        return carry_out(make_planner(arguments, "default"), arguments)
    except BadInputError as error:
        if arguments.receipt:
            arguments.receipt.write_text(str(error), encoding="utf-8")
        raise


def make_planner(arguments: argparse.Namespace, sweep: str | None) -> Planner:
    if arguments.cfg == "hydra":
        raise BadInputError("Hydra's own config does not apply here. Use --cfg job, or --info.")
    if arguments.config_name:
        sweep = primary_file(arguments.config_name, Groups(arguments.config_dir).config_dirs)
    return Planner(arguments.overrides, arguments.config_dir, sweep)


def carry_out(planner: Planner, arguments: argparse.Namespace) -> int:
    sweep = Sweep(planner)
    status = _carry_out(sweep, arguments)
    if arguments.receipt:
        arguments.receipt.write_text(sweep.store.location, encoding="utf-8")
    return status


def _carry_out(sweep: Sweep, arguments: argparse.Namespace) -> int:
    planner = sweep.planner
    if arguments.cfg:
        print(config_view(sweep.config, arguments.package), end="")
        return 0
    if arguments.info:
        print(info_view(planner, sweep.config, arguments.info), end="")
        return 0
    terminal, address = Terminal(), cluster_address()
    for warning in planner.inputs.warnings:
        terminal.warn(warning)
    if address is None or not arguments.dry_run:
        check_place(sweep.resources, address)
    if address is None:
        planner.inputs.check_memory(trial.config for trial in sweep.trials)
    if arguments.dry_run:
        from trex_rl.cli.dry_run import show_plan

        terminal.say(_describe(sweep))
        show_plan(sweep, address, terminal, measuring=not getattr(arguments, "no_estimate", False))
        return 0
    if address and is_dashboard(address):
        from trex_rl.experiment.execution.jobs import submit

        job = submit(sweep, address)
        terminal.say(
            f"Submitted as {job}. It goes on if this machine closes.\n"
            f"Follow it:  ray job logs --follow --address {address} {job}\n"
            f"Stop it:    ray job stop --address {address} {job}\n"
            f"Results:    trex-rl status {shlex.quote(str(sweep.store))}"
        )
        return 0
    return train_here(sweep, address, terminal, _command(arguments))


def _command(arguments: argparse.Namespace) -> list[str]:
    """The words that repeat this one, in a form that takes more seeds."""
    # `make sweep` runs a program that is not on the user's PATH.
    off_path = Path(sys.argv[0]).name == "trex-rl" and not shutil.which("trex-rl")
    return [
        os.path.relpath(sys.argv[0]) if off_path else "trex-rl",
        *getattr(arguments, "subcommand", ["sweep"]),
        *(f"--config-dir={folder}" for folder in arguments.config_dir),
        *([f"--config-name={arguments.config_name}"] if arguments.config_name else []),
        *arguments.overrides,
    ]


def train_here(
    plan: Plan, address: str | None, terminal: Terminal, command: Sequence[str] = ()
) -> int:
    if runs_in_a_jobs_folder():
        check_outlasts_a_job(plan.config.output if not plan.resumed else plan.store.location)
    terminal.say(_describe(plan))
    with ExitStack() as with_ray:
        with kept_current(plan.store, command), terminal.live():
            ran = with_ray.enter_context(finished_run(plan, address, terminal))
        return _conclude(ran, terminal, command)


def _conclude(ran: Run, terminal: Terminal, command: Sequence[str]) -> int:
    store = ran.store
    with heavy_imports():
        from trex_rl.cli.ranking import show_outcome
        from trex_rl.report.publish import PAGE, TABLE, publish

    try:
        show_outcome(terminal, publish(store, command), [store])
    except OSError as error:
        ran.problem = ran.problem or f"Cannot write the results to {store}: {error}."
    else:
        terminal.say(f"\nReport: {store / PAGE}\nTable:  {store / TABLE}")
    if ran.tracker.where:
        terminal.say(f"W&B:    {ran.tracker.where}")
    if ran.interruption.signal:
        terminal.say(f"Stopped. This carries on: {resume_command(store)}")
        return 128 + ran.interruption.signal
    failed = sum(result.status == "failed" for result in ran.schedule.results.values())
    if failed:
        terminal.warn(
            f"{failed} of {len(ran.schedule.results)} trials failed. Tracebacks are in "
            f"{store / LOG}."
        )
    if ran.problem:
        terminal.warn(ran.problem)
    return int(bool(failed or ran.problem))


def _describe(plan: Plan) -> str:
    if plan.resumed:
        return f"Resuming {plan.store}"
    if plan.space:
        settings = counted(plan.space.settings.trials, "setting")
        seeds = counted(len(plan.space.planner.seeds), "seed")
        return f"A search of {settings} on {seeds} into {plan.store}"
    return f"{counted(len(plan.trials), 'trial')} into {plan.store}"
