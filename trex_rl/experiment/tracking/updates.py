"""News of trials, on its way from the driver to the uploader."""

import json
import threading
from collections.abc import Iterator

from trex_rl.experiment.storage.records import Record, State
from trex_rl.experiment.storage.results import Result
from trex_rl.files.store import Store

END = "end"
"""The driver's last line."""


def encode(result: Result) -> str:
    """One line that starts with the trial's id. It holds what would otherwise be read again."""
    origin = result.continued or result.parent
    parts = [
        result.record.model_dump_json(),
        result.state.model_dump_json(),
        json.dumps(result.metrics),
        origin.record.model_dump_json() if origin else "null",
    ]
    return f"{json.dumps(result.record.id)}\t[{','.join(parts)}]"


def decode(line: str, store: Store) -> Result:
    """Its `parent` is the trial that its first weights came from, and has only a record."""
    record, state, metrics, parent = json.loads(line.partition("\t")[2])
    result = _unread(record, store)
    result.state, result.metrics = State.model_validate(state), metrics
    result.parent = parent and _unread(parent, store)
    return result


def _unread(record: object, store: Store) -> Result:
    checked = Record.model_validate(record)
    return Result(checked, store / checked.path)


class Backlog:
    """A queue with only the latest news of each trial, so a slow reader falls one round behind."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lines: dict[str, str] = {}
        self._changed = threading.Condition()

    def put(self, line: str) -> None:
        with self._changed:
            self._lines[line.partition("\t")[0]] = line
            self._changed.notify()

    def __iter__(self) -> Iterator[Result]:
        while (line := self._take()) != END:
            yield decode(line, self._store)

    def _take(self) -> str:
        with self._changed:
            self._changed.wait_for(lambda: self._lines)
            return self._lines.pop(next(iter(self._lines)))
