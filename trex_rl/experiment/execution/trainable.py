"""A Tune actor that runs one attempt after another, which saves ten seconds of imports on each.

An attempt is a single step of Tune's, so a trial never waits for the driver. It tells of its
progress in its folder, and goes on for as long as the driver's permit is in the output.
"""

import gc
import logging
import time
from contextlib import closing
from typing import Any

import psutil
from ray.tune import PlacementGroupFactory, Trainable

from trex_rl.errors import BadInputError, DivergedError, is_disk_full
from trex_rl.experiment.execution.deaths import SpentWorkerError, report_file
from trex_rl.experiment.planning.trial import Attempt
from trex_rl.heartbeat import place_of, watched
from trex_rl.runtime.imports import heavy_imports

MAX_GROWTH = 256 * 2**20
"""Bytes that a worker may keep between attempts, over what it had before its first."""
PERMIT_SECONDS = 3
"""At least this long between two looks at the permit."""


class TrialActor(Trainable):
    _fresh_size = 0

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> PlacementGroupFactory:
        resources = config["attempt"].trial.config.resources
        learner = {"CPU": resources.cpus, "GPU": resources.gpus}
        return PlacementGroupFactory([learner, *[{"CPU": 1}] * resources.env_runners])

    def setup(self, config: dict[str, Any]) -> None:
        self._attempt: Attempt = config["attempt"]

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.setup(new_config)
        return True

    def step(self) -> dict[str, Any]:
        """Tune replaces an actor whose step raises, so one that has failed or grown does that."""
        with heavy_imports():
            import trex_rl.experiment.execution.trial_run  # noqa: F401
        self._fresh_size = self._fresh_size or _size()
        attempt = self._attempt
        with watched(attempt.trial.config.resources.max_silence, report_file(attempt.token)):
            result = carry_out(attempt)
        gc.collect()
        if "error" in result or _size() - self._fresh_size > MAX_GROWTH:
            raise SpentWorkerError(result)
        return result


def carry_out(attempt: Attempt) -> dict[str, Any]:
    """Runs the attempt to its end, or until the driver withdraws its permit."""
    from trex_rl.experiment.execution.trial_run import TrialRun

    try:
        with closing(TrialRun(attempt)) as run, closing(run.slices()) as slices:
            looked_at = time.monotonic()
            for state in slices:
                if state.activity and time.monotonic() - looked_at > PERMIT_SECONDS:
                    looked_at = time.monotonic()
                    if attempt.permit and not run.output.exists(attempt.permit):
                        return {"error": "Its driver told it to stop.", "done": True}
        return {"state": state.model_dump_json(), "done": True}
    except (Exception, SystemExit) as error:
        logging.getLogger(__name__).exception("%s failed", attempt.id)
        plain = isinstance(error, DivergedError | BadInputError)
        return {
            "error": str(error) if plain else _describe(error),
            "retry": not plain,
            "disk_full": is_disk_full(error),
            "done": True,
        }


def _describe(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"It called sys.exit({error.code!r}){place_of(error)}."
    return f"{type(error).__name__}: {error}"


def _size() -> int:
    return int(psutil.Process().memory_info().rss)
