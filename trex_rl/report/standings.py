"""Ranks the settings that were put to one test, and finds whether the seeds support a winner."""

import json
from collections.abc import Mapping
from functools import cached_property

from trex_rl.experiment.storage.results import Result
from trex_rl.report import significance
from trex_rl.report.entries import Entry, by_setting, merit, starting_policy
from trex_rl.report.gate_times import Measure, clearly_sooner
from trex_rl.report.statistics import probability_of_improvement

Merit = tuple[bool, bool, bool, float]


class Standings:
    """The gate ranks first and the score next. Where those leave it open, the gate's cost does."""

    def __init__(self, results: list[Result], labels: Mapping[str, str]) -> None:
        self.results = results
        last = results[-1].record
        self.stage, self.objective, self.goal = last.stage, last.objective, last.goal
        self.gate = last.gate
        confirming = [result for result in results if result.record.role == "confirm"]
        searching = [result for result in results if result.record.role == "search"]
        self.confirmed = bool(confirming)
        self.unconfirmed = bool(searching) and not confirming
        self.searched = self._by_merit(searching, labels) if confirming else []
        """A search's own runs, which chose the finalists and so cannot also judge them."""
        self._ranked = self._by_merit(confirming or results, labels)
        self.start = next(filter(None, map(starting_policy, self._ranked)), None)
        """What a search's trials started from. A winner must beat it too."""

    @cached_property
    def entries(self) -> list[Entry]:
        return sorted(self._ranked, key=lambda entry: entry is not self.winner)

    @property
    def rows(self) -> list[Entry]:
        return [*self.entries, *filter(None, [self.start])]

    @cached_property
    def rewards_differ(self) -> bool:
        weights = {json.dumps(result.record.reward, sort_keys=True) for result in self.results}
        return len(weights) > 1

    @property
    def rankable(self) -> bool:
        return not (self.objective == "episode_return" and self.rewards_differ)

    @cached_property
    def unfinished(self) -> bool:
        return any(entry.missing["unfinished"] for entry in self._ranked)

    @property
    def top(self) -> Entry | None:
        """The best by its gate and then its score, which may be luck."""
        return self._ranked[0] if self.rankable and self._ranked[0].eligible else None

    @property
    def leader(self) -> Entry | None:
        return self.winner or self.top

    @cached_property
    def rivals(self) -> list[Entry]:
        """Those whose scores the seeds cannot tell from the top's."""
        top = self.top
        return [entry for entry in self._others if not self._outscores(top, entry)] if top else []

    @cached_property
    def tied(self) -> list[Entry]:
        """The top, and those with the very same score."""
        best = self._merit(self._ranked[0])
        return [entry for entry in self._ranked if self._merit(entry) == best]

    @cached_property
    def winner(self) -> Entry | None:
        if not self._decidable:
            return None
        if not self.rivals:
            return self.top
        if quickest := self.first_through_gate.get("time"):
            return quickest
        # Fewer steps are no gain for a setting that clearly takes longer over them.
        frugal = self.first_through_gate.get("steps")
        slower = frugal and any(
            clearly_sooner(entry.gate_times, frugal.gate_times, "time")
            for entry in self._contenders
        )
        return None if slower else frugal

    @cached_property
    def first_through_gate(self) -> dict[Measure, Entry]:
        """Of the settings that the scores do not separate, one that clearly passes soonest."""
        if not (self.gate and self.rivals and self._decidable) or self.start:
            return {}
        measures: tuple[Measure, ...] = ("time", "steps")
        return {
            measure: entry
            for measure in measures
            for entry in self._contenders
            if self._wins_race(entry, measure)
        }

    @property
    def no_better_than_start(self) -> bool:
        start = self.start
        return bool(start and start.eligible and self._merit(start) >= self._merit(self._ranked[0]))

    @property
    def passed_over(self) -> list[Entry]:
        """Those with a better score than the top, which the gate puts behind it."""
        score = self._merit(self._ranked[0])[-1]
        return [each for each in self._ranked if each.eligible and self._merit(each)[-1] > score]

    @property
    def fewest_seeds(self) -> int:
        return min(len(entry.scores) for entry in self._contenders)

    @property
    def seeds_wanted(self) -> int | None:
        """How many seeds to try next, where more of them could name a winner."""
        if not self._decidable or self.winner or self.no_better_than_start:
            return None
        hopeless = len(self.tied) > 1 and self.fewest_seeds >= significance.MIN_SEEDS
        return None if hopeless and not self.gate else significance.next_look(self.fewest_seeds)

    @property
    def steps_saved(self) -> float:
        """The share of a search's steps that pruning left untrained."""
        searched = [result for entry in self.searched for result in entry.results]
        pruned = [result for result in searched if result.status == "pruned"]
        saved = sum(result.record.budget - result.state.timesteps for result in pruned)
        return saved / max(1, sum(result.record.budget for result in searched))

    def rank(self, entry: Entry) -> int | None:
        """Shared by settings that tie. One that cannot be ranked has none."""
        if not (entry.eligible and self.rankable) or entry is self.start:
            return None
        return 1 if entry is self.winner else self._ranks.get(self._merit(entry))

    def pairs_won(self, entry: Entry) -> str:
        """Of a seed of the leader against one of this entry. A share would sound like a proof."""
        if self.leader is None or entry is self.leader or not entry.eligible:
            return ""
        pairs = len(self.leader.scores) * len(entry.scores)
        won = pairs * probability_of_improvement(*_places(self.leader, entry))
        return f"{round(won, 1):g} of {pairs}"

    @property
    def _others(self) -> list[Entry]:
        others = [*self._ranked[1:], *filter(None, [self.start])]
        return [entry for entry in others if entry.eligible]

    @property
    def _contenders(self) -> list[Entry]:
        return [self._ranked[0], *self.rivals]

    @property
    def _decidable(self) -> bool:
        """Whether there could be a winner: the top passes its gate, and has something to beat."""
        contested = self.top is not None and self.top.passes_gate and bool(self._others)
        return contested and not (self.unfinished or self.unconfirmed)

    @cached_property
    def _ranks(self) -> dict[Merit, int]:
        places = [each for each in enumerate(self.entries, 1) if each[1] is not self.winner]
        return {self._merit(entry): place for place, entry in reversed(places)}

    def _outscores(self, ours: Entry, theirs: Entry) -> bool:
        allowance = significance.SCORE_WITH_GATE if self.gate else significance.SCORE_ALONE
        return significance.clearly_higher(*_places(ours, theirs), allowance)

    def _wins_race(self, entry: Entry, measure: Measure) -> bool:
        return entry.passes_gate and all(
            clearly_sooner(entry.gate_times, other.gate_times, measure)
            and not self._outscores(other, entry)
            for other in self._contenders
            if other is not entry
        )

    def _merit(self, entry: Entry) -> Merit:
        sign = 1 if self.goal == "max" else -1
        # Rounded, because the same scores in another order differ in their mean's last digit.
        score = float(f"{sign * (entry.score or 0):.12g}")
        return entry.eligible, entry.eligible and entry.passes_gate, entry.score is not None, score

    def _by_merit(self, results: list[Result], labels: Mapping[str, str]) -> list[Entry]:
        return sorted(by_setting(results, labels), key=self._merit, reverse=True)


def _places(one: Entry, other: Entry) -> tuple[list[int], list[int]]:
    """The seeds of both, as places in one order of merit."""
    ours, theirs = (list(map(merit, entry.scored)) for entry in (one, other))
    places = {seed: place for place, seed in enumerate(sorted({*ours, *theirs}))}
    return [places[seed] for seed in ours], [places[seed] for seed in theirs]
