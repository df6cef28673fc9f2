"""What a command has left to do, given what its output already holds. Nothing is written."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING, Literal

from trex_rl.experiment.planning.plan import Trial
from trex_rl.experiment.storage.records import Manifest
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store

if TYPE_CHECKING:
    from trex_rl.experiment.planning.space import Space

Action = Literal["done", "blocked", "train", "resume", "evaluate"]


@dataclass(frozen=True, eq=False)
class Work:
    trial: Trial
    """In a search, one that stands for a setting that is yet to be drawn."""
    action: Action
    steps: int
    after: "Work | None" = None
    rungs: int = 0
    """The times that it pauses to be evaluated."""
    pruned: bool = False

    @property
    def runs(self) -> bool:
        return self.action not in ("done", "blocked")


class Workload:
    def __init__(self, store: Store, force: bool) -> None:
        self.manifest = Manifest.read(store)
        self.earlier = load_results(store) if self.manifest else []
        self._force = force
        self._results = {} if force else {result.record.id: result for result in self.earlier}
        self._trained: dict[tuple[str, int], Work | None] = {
            (result.record.training, result.record.seed): None
            for result in self._results.values()
            if result.status == "done"
        }
        self._known: dict[str, Work] = {}

    def of_grid(self, trials: Sequence[Trial]) -> list[Work]:
        return [self._work(trial) for trial in trials]

    def of_search(self, space: "Space") -> list[Work]:
        """As it is expected to go, since what is drawn and pruned depends on the scores."""
        settings, seeds = space.settings, space.planner.seeds
        searches = self.manifest.searches if self.manifest and not self._force else {}
        ended = sum(draw.outcome != "open" for draw in searches.get(space.name, []))
        examples, default = cycle(space.examples), {"algorithm": space.planner.algorithms[0]}
        planner, works = space.planner, list[Work]()
        own_parents = any(
            planner.varying_for(algorithm, stage)
            for algorithm in planner.algorithms
            for stage in planner.lineages[space.stage][:-1]
        )

        def add(example: Trial, seed: int, fraction: float = 1, rungs: int = 0) -> None:
            parent = space.trial({"algorithm": example.record.algorithm}, seed).parent
            after = None
            if parent:
                after = _anew(parent, works) if own_parents else self._work(parent)
            steps = round(example.record.budget * fraction)
            works.append(Work(example, "train", steps, after, rungs, pruned=fraction < 1))

        for rungs in _rungs_passed(settings.trials, settings.rungs, settings.reduction)[ended:]:
            example, fraction = next(examples), settings.reduction ** (rungs - settings.rungs)
            for seed in seeds:
                add(example, seed, fraction, min(rungs + 1, settings.rungs))
        fresh = range(max(seeds) + 1, max(seeds) + 1 + settings.confirm_seeds)
        for seed in fresh if settings.confirm else ():
            # The finalists are kept if the draws are, and the default shows whether they have run.
            if self._work(space.trial(default, seed)).runs or ended < settings.trials:
                for _ in range(min(settings.confirm, settings.trials)):
                    add(next(examples), seed)
        kept = (
            result
            for result in self._results.values()
            if result.status in ("done", "pruned") and result.record.role != "grid"
        )
        example = space.examples[0]
        done = [Work(example, "done", 0) for each in kept if each.record.id not in self._known]
        return [*done, *self._known.values(), *works]

    def _work(self, trial: Trial) -> Work:
        if trial.record.id not in self._known:
            after = self._work(trial.source) if trial.source else None
            self._known[trial.record.id] = self._decide(trial, after)
        return self._known[trial.record.id]

    def _decide(self, trial: Trial, after: Work | None) -> Work:
        record, result = trial.record, self._results.get(trial.record.id)
        if result and result.status == "done":
            same = result.state.episodes == trial.config.evaluation.episodes
            return Work(trial, "done" if same else "evaluate", 0)
        if after and (after.action == "blocked" or self._is_gated(trial, after)):
            return Work(trial, "blocked", 0)
        training = (record.training, record.seed)
        if training in self._trained:
            return Work(trial, "evaluate", 0, self._trained[training])
        saved = result.state.saved_timesteps if result else 0
        had = saved or (trial.continues.record.budget if trial.continues else 0)
        work = Work(trial, "resume" if saved else "train", max(0, record.budget - had), after)
        self._trained[training] = work
        return work

    def _is_gated(self, trial: Trial, after: Work) -> bool:
        if trial.continues or after.action != "done" or not after.trial.record.gate_blocks:
            return False
        stored = self._results[after.trial.record.id]
        return bool(dataclasses.replace(stored, record=after.trial.record).gate_misses)


def _anew(trial: Trial, works: list[Work]) -> Work:
    """Adds the whole training of a trial and of its parents."""
    after = _anew(trial.parent, works) if trial.parent else None
    works.append(Work(trial, "train", trial.record.budget, after))
    return works[-1]


def _rungs_passed(draws: int, rungs: int, reduction: int) -> list[int]:
    """By each draw. ASHA lets the nth at a rung pass if it is among the best 1/reduction so far."""
    arrived, owed, passed = [0] * rungs, [0.5] * rungs, []
    for _ in range(draws):
        rung = 0
        while rung < rungs:
            arrived[rung] += 1
            owed[rung] += math.ceil(arrived[rung] / reduction) / arrived[rung]
            if owed[rung] < 1:
                break
            owed[rung] -= 1
            rung += 1
        passed.append(rung)
    return passed
