"""What the terminal, the page and the exported tables say of a comparison, in the same words."""

from collections import Counter
from collections.abc import Sequence

from trex_rl.experiment.storage.results import Result
from trex_rl.report.comparison import Comparison
from trex_rl.report.entries import Entry
from trex_rl.report.phases import phase
from trex_rl.report.statistics import CONFIDENCE
from trex_rl.report.wording import counted, duration, rounded_count, tally


def troubles(entry: Entry, live: bool = False) -> str:
    """Its seeds that have no score, or one that means nothing."""
    causes = Counter(
        "empty" if result.status == "done" else phase(result, live)
        for result in entry.results
        if result.score is None
    )
    return tally({**causes, "blew up": entry.blown_up})


def faults(troubled: Sequence[Result]) -> str:
    """Counts the trials that have a note, each under its gravest cause."""
    causes = Counter(map(_fault, troubled))
    return "; ".join(f"{counted(count, 'trial')} {cause}" for cause, count in causes.items()) + "."


def _fault(result: Result) -> str:
    if result.status in ("failed", "blocked"):
        return result.status
    if result.damage:
        return "with damaged files"
    return "missed the gate" if result.gate_misses else "with a warning"


def statistic(comparison: Comparison) -> str:
    better = "higher" if comparison.goal == "max" else "lower"
    some = any(entry.interval for entry in comparison.rows)
    intervals = f", with {CONFIDENCE:.0%} bootstrap intervals" * some
    return (
        f"Scores are interquartile means over seeds{intervals}; {better} {comparison.objective} "
        "is better."
    )


def cost(seconds: float, steps: int) -> str:
    return f"{duration(seconds)}, {rounded_count(steps)}"


def gate_columns(comparison: Comparison, entries: list[Entry]) -> dict[str, list[str]]:
    """The training up to the gate, in this stage and along its chain, if any setting passed."""
    times = [None if entry is comparison.start else entry.gate_time for entry in entries]
    if not any(times):
        return {}
    columns = {"to the gate": [cost(*time.passed) if time else "" for time in times]}
    if any(result.parent for result in comparison.results):
        columns["with earlier stages"] = [cost(*time.chain) if time else "" for time in times]
    return columns


def fineness(entries: list[Entry]) -> str:
    """How late the times to the gate may be."""
    times = [entry.gate_time for entry in entries if entry.gate_time]
    if not times:
        return ""
    slack = max(time.passed.seconds - time.missed.seconds for time in times)
    return (
        "Times to the gate are the median seed's. A gate is checked only at evaluations, so they "
        f"may be up to {duration(slack)} late; a higher evaluation.during makes them finer."
    )
