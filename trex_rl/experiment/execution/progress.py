"""Follows the running trials by reading their folders, at a pace that the driver sets."""

from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress

from trex_rl.experiment.planning.trial import Attempt
from trex_rl.experiment.storage.records import State
from trex_rl.files.store import Store
from trex_rl.runtime.processes import repeating

READS_PER_SECOND = 50
REMOTE_SECONDS = 15
"""Between two reports of a trial's progress to an object store, where each request is paid for."""


class Progress:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.running: dict[str, Attempt] = {}
        self._due: list[Attempt] = []
        self._read: deque[tuple[Attempt, State]] = deque()
        self._seen_at: dict[str, float] = {}

    def following(self) -> AbstractContextManager[None]:
        return repeating(self._read_some, 1)

    def news(self) -> Iterator[tuple[str, State]]:
        """The states that have changed, of attempts that have not ended since they were read."""
        while self._read:
            attempt, state = self._read.popleft()
            key = attempt.id
            if self.running.get(key) is attempt and self._seen_at.get(key) != state.seen_at:
                self._seen_at[key] = state.seen_at
                yield key, state

    def _read_some(self) -> float:
        """Returns the seconds to wait, so that no trial is read more often than it writes."""
        self._due = self._due or list(self.running.copy().values())
        batch, self._due = self._due[:READS_PER_SECOND], self._due[READS_PER_SECOND:]
        with suppress(OSError):  # The trials meet the same trouble, and tell of it.
            for attempt in batch:
                if (state := State.read(self._store / attempt.path)).activity:
                    self._read.append((attempt, state))
        return 0 if self._store.local else REMOTE_SECONDS * len(batch) / max(1, len(self.running))
