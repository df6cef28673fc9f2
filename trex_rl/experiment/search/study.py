"""Optuna's side of a search. To it, a setting with all its seeds is one trial."""

from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from trex_rl.experiment.planning.space import Space
from trex_rl.files.digests import digest

RANDOM_DRAWS = 8
"""Settings that TPE draws at random before it trusts its model."""


class Study:
    """Settings go by their number, and a higher merit is better."""

    def __init__(self, space: Space, sampler: str) -> None:
        self._space, self._sampler = space, sampler
        self._algorithms = CategoricalDistribution(space.planner.algorithms)
        self._reduction = space.settings.reduction
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        pruner = optuna.pruners.SuccessiveHalvingPruner(1, self._reduction)
        self._study = optuna.create_study(direction="maximize", pruner=pruner)
        self._trials: list[optuna.Trial] = []

    def propose(self) -> dict[str, Any]:
        """Each draw has a seed of its own, so that a search that is resumed draws the same."""
        seed = int(digest([self._space.settings.seed, len(self._trials)], 7), 16)
        self._study.sampler = optuna.samplers.RandomSampler(seed)
        if self._sampler == "tpe":  # The liar keeps it away from settings that are still open.
            self._study.sampler = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=RANDOM_DRAWS, constant_liar=True
            )
        asked = self._study.ask({"algorithm": self._algorithms})
        choices = dict(asked.params)
        for key, spread in self._space.distributions(choices["algorithm"]).items():
            choices[key] = _suggest(asked, key, spread)
        self._study.tell(asked, state=TrialState.FAIL)  # What trains is its rounded copy.
        return choices

    def add(self, choices: dict[str, Any]) -> None:
        spreads = self._space.distributions(choices["algorithm"])
        self._study.enqueue_trial(choices)
        self._trials.append(self._study.ask({"algorithm": self._algorithms, **spreads}))

    def passes(self, setting: int, rung: int, merit: float) -> bool:
        """The answer depends on the settings that came to this rung before."""
        self._trials[setting].report(merit, self._reduction**rung)
        return not self._trials[setting].should_prune()

    def end(self, setting: int, merit: float | None) -> None:
        """One that did not get to the end ranks by how far it got, and so is kept away from."""
        state = TrialState.PRUNED if merit is None else TrialState.COMPLETE
        self._study.tell(self._trials[setting], merit, state)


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
