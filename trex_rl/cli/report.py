"""Rebuild the comparison of one sweep or several, follow it, or export it for a paper.

trex-rl report runs/a --watch             serve the page, and keep it current
trex-rl report runs/a runs/b              compare several sweeps in one page
trex-rl report runs/a --to table.tex      the ranking: .tex, .md or .csv
trex-rl report runs/a --to curves.pdf     the learning curves: .pdf, .svg or .png
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from trex_rl.cli.ranking import show_outcome
from trex_rl.cli.terminal import Terminal
from trex_rl.errors import BadInputError, unknown
from trex_rl.files.store import Store
from trex_rl.report.comparison import Comparison
from trex_rl.report.page import render_page
from trex_rl.report.paper_tables import WRITERS
from trex_rl.report.publish import PAGE, TABLE, compare_all, publish

FIGURES = (".pdf", ".svg", ".png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("outputs", nargs="+", metavar="OUTPUT", help="sweeps' folders or URIs")
    parser.add_argument(
        "--to", type=Path, metavar="FILE",
        help=f"its ending says what to write; default: the sweep's {PAGE}, for several {PAGE} here",
    )  # fmt: skip
    parser.add_argument("--stage", help="with --to, only this stage")
    parser.add_argument(
        "--metric", metavar="NAME", help="what a figure draws; default: episode_return"
    )
    parser.add_argument(
        "--against", choices=["timesteps", "seconds"], help="a figure's x axis; default: timesteps"
    )
    parser.add_argument("--watch", action="store_true", help="serve the page until Ctrl-C")
    parser.add_argument("--port", type=int, help="with --watch; default: a free one")


def run(arguments: argparse.Namespace) -> int:
    stores, terminal = [Store(output) for output in arguments.outputs], Terminal()
    _check_options(arguments, stores)
    if arguments.watch:
        return _watch(stores, arguments.port or 0, terminal)
    own = len(stores) == 1 and not arguments.to
    file = arguments.to or Path(PAGE)
    folder, kind = stores[0] if own else Store(file.parent), "Report"
    try:
        if own:
            comparisons = publish(folder, verify=True)
        else:
            comparisons = _of_stage(compare_all(stores, verify=True), arguments.stage)
            kind, content = _export(comparisons, stores, file, arguments, terminal)
            folder.write(file.name, content)
    except OSError as error:
        raise BadInputError(f"Cannot write the report into {folder}: {error}") from None
    show_outcome(terminal, comparisons, stores)
    terminal.say(f"\n{kind}: {folder / file.name}")
    return 0


def _check_options(arguments: argparse.Namespace, stores: Sequence[Store]) -> None:
    file = arguments.to
    if arguments.watch and file:
        raise BadInputError("--watch writes no file, so it cannot go with --to.")
    if arguments.port is not None and not arguments.watch:
        raise BadInputError("--port goes with --watch.")
    if arguments.stage and not file:
        raise BadInputError("--stage goes with --to FILE.")
    if (arguments.metric or arguments.against) and not (file and file.suffix.lower() in FIGURES):
        raise BadInputError(f"--metric and --against are for a figure: {', '.join(FIGURES)}.")
    if file and file.name == TABLE and Store(file.parent).root in (each.root for each in stores):
        raise BadInputError(f"{file} is the sweep's own table, with a row per trial. Pick a name.")


def _of_stage(comparisons: list[Comparison], stage: str | None) -> list[Comparison]:
    chosen = [each for each in comparisons if stage in (None, each.stage, each.title)]
    if stage and not chosen:
        raise BadInputError(unknown("stage", stage, {each.stage for each in comparisons}))
    return chosen


def _export(
    comparisons: list[Comparison],
    stores: Sequence[Store],
    file: Path,
    arguments: argparse.Namespace,
    terminal: Terminal,
) -> tuple[str, bytes | str]:
    """What the file is, and its content."""
    ending = file.suffix.lower()
    if ending in WRITERS:
        return "Table", WRITERS[ending](comparisons)
    if ending in FIGURES:
        from trex_rl.report.paper_figures import draw

        axes = arguments.against or "timesteps", arguments.metric or "episode_return"
        content, notes = draw(comparisons, *axes, ending)
        for note in notes:
            terminal.warn(note)
        return "Figure", content
    if ending not in (".html", ".htm"):
        terminal.warn(
            f"{file.name} gets the HTML page. For a table, end the name in {', '.join(WRITERS)}; "
            f"for the curves, in {', '.join(FIGURES)}."
        )
    return "Report", render_page(comparisons, stores, Store(file.parent))


def _watch(stores: Sequence[Store], port: int, terminal: Terminal) -> int:
    from trex_rl.report.watch import HOST, page_server

    with page_server(stores, port) as server:
        terminal.say(f"Report: http://{HOST}:{server.server_port}/ (Ctrl-C ends it)")
        server.serve_forever()
    return 0
