"""Show a sweep's progress, also while another terminal runs it."""

import argparse
from collections import Counter

from trex_rl.cli.terminal import Terminal, plain_table, progress_table
from trex_rl.experiment.execution.notices import resume_command
from trex_rl.experiment.storage.lock import live_driver
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store
from trex_rl.report.phases import phases

SHOWN_PROBLEMS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="the sweep's folder or URI")


def run(arguments: argparse.Namespace) -> int:
    store, terminal = Store(arguments.output), Terminal()
    results, driver = load_results(store, verify=True), live_driver(store)
    counts = Counter(result.status for result in results)
    stopped = counts["unfinished"] or any(result.is_outdated for result in results)
    idle = f"stopped; this carries on: {resume_command(store)}" if stopped else "ended"
    terminal.say(
        f"{store}: {phases(results, bool(driver))} ({f'running as {driver}' if driver else idle})"
    )

    table = plain_table("algorithm and stage", "steps", "trials")
    for cell in dict.fromkeys((result.record.algorithm, result.record.stage) for result in results):
        members = [
            result for result in results if (result.record.algorithm, result.record.stage) == cell
        ]
        taken = sum(result.state.timesteps for result in members)
        steps = f"{taken:,} of {sum(result.record.budget for result in members):,}"
        table.add_row(" ".join(cell), steps, phases(members, bool(driver)))
    terminal.show(table)
    if driver:
        terminal.show(progress_table(result for result in results if result.state.activity))
    troubled = [result for result in results if result.status in ("failed", "blocked")]
    for result in troubled[:SHOWN_PROBLEMS]:
        terminal.settled(result)
    terminal.show_damage(results)
    return int(counts["failed"] > 0)
