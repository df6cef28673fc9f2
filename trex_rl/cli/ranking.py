"""A comparison in the terminal, and the lines that end a sweep."""

from collections.abc import Iterator, Sequence

from rich.table import Table

from trex_rl.cli.terminal import TABLE_ROWS, Terminal, plain_table
from trex_rl.files.store import Store
from trex_rl.report import summary
from trex_rl.report.best import best_command, won_search
from trex_rl.report.comparison import Comparison
from trex_rl.report.conditions import gate_in_words
from trex_rl.report.entries import Entry
from trex_rl.report.next_steps import Step, more_seeds
from trex_rl.report.wording import bracketed, figure


def tables(comparison: Comparison) -> list[Table]:
    """Times to the gate get a table of their own, so that both fit 80 columns."""
    entries = _shown(comparison)
    columns = {
        "seeds": [
            ", ".join(filter(None, [str(len(entry.scores)), summary.troubles(entry)]))
            for entry in entries
        ],
        comparison.objective: [
            f"{figure(entry.score)} {bracketed(entry.interval)}".strip() for entry in entries
        ],
        **{
            name: [figure(entry.typical(name)) for entry in entries]
            for name in _headline(comparison)
        },
        "gate": [entry.gates for entry in entries],
    }
    costs = [summary.cost(entry.seconds, entry.steps) if entry.steps else "" for entry in entries]
    if times := summary.gate_columns(comparison, entries):
        return [
            _table(comparison.title, entries, columns),
            _table("time, steps", entries, {"in all": costs, **times}),
        ]
    return [_table(comparison.title, entries, {**columns, "time, steps": costs})]


def lines_below(comparison: Comparison) -> Iterator[str]:
    if len(comparison.entries) > TABLE_ROWS:
        yield f"and {len(comparison.entries) - TABLE_ROWS} more settings in the report"
    bounds = gate_in_words(comparison.gate)
    yield summary.statistic(comparison) + f" The gate: {bounds}." * bool(bounds)
    if fineness := summary.fineness(comparison.entries[:TABLE_ROWS]):
        yield fineness
    if comparison.searched:
        yield (
            f"{len(comparison.searched)} settings searched; pruning saved "
            f"{comparison.steps_saved:.0%} of their steps."
        )
    yield comparison.verdict


def show_outcome(
    terminal: Terminal, comparisons: Sequence[Comparison], sources: Sequence[Store]
) -> None:
    """The rankings, any damaged files, and what to type next."""
    for comparison in comparisons:
        for table in tables(comparison):
            terminal.show("", table)
        for line in lines_below(comparison):
            terminal.say(line)
    terminal.show_damage(result for each in comparisons for result in each.results)
    if step := more_seeds(comparisons, sources):
        show_step(terminal, step)
    if len(sources) == 1 and (won := won_search(comparisons)):
        terminal.say(f"\nTo train the winner:\n  {best_command(won, sources[0])}")


def show_step(terminal: Terminal, step: Step) -> None:
    terminal.say(f"\n{step.sentence}\n  {step.command}".rstrip())


def _table(title: str, entries: list[Entry], columns: dict[str, list[str]]) -> Table:
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    table = plain_table(title, *columns)
    for entry, *cells in zip(entries, *columns.values(), strict=True):
        table.add_row(entry.label, *cells)
    return table


def _shown(comparison: Comparison) -> list[Entry]:
    return [*comparison.entries[:TABLE_ROWS], *filter(None, [comparison.start])]


def _headline(comparison: Comparison) -> list[str]:
    """The few other metrics worth a column: the episode's length and what the gate reads."""
    names = list(dict.fromkeys(["episode_length", *comparison.gate]))[:3]
    return [name for name in names if name != comparison.objective]
