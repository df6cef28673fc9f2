"""The settings that a search may draw."""

from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from trex_rl.config.overrides import Range
from trex_rl.config.scopes import Scoped
from trex_rl.errors import BadInputError
from trex_rl.experiment.planning.plan import Planner, check_size
from trex_rl.experiment.planning.trial import Trial
from trex_rl.files.digests import digest


class Space:
    """What a search may draw. The last stage is judged; the algorithm is one of the choices."""

    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self.stage = max(planner.stages, key=lambda stage: len(planner.lineages[stage]))
        if len(planner.lineages[self.stage]) < len(planner.stages):
            raise BadInputError(
                f"A search judges one stage, after its parents; stage={','.join(planner.stages)} "
                "is not one chain."
            )
        self.examples = [
            self.trial({"algorithm": algorithm, **choices}, planner.seeds[0])
            for algorithm in planner.algorithms
            for choices in self._corners(algorithm)
        ]
        """Trials at the ends of every range and with every choice, which checks them all."""
        self.settings = self.examples[0].config.search
        settings, repeats = self.settings, len(planner.seeds)
        drawn = settings.trials * repeats + (settings.confirm + 1) * settings.confirm_seeds
        check_size(
            drawn
            * sum(
                any(planner.varying_for(name, stage) for name in planner.algorithms)
                for stage in planner.stages
            )
        )
        if len({repr(trial.record.evaluated) for trial in self.examples}) > 1:
            raise BadInputError(
                "A search cannot vary how the stage is evaluated, or it would find the easiest "
                "test. Search stage.training.KEY instead."
            )

    @property
    def name(self) -> str:
        """Equal for commands that continue the same search."""
        examples = [trial.record.setting for trial in self.examples]
        rules = self.settings.model_dump(exclude={"trials", "confirm", "confirm_seeds"})
        judge = self.examples[0].record
        ranges = [repr(each.override.values) for each in self.planner.varying]
        return digest([examples, ranges, rules, self.planner.seeds, judge.objective, judge.goal])

    def distributions(self, algorithm: str) -> dict[str, BaseDistribution]:
        return {
            each.key: _distribution(each)
            for each in self.planner.varying_for(algorithm, self.stage)
        }

    def trial(self, choices: dict[str, Any], seed: int) -> Trial:
        """`choices` holds a number for a range, and a position for a list of values."""
        values = {
            each: each.override.values[choices[each.key]]
            if isinstance(each.override.values, tuple)
            else choices[each.key]
            for each in self.planner.varying
            if each.key in choices
        }
        return self.planner.trial(choices["algorithm"], self.stage, seed, values)

    def _corners(self, algorithm: str) -> list[dict[str, Any]]:
        ends = {
            key: list(spread.choices)
            if isinstance(spread, CategoricalDistribution)
            else [spread.low, spread.high]  # type: ignore[attr-defined]
            for key, spread in self.distributions(algorithm).items()
        }
        most = max(map(len, ends.values()), default=1)
        return [
            {key: values[index % len(values)] for key, values in ends.items()}
            for index in range(most)
        ]


def _distribution(scoped: Scoped) -> BaseDistribution:
    values = scoped.override.values
    if isinstance(values, Range):
        if values.whole:
            return IntDistribution(int(values.low), int(values.high), log=values.log)
        return FloatDistribution(values.low, values.high, log=values.log)
    assert isinstance(values, tuple)
    return CategoricalDistribution(range(len(values)))
