"""Drives a sweep to its end: what Tune calls as trials start, report and end."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from trex_rl.errors import BadInputError, is_disk_full
from trex_rl.experiment.execution import capacity
from trex_rl.experiment.execution.machine import check_writable, is_loopback
from trex_rl.experiment.execution.notices import notices, resume_command
from trex_rl.experiment.execution.permit import Permit
from trex_rl.experiment.execution.progress import Progress
from trex_rl.experiment.planning.schedule import Schedule
from trex_rl.experiment.planning.sweep_plan import Plan
from trex_rl.experiment.planning.trial import Attempt
from trex_rl.experiment.storage.lock import driver_lock
from trex_rl.experiment.storage.records import State
from trex_rl.experiment.storage.results import Result
from trex_rl.experiment.storage.versions import driver_versions
from trex_rl.experiment.tracking.tracker import Tracker
from trex_rl.files.store import Store
from trex_rl.runtime.imports import heavy_imports
from trex_rl.runtime.processes import Interruption, descendants, end_processes, output_to
from trex_rl.runtime.ray_startup import keep_ray_local, remove_sessions

LOG = "logs/ray.log"
WAITING_NOTICE_SECONDS = 30
DRAWS_AHEAD = 1 / 8
"""A search on a cluster overfills its slots by this fraction, so that an autoscaler adds more."""


class Observer(Protocol):
    def say(self, message: str) -> None: ...
    def warn(self, message: str) -> None: ...
    def settled(self, result: Result) -> None: ...
    def progress(self, schedule: Schedule) -> None: ...


@contextmanager
def finished_run(plan: Plan, address: str | None, observer: Observer) -> Iterator["Run"]:
    """Runs the plan. Write its views inside the block, since Ray is shut down only after it.

    Ray ends the whole process, without a word, if any thread calls it after its shutdown.
    """
    check_writable(plan.store)
    if is_loopback(address):  # Otherwise Ray would swap that for this machine's outer address.
        keep_ray_local()
    with ExitStack() as lasting:
        with driver_lock(plan.store) as lock_lost:
            run = Run(plan, address, observer, lock_lost)
            run.execute(lasting)
        yield run
    end_processes(descendants())
    remove_sessions()


class Run:
    def __init__(
        self, plan: Plan, address: str | None, observer: Observer, lock_lost: threading.Event
    ) -> None:
        self.plan, self.store, self.observer = plan, plan.store, observer
        self._address, self._lock_lost = address, lock_lost
        self.schedule = Schedule(plan, self._settled)
        self.manifest = self.schedule.manifest
        self.interruption = Interruption(self._last_words)
        self.problem = ""
        """Why the sweep stopped before its end, other than by a signal."""
        self.slots = 0
        """How many trials the nodes can run at once."""
        self._search: Any = None
        self._progress, self._permit = Progress(self.store), Permit(self.store)
        self.tracker = Tracker(self.store, plan.config.wandb, observer.warn)
        self._versions = driver_versions()
        self._resume = resume_command(self.store)
        self._last_placed = self._last_notice = time.monotonic()

    def execute(self, lasting: ExitStack) -> None:
        """What must outlast the run, Ray and its log, is left on `lasting`."""
        self.interruption.listen()
        try:
            self._store_plan()
            lasting.enter_context(_logging_to(self.store))
            try:
                for result in self.schedule.results.values():
                    if result.state.status == "done":
                        self.tracker.update(result)
                if not self.finished:
                    self._launch(lasting)
                if not self.stopping:
                    self.schedule.end()
            finally:
                self.tracker.close(lambda: self.stopping)
        except OSError as error:
            if not is_disk_full(error):
                raise
            self._disk_full()
        finally:
            self._permit.withdraw()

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
                attempt = replace(attempt, permit=self._permit.name, versions=self._versions)
                self._progress.running[attempt.id] = attempt
                return attempt
        return None

    def ended(self, key: str, result: dict[str, Any]) -> None:
        self._progress.running.pop(key, None)
        if "state" in result:
            self._note(key, State.model_validate_json(result["state"]))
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

    def _store_plan(self) -> None:
        for name, content in self.plan.inputs.files.items():
            self.store.write(name, content, durable=True)
        if self.plan.space:
            from trex_rl.experiment.search.draws import Search

            self._search = Search(self.plan.space, self.schedule, self.observer.warn)
            self._search.advance()
        for notice in notices(self.schedule):
            self.observer.warn(notice)
        self.manifest.write(self.store)

    def _launch(self, lasting: ExitStack) -> None:
        with heavy_imports():  # After Ray's environment is set.
            from trex_rl.experiment.execution import cluster, launch

        requests, inputs = self.plan.resources, self.plan.inputs

        def count_slots(nodes: list[capacity.Node]) -> None:
            self.slots = capacity.slots(nodes, requests)

        lasting.enter_context(cluster.connection(self._address, inputs.modules, inputs.data))
        with cluster.watching(count_slots, self._ray_died):
            self.interruption.listen()
            for resources in requests:
                cluster.check_fits(resources, self.observer.say)
            if self._address:
                cluster.check_storage(self.store)
            self._last_placed = self._last_notice = time.monotonic()
            if not self.stopping:
                self._permit.grant()
                with self._progress.following():
                    # A cluster gets more trials than it has room for, so that it grows.
                    launch.launch(self, capacity.limit(requests) if self._address else self.slots)

    def _ray_died(self) -> None:
        self.problem = (
            "Ray has died on the head node or on this one, so no trial can go on. "
            f"Once Ray runs again, this carries on: {self._resume}"
        )
        self.interruption.start_deadline()
        self._permit.withdraw()

    def _last_words(self) -> None:
        remove_sessions()
        if self.interruption.signal:
            self.observer.say(f"Stopped. This carries on: {self._resume}")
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
        if state.activity == "training" and not trial.is_replacement:
            self.tracker.update(trial)

    def _settled(self, result: Result) -> None:
        self.observer.settled(result)
        if not result.is_replacement:  # W&B and TensorBoard show a trial's own folder.
            self.tracker.update(result)

    def _disk_full(self) -> None:
        self.problem = f"The disk of {self.store} is full. Free some space, then: {self._resume}"

    @contextmanager
    def _stop_if_unwritable(self) -> Iterator[None]:
        """An error that reached Tune would end the other trials without a checkpoint."""
        try:
            yield
        except BadInputError as error:
            self.problem = str(error)
        except OSError as error:
            self.problem = f"Cannot write to {self.store}: {error}. This carries on: {self._resume}"
            if is_disk_full(error):
                self._disk_full()


@contextmanager
def _logging_to(store: Store) -> Iterator[None]:
    if store.local:
        with output_to(store.local / LOG):
            yield
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            with output_to(Path(folder, LOG)):
                yield
        finally:
            with suppress(OSError):
                store.write(LOG, Path(folder, LOG).read_bytes())
