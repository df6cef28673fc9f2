"""News of trials, on its way from the driver to the uploader."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

from trex_rl.experiment.storage.records import Record, State
from trex_rl.experiment.storage.results import Metrics, Result
from trex_rl.files.store import Store

LIVE_SECONDS = 10
"""Between two updates of a running trial."""


class News(NamedTuple):
    """What the driver knows of a trial, and the uploader would otherwise read again."""

    record: Record
    state: State
    metrics: Metrics
    origin: Record | None
    """The trial that its first weights came from."""

    @classmethod
    def of(cls, result: Result) -> "News":
        origin = result.continued or result.parent
        return cls(result.record, result.state, result.metrics, origin.record if origin else None)

    def result(self, store: Store) -> Result:
        parent = Result(self.origin, store / self.origin.path) if self.origin else None
        return Result(self.record, store / self.record.path, self.state, self.metrics, parent)


class Backlog:
    """A queue with only the latest news of each trial, so a slow reader falls one round behind."""

    def __init__(self) -> None:
        self._results: dict[str | None, Result | None] = {}
        self._changed = threading.Condition()

    def put(self, result: Result | None) -> None:
        """None ends it."""
        with self._changed:
            self._results[result.record.id if result else None] = result
            self._changed.notify()

    def __iter__(self) -> Iterator[Result]:
        while result := self._take():
            yield result

    def _take(self) -> Result | None:
        with self._changed:
            self._changed.wait_for(lambda: self._results)
            return self._results.pop(next(iter(self._results)))
