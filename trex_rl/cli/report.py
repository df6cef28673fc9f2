"""Rebuild the comparison of one sweep or several, follow it, or export it for a paper.

trex-rl report runs/a --watch             serve the page, and keep it current
trex-rl report runs/a runs/b              compare several sweeps in one page
trex-rl report runs/a --to table.tex      the ranking: .tex, .md or .csv
trex-rl report runs/a --to curves.pdf     the learning curves: .pdf, .svg or .png

trex-rl report runs/a --to table.tex --metric falls,watts
trex-rl report runs/a --to scores.pdf --metric falls,watts --scores
"""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from trex_rl.cli.ranking import show_outcome, show_step
from trex_rl.cli.terminal import Terminal
from trex_rl.errors import BadInputError, unknown
from trex_rl.files.store import Store
from trex_rl.report.comparison import Comparison, compare
from trex_rl.report.next_steps import work_left
from trex_rl.report.own_files import check_replaceable
from trex_rl.report.page import render_page
from trex_rl.report.paper_tables import WRITERS
from trex_rl.report.publish import PAGE, load_all, publish
from trex_rl.report.table import TABLE

FIGURES = (".pdf", ".svg", ".png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("outputs", nargs="+", metavar="OUTPUT", help="sweeps' folders or URIs")
    parser.add_argument(
        "--to", type=Path, metavar="FILE",
        help=f"its ending says what to write; default: the sweep's {PAGE}, for several {PAGE} here",
    )  # fmt: skip
    parser.add_argument("--stage", help="with --to, only this stage")
    parser.add_argument(
        "--metric", type=_names, action="extend", default=[], metavar="NAME[,NAME...]",
        help="a table's columns, or what a figure draws",
    )  # fmt: skip
    parser.add_argument(
        "--scores", action="store_true", help="draw the final scores, not the learning curves"
    )
    parser.add_argument(
        "--against", choices=["timesteps", "seconds"], help="the curves' x axis; default: timesteps"
    )
    parser.add_argument("--watch", action="store_true", help="serve the page until Ctrl-C")
    parser.add_argument("--port", type=int, help="with --watch; default: a free one")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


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
            check_replaceable(file.expanduser())
            comparisons = _of_stage(compare(load_all(stores, verify=True)), arguments.stage)
            kind, content = _export(comparisons, stores, file, arguments, terminal)
            folder.write(file.name, content)
    except OSError as error:
        raise BadInputError(f"Cannot write the report into {folder}: {error}") from None
    show_outcome(terminal, comparisons, stores)
    for step in work_left(comparisons, stores):
        show_step(terminal, step)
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
    ending = file.suffix.lower() if file else ""
    curves = ending in FIGURES and not arguments.scores
    if arguments.metric and ending not in (*WRITERS, *FIGURES):
        raise BadInputError("--metric goes with --to and the name of a table or a figure.")
    if arguments.scores and ending not in FIGURES:
        raise BadInputError(f"--scores is for a figure: {', '.join(FIGURES)}.")
    if arguments.against and not curves:
        raise BadInputError(f"--against is for a figure of curves: {', '.join(FIGURES)}.")
    if curves and len(arguments.metric) > 1:
        raise BadInputError("A figure of curves draws one --metric. For several, add --scores.")
    if file and file.name == TABLE and Store(file.parent).root in (each.root for each in stores):
        raise BadInputError(f"{file} is the sweep's own table, with a row per trial. Pick a name.")


def _of_stage(comparisons: list[Comparison], stage: str | None) -> list[Comparison]:
    chosen = [each for each in comparisons if stage in (None, each.stage, each.title)]
    if stage and not chosen:
        raise BadInputError(unknown("stage", stage, {each.stage for each in comparisons}))
    return chosen


def _final_metrics(comparisons: Sequence[Comparison], names: Sequence[str]) -> Sequence[str]:
    known = {name for each in comparisons for result in each.results for name in result.metrics}
    for name in names:
        if known and name not in known:
            raise BadInputError(unknown("--metric", name, known))
    return names


def _export(
    comparisons: list[Comparison],
    stores: Sequence[Store],
    file: Path,
    arguments: argparse.Namespace,
    terminal: Terminal,
) -> tuple[str, bytes | str]:
    """What the file is, and its content."""
    ending, metrics = file.suffix.lower(), arguments.metric
    if ending in WRITERS:
        return "Table", WRITERS[ending](comparisons, _final_metrics(comparisons, metrics))
    if ending in FIGURES:
        from trex_rl.report.paper_figures import learning_figure, save, scores_figure

        if arguments.scores:
            draw = partial(scores_figure, comparisons, _final_metrics(comparisons, metrics))
        else:
            across = arguments.against or "timesteps"
            draw = partial(learning_figure, comparisons, across, next(iter(metrics), None))
        content, notes = save(draw, ending)
        for note in notes:
            terminal.warn(note)
        return "Figure", content
    if ending not in (".html", ".htm"):
        terminal.warn(
            f"{file.name} gets the HTML page. For a table, end the name in {', '.join(WRITERS)}; "
            f"for a figure, in {', '.join(FIGURES)}."
        )
    return "Report", render_page(comparisons, stores, Store(file.parent))


def _watch(stores: Sequence[Store], port: int, terminal: Terminal) -> int:
    from trex_rl.report.watch import HOST, application, listen, serve

    with listen(port) as listener:
        app = application(stores)
        terminal.say(f"Report: http://{HOST}:{listener.getsockname()[1]}/ (Ctrl-C ends it)")
        serve(app, listener)
    return 0
