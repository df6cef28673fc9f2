"""Sorts trials into comparisons, and puts the standings of each into words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from trex_rl.evaluation.gates import MIN_EPISODES
from trex_rl.experiment.storage.results import Result, setting_labels
from trex_rl.report import conditions
from trex_rl.report.entries import Entry
from trex_rl.report.significance import MIN_SEEDS
from trex_rl.report.standings import Standings
from trex_rl.report.wording import counted, duration, listed, rounded_count


class Comparison(Standings):
    """The settings that were put to the same test."""

    def __init__(self, title: str, results: list[Result], labels: Mapping[str, str]) -> None:
        super().__init__(results, labels)
        self.title = title

    @property
    def verdict(self) -> str:
        """The finding, and what would have to change for a better one."""
        return " ".join(filter(None, [self.finding, self._advice]))

    @property
    def finding(self) -> str:
        leader = self.leader
        if not self.rankable:
            return "Not ranked: returns under different reward weights cannot be compared."
        if leader is None:
            return self._why_no_leader()
        sentences = [self._win(leader) if self.winner else self._lead(leader)]
        frugal = self.first_through_gate.get("steps")
        if frugal and frugal is not self.winner:
            sentences.append(f"{frugal.label} passes the gate in the fewest steps.")
        if leader.passes_gate and leader.passed < len(leader.done):
            sentences.append(
                f"The leader passes the gate on only {leader.passed} of its "
                f"{len(leader.done)} seeds."
            )
        if self.passed_over:
            sentences.append(f"Better in score but short of the gate: {_names(self.passed_over)}.")
        if blown_up := [entry for entry in self.entries if entry.blown_up]:
            sentences.append(f"Left out because the physics blew up: {_names(blown_up)}.")
        return " ".join(sentences)

    @property
    def _advice(self) -> str:
        done = self.leader.done if self.leader else []
        if self.gate and done and all(result.state.episodes < MIN_EPISODES for result in done):
            return f"A gate needs evaluation.episodes={MIN_EPISODES} or more."
        if self.seeds_wanted == MIN_SEEDS:
            return f"A winner takes at least {MIN_SEEDS} seeds each."
        return ""

    def _score(self, entry: Entry) -> str:
        seeds = counted(len(entry.scores), "fresh seed" if self.confirmed else "seed")
        return f"{self.objective} {entry.score:.4g} over {seeds}"

    def _win(self, winner: Entry) -> str:
        opening = "Confirmed winner" if self.confirmed else "Winner"
        sentence = f"{opening}: {winner.label}, with {self._score(winner)}."
        if not (self.rivals and winner.gate_time):
            return sentence
        by = [measure for measure, entry in self.first_through_gate.items() if entry is winner]
        others = [entry for entry in (self.top, *self.rivals) if entry and entry is not winner]
        seconds, steps = winner.gate_time.passed
        return (
            f"{sentence} The scores cannot tell it from {_names(others, 'or')}, but it passes the "
            f"gate first by {listed(by)}, after {duration(seconds)} and {rounded_count(steps)} "
            "steps on its median seed."
        )

    def _lead(self, leader: Entry) -> str:
        """Why the leader is no winner."""
        tied = len(self.tied) > 1
        who = f"{_names(self.tied)} tie for the lead" if tied else f"{leader.label} leads"
        lead = f"{who}, with {self._score(leader)}"
        if self.unfinished:
            return f"Not finished. So far {lead}."
        if not leader.passes_gate and len(self.rows) == 1:
            return f"{leader.label}, with {self._score(leader)}, misses the gate."
        if not leader.passes_gate:
            return f"No winner. No ranked setting passes the gate. By score {lead}."
        if self.unconfirmed:
            return f"Not confirmed on fresh seeds. In the search {lead}."
        if self.start and self.no_better_than_start:
            return (
                f"No winner. {lead}, but is no better than {self.start.label}, with "
                f"{self.start.score:.4g}."
            )
        if tied:
            return f"No winner. {lead}."
        if self.rivals:
            return (
                f"No winner. {lead}, but the seeds cannot tell it from {_names(self.rivals, 'or')}."
            )
        lacking = any(entry.missing for entry in self.entries[1:])
        others = " The others lack a result on some seed." * lacking
        return f"{leader.label}: {self._score(leader)}.{others}"

    def _why_no_leader(self) -> str:
        if self.unfinished and not any(entry.done for entry in self.entries):
            begun = any(result.state.run_id for result in self.results)
            return "Not finished. No trial has a result yet." if begun else "Not started."
        blown_up = [entry for entry in self.entries if entry.blown_up]
        why = f"the physics blew up for {_names(blown_up)}" if blown_up else ""
        if len(blown_up) == len(self.entries):
            return f"No winner: {why}."
        opening = "Not finished. So far no" if self.unfinished else "No"
        return f"{opening} setting has a result on all its seeds{f', and {why}' * bool(why)}."


def _names(entries: Sequence[Entry], joint: str = "and") -> str:
    return listed([entry.label for entry in entries], joint)


def compare(results: Sequence[Result]) -> list[Comparison]:
    """One comparison per stage, or several where its trials were evaluated or gated differently."""
    labels = setting_labels(results)
    stages: defaultdict[str, defaultdict[str, list[Result]]]
    stages = defaultdict(lambda: defaultdict(list))
    for result in results:
        stages[result.record.stage][conditions.judged_by(result.record)].append(result)
    comparisons = []
    for tests in stages.values():
        records = [members[0].record for members in tests.values()]
        for record, members in zip(records, tests.values(), strict=True):
            comparisons.append(Comparison(conditions.title(record, records), members, labels))
    return comparisons
