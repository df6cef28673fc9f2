"""The rankings as tables for a paper: Markdown, LaTeX, or CSV with numbers as numbers."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas

from trex_rl.report import escaping, summary
from trex_rl.report.comparison import Comparison
from trex_rl.report.conditions import gate_in_words
from trex_rl.report.entries import Entry, short_labels
from trex_rl.report.own_files import sealed
from trex_rl.report.statistics import CONFIDENCE
from trex_rl.report.table import as_csv
from trex_rl.report.wording import EMPTY, bracketed, duration, figure, rounded_count

LATEX_ROWS = 30
"""A longer table goes on in another, since a float cannot span pages."""
WRAPPED_LETTERS = 18
_LATEX_FILE = r"""% \input this where booktabs is loaded, or compile it alone for a preview.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\endofpreview{}\else
  \documentclass{article}\usepackage{booktabs}\begin{document}\def\endofpreview{\end{document}}\fi

TABLES
\endofpreview
"""


def markdown(comparisons: Sequence[Comparison], metrics: Sequence[str]) -> str:
    parts = []
    for comparison in comparisons:
        header, *rows = (list(map(escaping.markdown, row)) for row in _cells(comparison, metrics))
        rule = [":--", *["--:"] * (len(header) - 1)]
        parts += [
            f"## {escaping.markdown(comparison.title)}",
            "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)),
            escaping.markdown(_caption(comparison, metrics)),
        ]
    return sealed("\n\n".join(parts) + "\n\n", ".md")


def latex(comparisons: Sequence[Comparison], metrics: Sequence[str]) -> str:
    tables, names = list[str](), set[str]()
    for comparison in comparisons:
        header, *rows = _cells(comparison, metrics)
        for first in range(0, len(rows), LATEX_ROWS):
            name = re.sub(r"[^a-zA-Z0-9]+", "-", comparison.title).strip("-")
            name += f"-{len(tables) + 1}" * (name in names)
            names.add(name)
            words = "continued." if first else _caption(comparison, metrics)
            caption = f"{comparison.title}: {words}"
            won = comparison.winner is not None and not first
            tables.append(_latex_table(header, rows[first:][:LATEX_ROWS], caption, name, won))
    return sealed(_LATEX_FILE.replace("TABLES", "\n".join(tables)), ".tex")


def csv(comparisons: Sequence[Comparison], metrics: Sequence[str]) -> str:
    rows: list[list[Any]] = [[
        "stage", "rank", "setting", "objective", "interquartile_mean", "interval_low",
        "interval_high", "seeds", "gate_passed", "timesteps", "seconds", "timesteps_to_gate",
        "seconds_to_gate", "winner", "note",
        *(name + part for name in metrics for part in ("", "_low", "_high")),
    ]]  # fmt: skip
    for comparison in comparisons:
        for entry in comparison.rows:
            time = None if entry is comparison.start else entry.gate_time
            rows.append([
                comparison.title, comparison.rank(entry), entry.label,
                comparison.objective, *_numbers(entry, comparison.objective), len(entry.scores),
                entry.passed if entry.gates else None, entry.steps, round(entry.seconds, 1),
                time and time.passed.timesteps, time and round(time.passed.seconds, 1),
                entry is comparison.winner, summary.troubles(entry),
                *(number for name in metrics for number in _numbers(entry, name)),
            ])  # fmt: skip
    return as_csv(rows)


WRITERS: dict[str, Callable[[Sequence[Comparison], Sequence[str]], str]] = {
    ".md": markdown,
    ".tex": latex,
    ".csv": csv,
}


def _numbers(entry: Entry, metric: str) -> list[float | None]:
    return [entry.typical(metric), *(entry.interval_of(metric) or (None, None))]


def _cells(comparison: Comparison, metrics: Sequence[str]) -> list[list[str]]:
    """The header, then a row per setting. Chosen metrics take the place of score and cost."""
    entries = comparison.rows
    columns = [("Setting", short_labels(entries))]
    for name in metrics:
        cells = [
            f"{figure(entry.typical(name))} {bracketed(entry.interval_of(name))}".strip()
            for entry in entries
        ]
        columns.append((_heading(name), cells))
    if not metrics:
        columns += [
            (_heading(comparison.objective), [figure(entry.score) for entry in entries]),
            (f"{CONFIDENCE:.0%} interval", [bracketed(each.interval) or EMPTY for each in entries]),
        ]
    columns += [("Seeds", list(map(_seeds, entries))), ("Gate", [each.gates for each in entries])]
    if not metrics:
        columns += [
            ("Steps", [rounded_count(entry.steps) for entry in entries]),
            ("Time", [duration(entry.seconds) for entry in entries]),
        ]
    filled = ([heading, *cells] for heading, cells in columns if any(cells))
    return list(map(list, zip(*filled, strict=True)))


def _heading(metric: str) -> str:
    return metric.replace("_", " ").capitalize()


def _seeds(entry: Entry) -> str:
    lost = summary.troubles(entry)
    return f"{len(entry.scores)} ({lost})" if lost else str(len(entry.scores))


def _caption(comparison: Comparison, metrics: Sequence[str]) -> str:
    sentences = [summary.statistic(comparison)]
    if bounds := gate_in_words(comparison.gate):
        sentences.append(f"Gate counts the seeds with {bounds}.")
    if not metrics:
        sentences.append("Steps and time (min:s) are one seed's training.")
    return " ".join([*sentences, comparison.finding])


def _latex_table(
    header: list[str], rows: list[list[str]], caption: str, name: str, won: bool
) -> str:
    header, *rows = (list(map(escaping.latex, row)) for row in (header, *rows))
    wrapped = max(len(row[0]) for row in rows) > WRAPPED_LETTERS
    for row in rows:
        row[1:] = (re.sub(r"(?<!e)-(?=\d)", "$-$", cell) for cell in row[1:])
        if won and row is rows[0]:
            row[0] = rf"\textbf{{{row[0]}}}"
        row[0] = r"\raggedright " * wrapped + row[0]
    header[1] = r"\shortstack[r]{" + r"\\".join(header[1].split()) + "}"
    small = {"selector": "small", "props": r":\setlength{\tabcolsep}{4pt}\smallskip"}
    table = pandas.DataFrame(rows, columns=header).style.hide(axis="index")
    first = r"p{0.27\linewidth}" if wrapped else "l"
    text: str = table.set_table_styles([small]).to_latex(
        column_format=f"@{{}}{first}{'r' * (len(header) - 1)}@{{}}",
        position="htbp",
        position_float="centering",
        hrules=True,
        caption=escaping.latex(caption),
        label=f"tab:{name}",
    )
    return text
