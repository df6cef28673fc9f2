"""A sweep that has been checked, and can be run."""

import json

from trex_rl.errors import BadInputError
from trex_rl.experiment.execution.machine import check_address, check_fits_here, check_writable
from trex_rl.experiment.execution.sweep_run import Observer, Run
from trex_rl.experiment.planning.plan import Planner
from trex_rl.experiment.storage.lock import driver_lock
from trex_rl.files.store import Store
from trex_rl.runtime.ray_startup import keep_ray_local


class Sweep:
    """Making one refuses all bad input that shows without Ray, and writes nothing."""

    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self.space = None
        if planner.is_search:
            from trex_rl.experiment.planning.space import Space

            self.space = Space(planner)
        self.trials = self.space.examples if self.space else planner.grid()
        self.config = self.trials[0].config
        self.store = Store(self.config.output or planner.default_output)
        self.resources = {trial.config.resources for trial in planner.known_trials()}
        _check_objectives(self)

    def check_place(self, address: str | None) -> None:
        if address:
            check_address(address)
        else:
            check_fits_here(self.resources)

    def run(self, address: str | None, observer: Observer) -> Run:
        check_writable(self.store)
        # Otherwise Ray would swap a loopback address for this machine's outer one.
        if address is None or address.startswith(("127.0.0.1:", "localhost:")):
            keep_ray_local()
        with driver_lock(self.store) as lock_lost:
            run = Run(self, address, observer, lock_lost)
            run.execute()
        return run


def _check_objectives(sweep: Sweep) -> None:
    weights: dict[str, set[str]] = {}
    for record in (
        trial.record for trial in sweep.trials if trial.record.objective == "episode_return"
    ):
        weights.setdefault(record.stage, set()).add(json.dumps(record.reward, sort_keys=True))
        if len(weights[record.stage]) > 1:
            raise BadInputError(
                f"Stage {record.stage} is ranked by episode_return while its reward weights are "
                "swept, "
                "so the largest weights would win. Set stage.objective to a task metric."
            )
