"""Draws settings from ranges, prunes weak ones, and retrains the best on fresh seeds."""

import math
from collections.abc import Callable, Mapping
from statistics import fmean, median_high

from trex_rl.envs.stage import Bound
from trex_rl.experiment.planning.schedule import Schedule
from trex_rl.experiment.planning.space import Space
from trex_rl.experiment.planning.trial import Trial
from trex_rl.experiment.search.study import RANDOM_DRAWS, Study
from trex_rl.experiment.storage.records import Command, Draw, rung_name
from trex_rl.experiment.storage.results import Metrics

GATE_WEIGHT = 1e9
"""Makes a miss of the gate outweigh any difference in score."""


class Search:
    """All its state is the manifest's list of draws, so it resumes and grows."""

    def __init__(
        self,
        space: Space,
        schedule: Schedule,
        warn: Callable[[str], None] = lambda _: None,
        sampler: str | None = None,
    ) -> None:
        self.space, self.schedule, self._warn = space, schedule, warn
        self.settings = settings = space.settings
        self.finished = False
        planner, manifest, judge = space.planner, schedule.manifest, space.examples[0].record
        self.draws = manifest.searches.setdefault(space.name, [])
        # An output's URI may hold credentials.
        arguments = [text for text in planner.arguments if not _names_output(text)]
        folders = list(map(str, planner.config_dirs))
        manifest.search_command = Command(
            arguments=arguments, config_dirs=folders, sweep=planner.sweep
        )
        self._sampler, self._blind_draws = sampler or settings.sampler, 0
        self._study = Study(space, self._sampler)
        self._sign, self._gate = 1 if judge.goal == "max" else -1, judge.gate
        self._fractions = [
            settings.reduction ** (rung - settings.rungs) for rung in range(settings.rungs + 1)
        ]
        """Of the budget, at each rung and at the end."""
        self._open: dict[int, list[Trial]] = {}
        for index, draw in enumerate(self.draws):
            if draw.gate != self._gate:  # Its trials are kept, and are judged again.
                draw.scores, draw.shortfalls, draw.gate, draw.outcome = [], [], self._gate, "open"
            self._enter(index)

    def advance(self, may_draw: bool = True) -> bool:
        """Judge what has finished, and ask for more if nothing is ready. True on any change.

        A caller with no free slot forbids a draw: a later one can learn from more results.
        """
        changed = False
        while not self.finished:
            for index in list(self._open):
                while index in self._open and self._judge(index):
                    changed = True
            if self.schedule.has_ready:
                break
            if len(self.draws) < self.settings.trials:
                if not may_draw or self._awaits_shared_parent():
                    break
                self._draw()
            elif not self._open:
                self._confirm()
            else:
                break
            changed = True
        return changed

    def _awaits_shared_parent(self) -> bool:
        """Drawing on while all wait for one parent would leave TPE nothing to learn from."""
        waiting = [trials[0].parent for trials in self._open.values()]
        parents = [
            parent.record.id for parent in waiting if parent and self.schedule.is_open(parent)
        ]
        return len(parents) > len(set(parents))

    def _enter(self, index: int) -> None:
        """Tells Optuna of a draw, and of all that an earlier command has seen of it."""
        draw = self.draws[index]
        self._study.add(draw.choices)
        for rung in range(len(draw.scores[: self.settings.rungs])):
            self._passes(index, rung)
        if draw.outcome == "open":
            seeds = self.space.planner.seeds
            self._open[index] = [self.space.trial(draw.choices, seed) for seed in seeds]
            self._request(index)
        else:
            self._end(index)

    def _end(self, index: int) -> None:
        draw = self.draws[index]
        self._study.end(index, self._merit(draw, -1) if draw.outcome == "complete" else None)
        self._open.pop(index, None)

    def _request(self, index: int) -> None:
        for trial in self._open[index]:
            trial.record.role = "search"
            self.schedule.request(trial, self._fractions[len(self.draws[index].scores)])

    def _judge(self, index: int) -> bool:
        draw = self.draws[index]
        trials, rung = self._open[index], len(draw.scores)
        if any(map(self.schedule.is_open, trials)):
            return False
        results = [self.schedule.results[trial.record.id] for trial in trials]
        name = rung_name(self._fractions[rung])
        # One that was done before this search has not paused at the rung.
        measured = [result.state.rung_metrics.get(name, result.metrics) for result in results]
        scores = [result.state.rung_scores.get(name, result.score) for result in results]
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
            self._request(index)
        else:
            draw.outcome = "pruned"
        if draw.outcome != "open":
            self._end(index)
        if draw.outcome in ("pruned", "failed"):
            for trial, result in zip(trials, results, strict=True):
                if result.status == "unfinished":
                    self.schedule.prune(trial)
        return True

    def _passes(self, index: int, rung: int) -> bool:
        merit = self._merit(self.draws[index], rung)
        return merit is not None and self._study.passes(index, rung, merit)

    def _merit(self, draw: Draw, rung: int) -> float | None:
        """Higher is better. The gate comes first, and the score decides among equals."""
        score = draw.scores[rung]
        return None if score is None else self._sign * score - GATE_WEIGHT * draw.shortfalls[rung]

    def _draw(self) -> None:
        if self._sampler == "tpe":
            self._count_blind_draw()
        self.draws.append(Draw(choices=self._study.propose(), gate=self._gate))
        self._enter(len(self.draws) - 1)

    def _count_blind_draw(self) -> None:
        """Warns once, when it is certain that TPE will choose fewer than half of what it could."""
        running = len(self._open)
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

    def _confirm(self) -> None:
        self.finished = True
        for record in self.schedule.manifest.trials.values():
            if record.role == "confirm":  # Finalists of a smaller search may have been overtaken.
                record.role = "grid"
        complete = [draw for draw in self.draws if draw.outcome == "complete"]
        complete.sort(key=lambda draw: self._merit(draw, -1) or 0, reverse=True)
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


def _names_output(argument: str) -> bool:
    return argument.partition("=")[0].lstrip("+") in ("output", "hydra.run.dir", "hydra.sweep.dir")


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
