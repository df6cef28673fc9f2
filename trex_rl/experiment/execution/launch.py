"""Lets Ray Tune run what a driver hands out."""

import os
import pickle
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from ray import tune
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from trex_rl.experiment.execution.deaths import carried_result, inquest
from trex_rl.experiment.execution.trainable import TrialActor
from trex_rl.experiment.planning.trial import Attempt
from trex_rl.runtime.ray_startup import session_folder, surviving_memory_kills

# The trials' folders are the record. Tune's own snapshots grow with every trial and are never read.
TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
}
AUTOSCALING_DEMAND = 200
"""Trials that wait on a cluster at a time, which is the demand that an autoscaler sees."""


class Driver(Protocol):
    @property
    def finished(self) -> bool: ...
    @property
    def stopping(self) -> bool: ...
    def next_attempt(self) -> Attempt | None: ...
    def ended(self, key: str, result: dict[str, Any]) -> None: ...
    def tick(self, placed: int, waiting: list[Attempt]) -> None: ...


class _Unsaved:
    """Tune pickles its helpers into snapshots; these hold nothing that the folders lack."""

    driver: Driver

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _Attempts(_Unsaved, Searcher):
    def __init__(self, events: "_Events", limit: int | None) -> None:
        super().__init__(metric="done", mode="max")
        self.driver, self._events, self._limit = events.driver, events, limit
        self._live: set[str] = set()

    def suggest(self, trial_id: str) -> Any:
        self._events.close_inquests()  # While no trial runs, Tune calls nothing but this.
        if self._limit and len(self._live) >= self._limit:
            return None
        if attempt := self.driver.next_attempt():
            self._live.add(trial_id)
            return {"attempt": attempt}
        return Searcher.FINISHED if self.driver.finished else None

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        self._live.discard(trial_id)

    def save(self, checkpoint_path: str) -> None:
        with open(checkpoint_path, "wb"):
            pass


class _Events(_Unsaved, tune.Callback):
    def __init__(self, driver: Driver, pool: ThreadPoolExecutor) -> None:
        self.driver, self._pool = driver, pool
        self._live: list[Trial] = []
        self._seen = 0
        self._inquests: dict[str, Future[dict[str, Any]]] = {}

    def close_inquests(self) -> None:
        for key in [key for key, found in self._inquests.items() if found.done()]:
            self.driver.ended(key, self._inquests.pop(key).result())

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        self.close_inquests()
        self._live = [
            trial for trial in self._live + trials[self._seen :] if not trial.is_finished()
        ]
        self._seen = len(trials)
        waiting = [trial.config["attempt"] for trial in self._live if trial.status == Trial.PENDING]
        self.driver.tick(len(self._live) - len(waiting), waiting)

    def on_trial_complete(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        self.driver.ended(trial.config["attempt"].id, trial.last_result)

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        # Tune's own accessor looks in another folder, where the file arrives only at the end.
        attempt, file = trial.config["attempt"], trial.pickled_error_file
        error = pickle.loads(Path(file).read_bytes()) if file else None
        if result := carried_result(error):
            self.driver.ended(attempt.id, result)
        else:
            self._inquests[attempt.id] = self._pool.submit(inquest, attempt, error)


class _Stop(_Unsaved, tune.Stopper):
    def __init__(self, driver: Driver) -> None:
        self.driver = driver

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self.driver.stopping


def launch(driver: Driver, max_concurrent: int | None) -> None:
    waiting = min(max_concurrent or AUTOSCALING_DEMAND, AUTOSCALING_DEMAND)
    os.environ.update(TUNE_SETTINGS, TUNE_MAX_PENDING_TRIALS_PG=str(waiting))
    with (
        tempfile.TemporaryDirectory(dir=session_folder()) as scratch,
        surviving_memory_kills(),
        # Its threads are joined here: one that calls Ray after its shutdown ends the process.
        ThreadPoolExecutor(8) as pool,
    ):
        events = _Events(driver, pool)
        tune.Tuner(
            TrialActor,
            tune_config=tune.TuneConfig(
                search_alg=_Attempts(events, max_concurrent),
                num_samples=-1,
                reuse_actors=True,
                trial_name_creator=lambda trial: trial.config["attempt"].id,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                callbacks=[events],
                stop=_Stop(driver),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        ).fit()
