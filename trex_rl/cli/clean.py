"""List the files of a sweep that can go, and with --yes remove them.

Results always stay, and so does any checkpoint that an unfinished trial needs.
"""

import argparse
import shlex
from contextlib import nullcontext

from trex_rl.cli.terminal import Terminal, plain_table
from trex_rl.errors import BadInputError
from trex_rl.experiment.storage.clean import Kind, Spare, size_of, spare_files
from trex_rl.experiment.storage.lock import driver_lock, live_driver
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store
from trex_rl.report.wording import disk_size

COSTS: dict[Kind, str] = {
    "leftovers": "",
    "earlier checkpoints": "",
    "last checkpoints": "A later stage or extend_to would then train that trial again, "
    "and Trainer.load could not open it.",
    "offline W&B runs": "trex-rl sync needs none of them.",
}
"""What goes with a kind of file. Those that cost something go only with --all."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="the sweep's folder or URI")
    parser.add_argument("--yes", "-y", action="store_true", help="remove what is listed")
    parser.add_argument(
        "--all", action="store_true", help="also finished trials' last checkpoints, and W&B's files"
    )


def run(arguments: argparse.Namespace) -> int:
    store, terminal = Store(arguments.output), Terminal()
    load_results(store)  # Before the lock, which would write into a folder that is no sweep.
    if driver := live_driver(store):
        raise BadInputError(f"{store} is in use by {driver}. Clean it once that has ended.")
    try:
        with driver_lock(store) if arguments.yes else nullcontext():
            spare = spare_files(store)
            chosen = [each for each in spare if arguments.all or not COSTS[each.kind]]
            _show(terminal, store, spare, chosen)
            for each in chosen if arguments.yes else ():
                each.folder.remove(each.name)
    except OSError as error:
        raise BadInputError(f"Cannot clean {store}: {error}") from None
    freed = disk_size(sum(each.size for each in chosen))
    if not chosen:
        terminal.say("Nothing to remove" + " without --all" * bool(spare) + ".")
    elif arguments.yes:
        terminal.say(f"Freed {freed}.")
    else:
        command = ["trex-rl", "clean", str(store), *["--all"] * arguments.all, "--yes"]
        terminal.say(f"Nothing was removed. To free {freed}: {shlex.join(command)}")
    return 0


def _show(terminal: Terminal, store: Store, spare: list[Spare], chosen: list[Spare]) -> None:
    terminal.say(f"{store} takes {disk_size(size_of(store))}.")
    table, going = plain_table("can go", "count", "size", ""), {each.kind for each in chosen}
    kinds = {kind: [each.size for each in spare if each.kind == kind] for kind in COSTS}
    kinds = {kind: sizes for kind, sizes in kinds.items() if sizes}
    for kind, sizes in kinds.items():
        only = "" if kind in going else "only with --all"
        table.add_row(kind, f"{len(sizes):,}", disk_size(sum(sizes)), only)
    if kinds:
        terminal.show(table)
    for kind in filter(COSTS.get, kinds):
        terminal.say(f"Without the {kind}: {COSTS[kind]}")
