"""Plays a sweep through its real schedule and search, with made-up results. Nothing is written."""

import heapq
from collections.abc import Callable
from typing import NamedTuple

from trex_rl.experiment.planning.schedule import Schedule
from trex_rl.experiment.planning.sweep_plan import Plan
from trex_rl.experiment.planning.trial import Attempt
from trex_rl.experiment.storage.results import Result

GOLDEN_RATIO = 0.6180339887
"""Its multiples spread evenly, so that a search prunes as many settings as it does on average."""


class Turn(NamedTuple):
    attempt: Attempt
    steps: int
    action: str
    """`train`, `resume` or `evaluate`."""


class Rehearsal(Schedule):
    def __init__(self, plan: Plan, slots: int, seconds: Callable[[Turn], float]) -> None:
        super().__init__(plan)
        self.turns: list[Turn] = []
        self.seconds = 0.0
        """Until the last trial has ended."""
        self._latest: dict[str, Attempt] = {}
        self._scores: dict[str, float] = {}
        search, ends = None, list[tuple[float, int, str]]()
        if plan.space:
            from trex_rl.experiment.search.draws import Search

            search = Search(plan.space, self, sampler="random")
        while True:
            if search:
                search.advance(may_draw=len(ends) < slots)
            if len(ends) < slots and (attempt := self.next_attempt()):
                self.turns.append(turn := self._turn(attempt))
                heapq.heappush(ends, (self.seconds + seconds(turn), len(self.turns), attempt.id))
            elif ends:
                self.seconds, _, key = heapq.heappop(ends)
                self.ended(key)
            else:
                break

    def _turn(self, attempt: Attempt) -> Turn:
        trial, result = attempt.trial, self.results[attempt.id]
        self._latest[attempt.id] = attempt
        if result.metrics or result.record.trained_as:
            return Turn(attempt, 0, "evaluate")
        saved = result.state.saved_timesteps
        had = saved or (trial.continues.record.budget if trial.continues else 0)
        steps = max(0, round(trial.record.budget * attempt.until) - had)
        return Turn(attempt, steps, "resume" if saved else "train")

    def _collect(self, result: Result, failed: bool) -> None:
        """Every trial that is yet to be evaluated passes its gate."""
        attempt, record, state = self._latest[result.record.id], result.record, result.state
        score = self._scores.setdefault(record.setting, (len(self._scores) + 1) * GOLDEN_RATIO % 1)
        state.saved_timesteps = round(record.budget * attempt.until)
        if attempt.until < 1:
            state.rung_scores[attempt.rung] = score
            return
        state.status, state.episodes = "done", attempt.trial.config.evaluation.episodes
        state.warning = "A rehearsal films nothing."
        result.record = record.model_copy(update={"gate": {}})
        result.metrics, result.damage = {record.objective: score}, []

    def _begin(self, result: Result, token: str) -> None:
        pass

    def _promote(self, result: Result) -> None:
        pass

    def _close(self, result: Result) -> None:
        pass
