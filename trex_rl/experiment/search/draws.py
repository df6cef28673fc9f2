"""Draws settings from ranges, prunes weak ones, and retrains the best on fresh seeds."""

import math
from collections.abc import Callable, Mapping
from statistics import fmean, median_high
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState, create_trial

from trex_rl.envs.stage import Bound
from trex_rl.experiment.execution.schedule import Schedule
from trex_rl.experiment.planning.plan import Trial
from trex_rl.experiment.planning.space import Space
from trex_rl.experiment.search.pruning import Pruner
from trex_rl.experiment.storage.records import Draw, rung_name
from trex_rl.experiment.storage.results import Metrics, Result
from trex_rl.files.digests import digest

RANDOM_DRAWS = 8
"""Settings that TPE draws at random before it trusts its model."""
GATE_WEIGHT = 1e9
"""Makes a miss of the gate outweigh any difference in score."""


class Search:
    """All its state is the manifest's list of draws, so it resumes and grows."""

    def __init__(
        self, space: Space, schedule: Schedule, warn: Callable[[str], None] = lambda _: None
    ) -> None:
        self.space, self.schedule, self._warn = space, schedule, warn
        self._blind_draws = 0
        self.settings = settings = self.space.settings
        judge = self.space.examples[0]
        searches = self.schedule.manifest.searches
        if judge.config.force:
            searches.pop(self.space.name, None)
        self.draws = searches.setdefault(self.space.name, [])
        self.finished = False
        self._sign = 1 if judge.record.goal == "max" else -1
        self._pruner = Pruner(settings.rungs, settings.reduction)
        self._gate = judge.record.gate
        for index, draw in enumerate(self.draws):
            if draw.gate != self._gate:  # Its trials are kept, and are judged again.
                draw.scores, draw.shortfalls, draw.gate, draw.outcome = [], [], self._gate, "open"
            draw.shortfalls += [0] * (len(draw.scores) - len(draw.shortfalls))
            for rung in range(len(draw.scores[: settings.rungs])):
                self._passes(index, rung)
            if draw.outcome == "open":
                self._request(draw)

    def advance(self, may_draw: bool = True) -> bool:
        """Judge what has finished, and ask for more if nothing is ready. True on any change.

        A caller with no free slot forbids a draw: a later one can learn from more results.
        """
        changed = False
        while not self.finished:
            for index, draw in enumerate(self.draws):
                while draw.outcome == "open" and self._judge(index):
                    changed = True
            if self.schedule.has_ready:
                break
            if len(self.draws) < self.settings.trials:
                if not may_draw or self._awaits_shared_parent():
                    break
                self._draw()
            elif all(draw.outcome != "open" for draw in self.draws):
                self._confirm()
            else:
                break
            changed = True
        return changed

    def _awaits_shared_parent(self) -> bool:
        """Drawing on while all wait for one parent would leave TPE nothing to learn from."""
        waiting = [self._trials(draw)[0].parent for draw in self.draws if draw.outcome == "open"]
        parents = [
            parent.record.id for parent in waiting if parent and self.schedule.is_open(parent)
        ]
        return len(parents) > len(set(parents))

    def _trials(self, draw: Draw) -> list[Trial]:
        return [self.space.trial(draw.choices, seed) for seed in self.space.planner.seeds]

    def _request(self, draw: Draw) -> None:
        for trial in self._trials(draw):
            trial.record.role = "search"
            self.schedule.request(trial, self._pruner.fractions[len(draw.scores)])

    def _judge(self, index: int) -> bool:
        draw = self.draws[index]
        trials, rung = self._trials(draw), len(draw.scores)
        if any(map(self.schedule.is_open, trials)):
            return False
        results = [self.schedule.results[trial.record.id] for trial in trials]
        name = rung_name(self._pruner.fractions[rung])
        measured = [_metrics_at(result, name) for result in results]
        scores = [metrics.get(trials[0].record.objective) for metrics in measured]
        blew_up = any(metrics.get("blow_up_rate") for metrics in measured)
        shortfall = median_high(_shortfall(self._gate, metrics) for metrics in measured)
        draw.shortfalls.append(shortfall + blew_up * (1 + len(self._gate)))
        known = [score for score in scores if score is not None]
        score = fmean(known) if len(known) == len(scores) else None
        draw.scores.append(score)
        last = rung == self.settings.rungs
        if any(result.status in ("failed", "blocked") for result in results) or (
            last and score is None
        ):
            draw.outcome = "failed"
        elif last:
            draw.outcome = "complete"
        elif self._passes(index, rung):
            self._request(draw)
        else:
            draw.outcome = "pruned"
        if draw.outcome in ("pruned", "failed"):
            for trial, result in zip(trials, results, strict=True):
                if result.status == "unfinished":
                    self.schedule.prune(trial)
        return True

    def _passes(self, index: int, rung: int) -> bool:
        merit = self._merit(self.draws[index], rung)
        return merit is not None and self._pruner.passes(index, rung, merit)

    def _merit(self, draw: Draw, rung: int) -> float | None:
        """Higher is better. The gate comes first, and the score decides among equals."""
        score = draw.scores[rung]
        return None if score is None else self._sign * score - GATE_WEIGHT * draw.shortfalls[rung]

    def _draw(self) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = int(digest([self.settings.seed, len(self.draws)], 7), 16)
        sampler: optuna.samplers.BaseSampler = optuna.samplers.RandomSampler(seed)
        if self.settings.sampler == "tpe":
            sampler = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=RANDOM_DRAWS, constant_liar=True
            )
            self._count_blind_draw()
        study = optuna.create_study(sampler=sampler, direction="maximize")
        algorithms = CategoricalDistribution(self.space.planner.algorithms)
        ranking = self._ranking()
        # Scores from different rungs compare only as ranks. TPE keeps away from open draws.
        for place, draw in enumerate(ranking + [d for d in self.draws if d.outcome == "open"]):
            spreads = {
                "algorithm": algorithms,
                **self.space.distributions(draw.choices["algorithm"]),
            }
            study.add_trial(
                create_trial(
                    state=TrialState.RUNNING if draw.outcome == "open" else TrialState.COMPLETE,
                    value=None if draw.outcome == "open" else -place,
                    params=draw.choices,
                    distributions=spreads,
                )
            )
        asked = study.ask({"algorithm": algorithms})
        choices = dict(asked.params)
        for key, spread in self.space.distributions(choices["algorithm"]).items():
            choices[key] = _suggest(asked, key, spread)
        self.draws.append(Draw(choices=choices, gate=self._gate))
        self._request(self.draws[-1])

    def _count_blind_draw(self) -> None:
        """Warns once, when it is certain that TPE will choose fewer than half of what it could."""
        running = sum(draw.outcome == "open" for draw in self.draws)
        if len(self.draws) < RANDOM_DRAWS or len(self.draws) - running >= RANDOM_DRAWS:
            return
        self._blind_draws += 1
        guided = self.settings.trials - RANDOM_DRAWS
        if self._blind_draws == guided // 2 + 1 and running >= RANDOM_DRAWS // 2:
            self._warn(
                f"{self.settings.trials} settings, {running + 1} at a time, are too few rounds for "
                "TPE to learn from, so most are drawn at random. Raise search.trials, or lower "
                "resources.max_concurrent."
            )

    def _ranking(self) -> list[Draw]:
        """Settings that have ended, best first: by how far they got, then by their score there."""

        def merit(draw: Draw) -> tuple[int, float]:
            last = self._merit(draw, -1)
            return (0, 0) if last is None or draw.outcome == "failed" else (len(draw.scores), last)

        return sorted(
            (draw for draw in self.draws if draw.outcome != "open"), key=merit, reverse=True
        )

    def _confirm(self) -> None:
        self.finished = True
        for record in self.schedule.manifest.trials.values():
            if record.role == "confirm":  # Finalists of a smaller search may have been overtaken.
                record.role = "grid"
        complete = [draw for draw in self._ranking() if draw.outcome == "complete"]
        # If none passed the gate, the nearest go on, for the report to say so on fresh seeds.
        finalists = [draw for draw in complete if not draw.shortfalls[-1]] or complete
        best = [draw.choices for draw in finalists[: self.settings.confirm]]
        default = {"algorithm": self.space.planner.algorithms[0]}
        fresh = max(self.space.planner.seeds) + 1
        for seed in range(fresh, fresh + self.settings.confirm_seeds) if best else ():
            for choices in (*best, default):
                trial = self.space.trial(choices, seed)
                trial.record.role = "confirm"
                self.schedule.request(trial)


def _metrics_at(result: Result, rung: str) -> Metrics:
    state = result.state
    if rung in state.rung_metrics:
        return state.rung_metrics[rung]
    if rung in state.rung_scores:  # The first release kept only the score.
        return {result.record.objective: state.rung_scores[rung]}
    return result.metrics


def _shortfall(gate: Mapping[str, Bound], metrics: Metrics) -> float:
    """The gate's misses, each as a fraction of its bound and at most 1."""
    total = 0.0
    for name in gate.keys() & metrics.keys():
        value, bound = metrics[name], gate[name]
        for limit, side in ((bound.min, 1), (bound.max, -1)):
            if limit is not None:
                miss = math.inf if value is None else side * (limit - value)
                total += min(1, max(0, miss / (abs(limit) or 1)))
    return total


def _suggest(asked: optuna.Trial, key: str, spread: BaseDistribution) -> Any:
    if isinstance(spread, FloatDistribution):
        value = asked.suggest_float(key, spread.low, spread.high, log=spread.log)
        # Few digits, so that a setting can be read and typed; more in a range too narrow for three.
        digits = 3 if spread.high - spread.low > 0.5 * max(abs(spread.low), abs(spread.high)) else 5
        return min(max(float(f"{value:.{digits}g}"), spread.low), spread.high)
    if isinstance(spread, IntDistribution):
        return asked.suggest_int(key, spread.low, spread.high, log=spread.log)
    assert isinstance(spread, CategoricalDistribution)
    return asked.suggest_categorical(key, spread.choices)
