"""How much training it took to pass a gate, which compares algorithms by time and by steps."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from trex_rl.evaluation.gates import MIN_EPISODES, gate_misses
from trex_rl.experiment.storage.records import read_metrics
from trex_rl.experiment.storage.results import Result
from trex_rl.report.significance import COST_OF_GATE, clearly_higher

EVALUATED = "eval/"
Measure = Literal["time", "steps"]


class Cost(NamedTuple):
    seconds: float
    timesteps: int

    def by(self, measure: Measure) -> float:
        return self.seconds if measure == "time" else self.timesteps


class GateTime(NamedTuple):
    """The gate was really passed somewhere between `missed` and `passed`."""

    passed: Cost
    missed: Cost
    """At the evaluation before."""
    chain: Cost
    """`passed`, with all the training of the stages before."""


GateTimes = Sequence[GateTime | None]
"""For each seed; None if it never passed."""


def gate_time(result: Result) -> GateTime | None:
    """At the first evaluation from which every later one passes, the final one included.

    An intermediate evaluation has few episodes, so one pass among misses is taken for luck.
    """
    if result.status != "done" or result.gate_misses:
        return None
    passed, missed = Cost(result.state.seconds, result.state.timesteps), Cost(0, 0)
    for row in reversed(read_metrics(result.folder)):
        metrics = {
            name.removeprefix(EVALUATED): row[name] for name in row if name.startswith(EVALUATED)
        }
        if not metrics or row["timesteps"] >= passed.timesteps:
            continue
        if gate_misses(result.record.gate, metrics, MIN_EPISODES):
            missed = Cost(row["seconds"], row["timesteps"])
            break
        passed = Cost(row["seconds"], row["timesteps"])
    earlier = [each.state for each in lineage(result)[:-1]]
    chain = Cost(
        passed.seconds + sum(state.seconds for state in earlier),
        passed.timesteps + sum(state.timesteps for state in earlier),
    )
    return GateTime(passed, missed, chain)


def median_gate_time(times: GateTimes) -> GateTime | None:
    """The median seed's, the slower of two; one that never passed counts as the slowest."""
    passed = sorted(filter(None, times))
    middle = len(times) // 2
    return passed[middle] if middle < len(passed) else None


def clearly_sooner(ours: GateTimes, theirs: GateTimes, measure: Measure) -> bool:
    """Whether ours had passed when theirs still missed.

    Comparing the two passes instead would crown whichever setting was evaluated sooner.
    """
    latest = [time.passed.by(measure) if time else math.inf for time in ours]
    earliest = [
        math.nextafter(time.missed.by(measure), math.inf) if time else math.inf for time in theirs
    ]
    return clearly_higher(earliest, latest, COST_OF_GATE)


def lineage(result: Result) -> list[Result]:
    """The trial, after those that it was warm-started from."""
    return [*(lineage(result.parent) if result.parent else ()), result]
