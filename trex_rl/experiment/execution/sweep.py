"""A command's sweep, checked and ready to run."""

import json
from collections.abc import Iterable

from trex_rl.errors import BadInputError
from trex_rl.experiment.planning.plan import Planner
from trex_rl.experiment.planning.sweep_plan import Plan
from trex_rl.experiment.planning.trial import Trial
from trex_rl.files.store import Store


class Sweep(Plan):
    """Making one refuses all bad input that shows without Ray, and writes nothing."""

    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        space, grid = None, list[Trial]()
        if planner.is_search:
            from trex_rl.experiment.planning.space import Space

            space = Space(planner)
        else:
            grid = planner.grid()
        config = (space.examples if space else grid)[0].config
        store = Store(config.output or planner.default_output)
        super().__init__(store, planner.name, grid, space, planner.inputs, config.force)
        _check_objectives(self.trials)


def _check_objectives(trials: Iterable[Trial]) -> None:
    weights: dict[str, set[str]] = {}
    for record in (trial.record for trial in trials if trial.record.objective == "episode_return"):
        weights.setdefault(record.stage, set()).add(json.dumps(record.reward, sort_keys=True))
        if len(weights[record.stage]) > 1:
            raise BadInputError(
                f"Stage {record.stage} is ranked by episode_return while its reward weights are "
                "swept, so the largest weights would win. Set stage.objective to a task metric."
            )
