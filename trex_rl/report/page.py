"""`report.html`: one file that opens from disk, with the answer first."""

import posixpath
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from plotly.offline import get_plotlyjs

from trex_rl.evaluation.metrics import EIGHT, EPISODE, FURTHER, in_order
from trex_rl.experiment.storage.lock import live_driver
from trex_rl.experiment.storage.records import read_metrics
from trex_rl.experiment.storage.results import VIDEO, Result, swept_keys
from trex_rl.files.store import Store
from trex_rl.report import curves, phases, plots, statistics, summary, wording
from trex_rl.report.best import BEST, best_command, won_search
from trex_rl.report.comparison import Comparison
from trex_rl.report.conditions import gate_in_words
from trex_rl.report.curves import PLOTTED_SETTINGS
from trex_rl.report.entries import Entry, short_labels
from trex_rl.report.gate_times import lineage
from trex_rl.report.importances import importances
from trex_rl.report.next_steps import more_seeds, work_left
from trex_rl.report.table import TABLE
from trex_rl.report.worst_episode import worst_episode
from trex_rl.training.configs import CONFIG
from trex_rl.training.policies import POLICY

FILMED_SETTINGS = 6
EXPLAINED_SETTINGS = 3
"""Those whose reward terms are drawn over training."""
SHOWN_ROWS = 20
"""Of a table, until the reader asks for all."""
TRIAL_FILES = {"config": CONFIG, "policy": POLICY, "video": VIDEO}
Link = Callable[[Store, str], str | None]
"""The address of a file in a folder, if the page can reach it."""

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "figure": wording.figure,
    "bracketed": wording.bracketed,
    "duration": wording.duration,
    "counted": wording.counted,
    "rounded_count": wording.rounded_count,
}
_TEMPLATES.globals |= {
    "summary": summary,
    "phases": phases,
    "gate_in_words": gate_in_words,
    "confidence": statistics.CONFIDENCE,
    "plotted": PLOTTED_SETTINGS,
    "shown_rows": SHOWN_ROWS,
}


def render_page(
    comparisons: Sequence[Comparison],
    sources: Sequence[Store],
    folder: Store,
    served: Link | None = None,
) -> str:
    """`folder` is where the page will lie; files are linked from there, unless it is `served`."""
    link = served or partial(_relative_link, folder)
    results = [result for comparison in comparisons for result in comparison.results]

    files = {id(result): _files(result, link) for result in results}
    terms: list[str] = []
    sections = [
        _section(comparison, numbers, terms, lambda result: files[id(result)].get("video"))
        for comparison, numbers in zip(comparisons, curves.styles(comparisons), strict=True)
    ]
    steps = [*work_left(comparisons, sources), more_seeds(comparisons, sources)]
    won = won_search(comparisons) if len(sources) == 1 else None
    return _TEMPLATES.get_template("page.html").render(
        title=", ".join(source.name for source in sources),
        written=datetime.now().astimezone(),
        results=results,
        live=any(map(live_driver, sources)),
        files=lambda result: files[id(result)],
        tables=[(source.name, link(source, TABLE)) for source in sources if source.exists(TABLE)],
        sections=sections,
        next_steps=filter(None, steps),
        best=won
        and sources[0].exists(BEST)
        and {"link": link(sources[0], BEST), "command": best_command(won, sources[0])},
        plotly=None if served else get_plotlyjs(),
    )


def _section(
    comparison: Comparison,
    styles: Sequence[int],
    terms: list[str],
    video: Callable[[Result], str | None],
) -> dict[str, Any]:
    top = comparison.entries[:PLOTTED_SETTINGS]
    series = list(map(plots.Series, short_labels(top), map(plots.colour, styles)))
    runs = [curves.runs_of(entry) for entry in top]
    examples = [_median_seed(entry) for entry in top[:FILMED_SETTINGS]]
    swept = comparison.searched or comparison.entries
    keys = ["algorithm", *swept_keys(comparison.results)]
    measured = in_order(name for result in comparison.results for name in result.metrics)
    up = curves.comparable(comparison)
    axes = dict.fromkeys([("timesteps", up), ("seconds", up), ("timesteps", "episode_length")])
    learning = [plots.curves(runs, *names, series) for names in axes]
    histories = [(entry, _term_history(entry, terms)) for entry in top[:EXPLAINED_SETTINGS]]
    effects = [plots.effect(swept, key, comparison.objective) for key in keys]
    return {
        "comparison": comparison,
        "colours": {entry.label: each.colour for entry, each in zip(top, series, strict=True)},
        "metrics": [name for name in measured if name in (*EPISODE[1:], *EIGHT)]
        if set(measured) & set(EIGHT)
        else [],
        "tests": [name for name in measured if name not in EPISODE + EIGHT + FURTHER],
        "learning": list(filter(None, learning)),
        "no_curve": curves.why_no_curve(top, runs, up),
        "histories": [(entry, figure) for entry, figure in histories if figure],
        "terms": plots.reward_terms(runs, series),
        "footfalls": plots.footfalls(
            [result.episodes()["footfalls"] if result else {} for result in examples],
            [
                each._replace(name=f"{each.name}, seed {result.record.seed}") if result else each
                for each, result in zip(series, examples, strict=False)
            ],
        ),
        "videos": [
            (entry, seeds) for entry in top[:FILMED_SETTINGS] if (seeds := _videos(entry, video))
        ],
        "worst": worst_episode(top[0]) if top else None,
        "importances": plots.importance_bars(
            importances([result for entry in swept for result in entry.results], keys)
        ),
        "effects": list(filter(None, effects)),
    }


def _term_history(entry: Entry, terms: list[str]) -> plots.Figure | None:
    chains = [lineage(result) for result in curves.plotted_seeds(entry)]
    stages = [
        (seeds[0].record.stage, [read_metrics(result.folder) for result in seeds])
        for seeds in zip(*chains, strict=False)
    ]
    return plots.terms_over_training(stages, terms)


def _median_seed(entry: Entry) -> Result | None:
    """A typical seed, not the best; of two in the middle, the worse."""
    ordered = entry.best_first()
    return ordered[len(ordered) // 2] if ordered else None


def _videos(entry: Entry, video: Callable[[Result], str | None]) -> list[dict[str, Any]]:
    """Every seed's, best first, with a typical one chosen."""
    ordered = entry.best_first()
    names = {len(ordered) // 2: "median", 0: "best", len(ordered) - 1: "worst"}
    if len(ordered) < 3:
        names = {0: "the better", 1: "the worse"} if len(ordered) == 2 else {}
    if len({result.score for result in ordered}) == 1:
        names = {}
    seeds = [
        {"result": result, "link": link, "standing": names.get(place), "chosen": False}
        for place, result in enumerate(ordered)
        if (link := video(result))
    ]
    if seeds:
        seeds[len(seeds) // 2]["chosen"] = True
    return seeds


def _files(result: Result, link: Link) -> dict[str, str]:
    present = result.folder.names() if result.state.run_id or result.damage else []
    links = {
        kind: link(result.folder, name) for kind, name in TRIAL_FILES.items() if name in present
    }
    return {kind: address for kind, address in links.items() if address}


def _relative_link(page: Store, folder: Store, name: str) -> str | None:
    if bool(folder.local) != bool(page.local):
        return None
    return quote(posixpath.relpath(f"{folder.root}/{name}", page.root))
