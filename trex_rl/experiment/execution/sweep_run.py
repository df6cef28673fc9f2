"""Drives a sweep to its end: what Tune calls as trials start, report and end."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from trex_rl.errors import BadInputError, is_disk_full
from trex_rl.experiment.execution.attempt import Attempt
from trex_rl.experiment.execution.capacity import slots_on
from trex_rl.experiment.execution.permit import Permit
from trex_rl.experiment.execution.progress import Progress
from trex_rl.experiment.execution.schedule import Schedule
from trex_rl.experiment.storage.records import Manifest, State, code_version
from trex_rl.experiment.storage.results import Result
from trex_rl.experiment.tracking.tracker import Tracker
from trex_rl.runtime.imports import heavy_imports
from trex_rl.runtime.processes import Interruption, descendants, end_processes, output_to
from trex_rl.runtime.ray_startup import remove_sessions

if TYPE_CHECKING:
    from trex_rl.experiment.execution.sweep import Sweep

LOG = "logs/ray.log"
WAITING_NOTICE_SECONDS = 30
DRAWS_AHEAD = 1 / 8
"""A search on a cluster overfills its slots by this fraction, so that an autoscaler adds more."""


class Observer(Protocol):
    def say(self, message: str) -> None: ...
    def warn(self, message: str) -> None: ...
    def settled(self, result: Result) -> None: ...
    def progress(self, schedule: Schedule) -> None: ...


def _edited_since(schedule: Schedule) -> int:
    """How many trials yet to start have a stored twin that ran other code of the user's."""
    ran = {
        (record.command, record.user_code)
        for key, record in schedule.manifest.trials.items()
        if key not in schedule.results
    }
    new = (result.record for result in schedule.results.values() if not result.state.run_id)
    asked = {record.command: record.user_code for record in new}
    return len({command for command, code in ran if asked.get(command, code) != code})


class Run:
    def __init__(
        self,
        sweep: "Sweep",
        address: str | None,
        observer: Observer,
        lock_lost: threading.Event | None = None,
    ) -> None:
        self.sweep, self.store, self.observer = sweep, sweep.store, observer
        self._address, self._lock_lost = address, lock_lost or threading.Event()
        self.manifest = Manifest.read(self.store) or Manifest(
            name=sweep.planner.name, code=code_version()
        )
        self.schedule = Schedule(self.store, self.manifest, self._settled)
        self.interruption = Interruption(self._last_words)
        self.problem = ""
        """Why the sweep stopped before its end, other than by a signal."""
        self.slots = 0
        """How many trials the nodes can run at once."""
        self._search: Any = None
        self._progress, self._permit = Progress(self.store), Permit(self.store)
        self.tracker = Tracker(self.store, sweep.config.wandb, observer.warn)
        self._last_placed = self._last_notice = time.monotonic()

    def execute(self) -> None:
        self.interruption.listen()
        try:
            self._plan()
            with self._log(), ExitStack() as stack:
                stack.callback(self._finish_tracking)
                for result in self.schedule.results.values():
                    if result.state.status == "done":
                        self.tracker.update(result)
                if not self.finished:
                    self._launch()
        except OSError as error:
            if not is_disk_full(error):
                raise
            self._disk_full()
        finally:
            self._permit.withdraw()
        end_processes(descendants())
        remove_sessions()

    @property
    def finished(self) -> bool:
        return self.stopping or (
            self.schedule.idle and (self._search is None or self._search.finished)
        )

    @property
    def stopping(self) -> bool:
        if self._lock_lost.is_set():
            self.problem = f"Another driver has taken over {self.store}, so this one has stopped."
        return bool(self.interruption.signal or self.problem)

    def next_attempt(self) -> Attempt | None:
        with self._stop_if_unwritable():
            self._advance_search()
            if not self.stopping and (attempt := self.schedule.next_attempt()):
                attempt = replace(attempt, permit=self._permit.name)
                self._progress.running[attempt.id] = attempt
                return attempt
        return None

    def reported(self, key: str, result: dict[str, Any]) -> None:
        if "state" in result:
            self._note(key, State.model_validate_json(result["state"]))

    def ended(self, key: str, result: dict[str, Any]) -> None:
        self._progress.running.pop(key, None)
        self.reported(key, result)
        if result.get("disk_full"):
            self._disk_full()
        if self.stopping and (result.get("error") or not result.get("done")):
            return
        with self._stop_if_unwritable():
            error = result.get("error", "")
            if self.schedule.ended(key, error, result.get("retry", True)):
                self.observer.say(f"{key} goes back to its last checkpoint. {error}")

    def tick(self, placed: int, waiting: list[Attempt]) -> None:
        if self.stopping:
            self._permit.withdraw()
        for key, state in self._progress.news():
            self._note(key, state)
        self.observer.progress(self.schedule)
        now = time.monotonic()
        if placed or not waiting:
            self._last_placed = self._last_notice = now
            return
        from trex_rl.experiment.execution.cluster import describe

        resources = waiting[0].trial.config.resources
        if now - self._last_placed > resources.wait:
            self.problem = (
                f"No trial could start in {resources.wait:g} s (resources.wait); one needs "
                f"{describe(resources)}."
            )
        elif self._address and now - self._last_notice > WAITING_NOTICE_SECONDS:
            self._last_notice = now
            self.observer.say(
                f"Waiting for {describe(resources)} ({now - self._last_placed:.0f} s so far)."
            )

    def _plan(self) -> None:
        manifest, sweep = self.manifest, self.sweep
        started = set(self.store.names("trials"))
        manifest.trials = {key: record for key, record in manifest.trials.items() if key in started}
        for name, content in sweep.planner.inputs.files.items():
            self.store.write(name, content, durable=True)
        if sweep.space:
            from trex_rl.experiment.search.draws import Search

            self._search = Search(sweep.space, self.schedule, self.observer.warn)
            self._search.advance()
        else:
            for trial in sweep.trials:
                self.schedule.request(trial)
        for damage in self.schedule.damage:
            self.observer.warn(damage)
        others = [
            result
            for result in self.schedule.results.values()
            if result.state.code not in ("", code_version())
        ]
        if others:
            self.observer.warn(
                f"Another version of the code trained {len(others)} of the trials in {self.store}. "
                "They are kept; force=true retrains them."
            )
        if edited := _edited_since(self.schedule):
            self.observer.warn(
                f"Your code has changed since {edited} of the trials in {self.store} ran, so they "
                "are trained anew. The earlier ones stay in the table."
            )
        manifest.code = code_version()
        manifest.write(self.store)

    def _launch(self) -> None:
        with heavy_imports():
            from trex_rl.experiment.execution import (  # After Ray's environment is set.
                cluster,
                launch,
            )

        sweep = self.sweep
        limit = sweep.config.resources.max_concurrent

        def count_slots(nodes: list[dict[str, float]]) -> None:
            self.slots = max(slots_on(nodes, resources) for resources in sweep.resources)

        with (
            cluster.connection(self._address, sweep.planner.inputs.modules),
            cluster.watching(count_slots, self._ray_died),
        ):
            self.interruption.listen()
            for resources in sweep.resources:
                cluster.check_fits(resources, self.observer.say)
            if self._address:
                cluster.check_storage(self.store)
            else:
                limit = min(limit or self.slots, self.slots)
            self._last_placed = self._last_notice = time.monotonic()
            if not self.stopping:
                self._permit.grant()
                with self._progress.following():
                    launch.launch(self, limit)
            ray_processes = set(descendants()) - set(self.tracker.processes())
        end_processes(list(ray_processes))

    def _ray_died(self) -> None:
        self.problem = (
            "Ray has died on the head node or on this one, so no trial can go on. "
            "The same command carries on once Ray runs again."
        )
        self.interruption.start_deadline()
        self._permit.withdraw()

    def _last_words(self) -> None:
        remove_sessions()
        if self.interruption.signal:
            self.observer.say("Stopped. The same command carries on.")
        else:
            self.observer.warn(self.problem)

    def _advance_search(self) -> None:
        if self._search and not self.stopping:
            ahead = max(1, self.slots * DRAWS_AHEAD) if self._address else 0
            if self._search.advance(may_draw=len(self.schedule.running) < self.slots + ahead):
                self.manifest.write(self.store)

    def _note(self, key: str, state: State) -> None:
        trial = self.schedule.results[key]
        trial.state = state
        if state.warning:
            self.observer.warn(state.warning)
        if state.activity == "training":
            self.tracker.update(trial)

    def _settled(self, result: Result) -> None:
        self.observer.settled(result)
        self.tracker.update(result)

    def _finish_tracking(self) -> None:
        self.tracker.close(lambda: self.stopping)

    def _disk_full(self) -> None:
        self.problem = (
            f"The disk of {self.store} is full. Free some space, then run the same command to "
            "carry on."
        )

    @contextmanager
    def _stop_if_unwritable(self) -> Iterator[None]:
        """An error that reached Tune would end the other trials without a checkpoint."""
        try:
            yield
        except BadInputError as error:
            self.problem = str(error)
        except OSError as error:
            self.problem = f"Cannot write to {self.store}: {error}. The same command carries on."
            if is_disk_full(error):
                self._disk_full()

    @contextmanager
    def _log(self) -> Iterator[None]:
        if self.store.local:
            with output_to(self.store.local / LOG):
                yield
            return
        with tempfile.TemporaryDirectory() as folder:
            try:
                with output_to(Path(folder, LOG)):
                    yield
            finally:
                with suppress(OSError):
                    self.store.write(LOG, Path(folder, LOG).read_bytes())
