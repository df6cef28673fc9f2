"""One setting over its seeds: a row of a comparison."""

import dataclasses
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from trex_rl.experiment.storage.records import State
from trex_rl.experiment.storage.results import Result
from trex_rl.report import statistics
from trex_rl.report.conditions import by_version
from trex_rl.report.gate_times import GateTime, GateTimes, gate_time, median_gate_time

START = "the starting policy"
RATES = ("success_rate", "survival_rate", "blow_up_rate", "falls")
"""How the names of the bundled metrics end that are shares of episodes."""


@dataclass
class Entry:
    """One setting, over its seeds."""

    label: str
    results: list[Result]

    @cached_property
    def done(self) -> list[Result]:
        return [result for result in self.results if result.status == "done"]

    @cached_property
    def scored(self) -> list[Result]:
        return [result for result in self.done if result.score is not None]

    @cached_property
    def scores(self) -> list[float]:
        return [result.score for result in self.done if result.score is not None]

    @cached_property
    def missing(self) -> Counter[str]:
        """The seeds without a score, by cause."""
        causes = (
            "empty" if result.status == "done" else result.status
            for result in self.results
            if result.score is None
        )
        return Counter(causes)

    @cached_property
    def blown_up(self) -> int:
        """Seeds whose physics blew up in the evaluation, so that their scores mean nothing."""
        return sum(result.blew_up for result in self.done)

    @property
    def eligible(self) -> bool:
        """Leaving out the seeds that went wrong would flatter a setting, so it cannot win."""
        return bool(self.scores) and set(self.missing) <= {"unfinished"} and not self.blown_up

    @cached_property
    def passed(self) -> int:
        return sum(not result.gate_misses for result in self.done)

    @property
    def passes_gate(self) -> bool:
        """On more than half of its finished seeds."""
        return 2 * self.passed > len(self.done)

    @property
    def gates(self) -> str:
        gated = any(result.record.gate for result in self.done)
        return f"{self.passed}/{len(self.done)}" if gated else ""

    @cached_property
    def score(self) -> float | None:
        return self.typical(self.results[0].record.objective)

    @cached_property
    def interval(self) -> statistics.Interval | None:
        return self.interval_of(self.results[0].record.objective)

    @property
    def steps(self) -> int:
        """That a seed has trained for."""
        return round(fmean(result.state.timesteps for result in self.done or self.results))

    @property
    def seconds(self) -> float:
        return fmean(result.state.seconds for result in self.done or self.results)

    @cached_property
    def gate_times(self) -> GateTimes:
        return list(map(gate_time, self.done))

    @property
    def gate_time(self) -> GateTime | None:
        return median_gate_time(self.gate_times) if self.gates and self.passes_gate else None

    def best_first(self) -> list[Result]:
        """The finished seeds."""
        return sorted(self.done, key=merit, reverse=True)

    def values(self, metric: str) -> list[float]:
        return [value for result in self.done if (value := result.metrics.get(metric)) is not None]

    def typical(self, metric: str) -> float | None:
        values = self.values(metric)
        return float(statistics.interquartile_mean(values)) if values else None

    def interval_of(self, metric: str) -> statistics.Interval | None:
        seeds = [result for result in self.done if result.metrics.get(metric) is not None]
        rate = all(_is_rate(result, metric) for result in seeds)
        episodes = sum(result.state.episodes for result in seeds) if rate else 0
        return statistics.interval(self.values(metric), episodes)


def _is_rate(result: Result, metric: str) -> bool:
    """By its name, or for a user's own metric, by being a whole number of the episodes."""
    value = result.metrics[metric] or 0
    events = value * result.state.episodes
    whole = math.isclose(events, round(events), abs_tol=1e-6)
    return 0 <= round(value, 6) <= 1 and (whole or metric.endswith(RATES))


def merit(result: Result) -> tuple[bool, bool, float]:
    """Orders seeds: any that passes its gate beats any that misses it."""
    sign = 1 if result.record.goal == "max" else -1
    sound = result.score is not None and not result.blew_up
    return sound, not result.gate_misses, sign * (result.score or 0)


def by_setting(results: Sequence[Result], labels: Mapping[str, str]) -> list[Entry]:
    """A setting that several versions of trex-rl have trained gets an entry for each."""
    members = defaultdict(list)
    for result in results:
        members[result.record.setting].append(result)
    names = {setting: labels[setting] for setting in members}
    varied = {label.partition(" ")[0] for label in names.values() if " " in label}
    versions = {setting: by_version(seeds) for setting, seeds in members.items()}
    trained = {
        version
        for groups in versions.values()
        for version, seeds in groups.items()
        if any(result.status == "done" for result in seeds)
    }
    entries = []
    for setting, label in names.items():
        if label in varied:  # A bare "ppo" among "ppo lr=..." is the one that sets nothing.
            label += " (default)"
        for version, seeds in versions[setting].items():
            telling = len(versions[setting]) > 1 or (len(trained) > 1 and version in trained)
            entries.append(Entry(label + f" (version {version or 'unknown'})" * telling, seeds))
    return entries


def starting_policy(entry: Entry) -> Entry | None:
    """What a setting's trials started from, as measured on their own episodes."""
    untrained = [
        dataclasses.replace(
            result,
            state=State(status="done", episodes=result.state.episodes),
            metrics=result.start_metrics,
        )
        for result in entry.done
        if result.start_metrics
    ]
    return Entry(START, untrained) if untrained else None


def short_labels(entries: Sequence[Entry]) -> list[str]:
    """For legends and narrow columns: `lr=...` for `algorithm.lr=...`, where that is clear."""
    keys = {key for entry in entries for key in entry.results[0].record.values}
    keys = {key for key in keys if any(f" {key}=" in entry.label for entry in entries)}
    ends = Counter(key.rpartition(".")[2] for key in keys)

    def shorten(found: re.Match[str]) -> str:
        end = found[0].rpartition(".")[2]
        return end if found[0] in keys and ends[end] == 1 else found[0]

    return [re.sub(r"(?<= )[\w.]+(?==)", shorten, entry.label) for entry in entries]
