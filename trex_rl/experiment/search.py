"""Draws settings from ranges, prunes weak ones, and retrains the best on fresh seeds."""

from dataclasses import dataclass
from itertools import count
from statistics import fmean
from types import SimpleNamespace
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState, create_trial
from ray.tune.schedulers import ASHAScheduler

from trex_rl.experiment.order import rung_name
from trex_rl.experiment.plan import Trial
from trex_rl.experiment.records import Draw, digest
from trex_rl.experiment.schedule import Schedule
from trex_rl.experiment.space import Space

RANDOM_DRAWS = 8
"""Settings that TPE draws at random before it trusts its model."""


@dataclass
class Search:
    """All its state is the manifest's list of draws, so it resumes and grows."""

    space: Space
    schedule: Schedule

    def __post_init__(self) -> None:
        self.settings = settings = self.space.settings
        judge = self.space.examples[0]
        searches = self.schedule.manifest.searches
        if judge.config.force:
            searches.pop(self.space.name, None)
        self.draws = searches.setdefault(self.space.name, [])
        self.finished = False
        self._sign = 1 if judge.record.goal == "max" else -1
        self._rungs = [
            settings.reduction ** (rung - settings.rungs) for rung in range(settings.rungs + 1)
        ]
        # Tune's ASHA sees each setting as one trial, once all its seeds have reached a rung.
        self._asha: Any = ASHAScheduler(
            time_attr="time", metric="score", mode="max", grace_period=1,
            max_t=settings.reduction**settings.rungs, reduction_factor=settings.reduction,
        )  # fmt: skip
        for index, draw in enumerate(self.draws):
            self._asha.on_trial_add(None, SimpleNamespace(trial_id=index))
            for rung, score in enumerate(draw.scores[: settings.rungs]):
                self._passes(index, rung, score)
            if draw.outcome == "open":
                self._request(draw)

    def advance(self) -> bool:
        """Judge what has finished, and ask for more if nothing is ready. True if anything changed."""
        changed = False
        while not self.finished:
            while any(
                [
                    self._judge(index)
                    for index, draw in enumerate(self.draws)
                    if draw.outcome == "open"
                ]
            ):
                changed = True
            if self.schedule.has_ready:
                break
            if len(self.draws) < self.settings.trials and not self._awaits_shared_parent():
                self._draw()
            elif all(draw.outcome != "open" for draw in self.draws):
                self._confirm()
            else:
                break
            changed = True
        return changed

    def _awaits_shared_parent(self) -> bool:
        """Drawing on while every setting waits for the same parent would leave TPE nothing to learn from."""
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
            self.schedule.request(trial, self._rungs[len(draw.scores)])

    def _judge(self, index: int) -> bool:
        draw = self.draws[index]
        trials, rung = self._trials(draw), len(draw.scores)
        if any(map(self.schedule.is_open, trials)):
            return False
        results = [self.schedule.results[trial.record.id] for trial in trials]
        name = rung_name(self._rungs[rung])
        scores = [result.state.rung_scores.get(name, result.score) for result in results]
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
        elif self._passes(index, rung, score):
            self._request(draw)
        else:
            draw.outcome = "pruned"
        if draw.outcome in ("pruned", "failed"):
            for trial, result in zip(trials, results, strict=True):
                if result.status == "unfinished":
                    self.schedule.prune(trial)
        return True

    def _passes(self, index: int, rung: int, score: float | None) -> bool:
        if score is None:
            return False
        result = {"time": self.settings.reduction**rung, "score": self._sign * score}
        return bool(
            self._asha.on_trial_result(None, SimpleNamespace(trial_id=index), result) == "CONTINUE"
        )

    def _draw(self) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = int(digest([self.settings.seed, len(self.draws)], 7), 16)
        sampler: optuna.samplers.BaseSampler = optuna.samplers.RandomSampler(seed)
        if self.settings.sampler == "tpe":
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_DRAWS)
        study = optuna.create_study(sampler=sampler, direction="maximize")
        algorithms = CategoricalDistribution(self.space.planner.algorithms)
        ranking = self._ranking()
        for place, draw in enumerate(ranking):  # Scores from different rungs compare only as ranks.
            spreads = {
                "algorithm": algorithms,
                **self.space.distributions(draw.choices["algorithm"]),
            }
            study.add_trial(
                create_trial(
                    state=TrialState.COMPLETE,
                    value=-place,
                    params=draw.choices,
                    distributions=spreads,
                )
            )
        asked = study.ask({"algorithm": algorithms})
        choices = dict(asked.params)
        for key, spread in self.space.distributions(choices["algorithm"]).items():
            choices[key] = _suggest(asked, key, spread)
        self.draws.append(Draw(choices=choices))
        self._asha.on_trial_add(None, SimpleNamespace(trial_id=len(self.draws) - 1))
        self._request(self.draws[-1])

    def _ranking(self) -> list[Draw]:
        """Settings that have ended, best first: by how far they got, then by their score there."""

        def merit(draw: Draw) -> tuple[int, float]:
            score = draw.scores[-1]
            return (
                (0, 0)
                if score is None or draw.outcome == "failed"
                else (len(draw.scores), self._sign * score)
            )

        return sorted(
            (draw for draw in self.draws if draw.outcome != "open"), key=merit, reverse=True
        )

    def _confirm(self) -> None:
        self.finished = True
        for record in self.schedule.manifest.trials.values():
            if record.role == "confirm":  # Finalists of a smaller search may have been overtaken.
                record.role = "grid"
        best = [draw.choices for draw in self._ranking() if draw.outcome == "complete"][
            : self.settings.confirm
        ]
        default = {"algorithm": self.space.planner.algorithms[0]}
        fresh = count(max(self.space.planner.seeds) + 1)
        for seed, _ in zip(fresh, range(self.settings.confirm_seeds if best else 0), strict=False):
            for choices in (*best, default):
                trial = self.space.trial(choices, seed)
                trial.record.role = "confirm"
                self.schedule.request(trial)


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
