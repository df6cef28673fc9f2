"""What a sweep shows while it runs and when it ends: live on a terminal, plain lines in a pipe."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from trex_rl.experiment.planning.schedule import Schedule
from trex_rl.experiment.storage.results import Result
from trex_rl.report.wording import duration, figure, tally

LIVE_ROWS = 16
TABLE_ROWS = 12
DAMAGE_LINES = 20
PIPED_SECONDS = 30


def _console(descriptor: int) -> Console:
    """On a copy of the descriptor, because the original is pointed at the log during a sweep."""
    file = os.fdopen(os.dup(descriptor), "w", errors="replace")
    size = os.get_terminal_size(file.fileno()) if file.isatty() else (160, 50)
    return Console(
        file=file,
        width=size[0] or 100,
        height=size[1] or 40,
        markup=False,
        highlight=False,
        emoji=False,
    )


class Terminal:
    def __init__(self) -> None:
        self.out, self._errors = _console(1), _console(2)
        self._warned: set[str] = set()
        self._live: Live | None = None
        self._shown_at = time.monotonic()

    def say(self, message: str) -> None:
        with suppress(OSError):  # A closed pipe or a full disk must not end the training.
            self.out.print(message, soft_wrap=True)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            with suppress(OSError):
                (self.out if self._live else self._errors).print(
                    f"Warning: {message}", style="yellow", soft_wrap=True
                )

    @contextmanager
    def live(self) -> Iterator[None]:
        if not self.out.is_terminal:
            yield
            return
        options = {
            "auto_refresh": False,
            "transient": True,
            "redirect_stdout": False,
            "redirect_stderr": False,
        }
        with Live("Starting Ray", console=self.out, **options) as self._live:  # type: ignore[arg-type]
            self._live.refresh()
            yield
        self._live = None

    def settled(self, result: Result) -> None:
        record, state = result.record, result.state
        if result.status == "unfinished":  # It waits at a rung of a search.
            return
        detail = result.note
        if result.status == "done":
            detail = (
                f"{record.objective} {figure(result.score)} in {duration(state.seconds)}"
                + f"; {detail}" * bool(detail)
            )
        self.say(f"{result.status:8}{record.id}  {detail}".rstrip())

    def progress(self, schedule: Schedule) -> None:
        now = time.monotonic()
        if now - self._shown_at < (0.5 if self._live else PIPED_SECONDS):
            return
        self._shown_at = now
        running = [schedule.results[key] for key in sorted(schedule.running)]
        statuses = Counter(result.status for result in schedule.results.values())
        waiting = statuses.pop("unfinished", 0) - len(running)
        summary = tally({**statuses, "running": len(running), "waiting": max(0, waiting)})
        if self._live:
            self._live.update(Group(progress_table(running), summary), refresh=True)
            return
        for result in running[:LIVE_ROWS]:
            pace = "  ".join(filter(None, _pace(result)))
            self.say(f"running {result.record.id}  {result.state.progress:.0%}  {pace}")

    def show(self, *parts: RenderableType) -> None:
        with suppress(OSError):
            self.out.print(*parts)

    def show_damage(self, results: Iterable[Result]) -> None:
        damage = [sentence for result in results for sentence in result.damage]
        for sentence in damage[:DAMAGE_LINES]:
            self.warn(sentence)
        if len(damage) > DAMAGE_LINES:
            self.warn(f"The report names {len(damage) - DAMAGE_LINES} more damaged files.")


def plain_table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(first, overflow="fold")
    for name in others:
        table.add_column(
            name.removeprefix("mean_").replace("_", " "), justify="right", overflow="fold"
        )
    return table


def progress_table(running: Iterable[Result]) -> Table:
    table = Table.grid(padding=(0, 1))
    for result in list(running)[:LIVE_ROWS]:
        progress = result.state.progress
        table.add_row(
            result.record.id, ProgressBar(1, progress, width=14), f"{progress:4.0%}", *_pace(result)
        )
    return table


def _pace(result: Result) -> tuple[str, str]:
    state = result.state
    if state.activity != "training" or state.seconds_left is None:
        return state.activity, ""
    return f"{state.rate:,.0f} steps/s", f"{duration(state.seconds_left)} left"
