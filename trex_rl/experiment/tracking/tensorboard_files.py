"""Replays trials' files as TensorBoard's event files: `tensorboard/STAGE/SETTING/sSEED`.

A running TensorBoard reads on from where it was in a file, so a file only ever grows. When a
curve changes instead, after a resume or a retraining, it starts again in a file with a later name.
"""

import io
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from trex_rl.experiment.storage.records import Record, read_metrics
from trex_rl.experiment.storage.results import Result, shown
from trex_rl.experiment.tracking.logged import final_row, logged_values, outcome
from trex_rl.files.digests import digest
from trex_rl.files.store import Store

FOLDER = "tensorboard"
RECEIPTS = "written.json"
"""The trials whose files are complete, which a rerun then need not read."""
EVENTS = "events.out.tfevents."
LABEL_LETTERS = 60


@dataclass
class _EventFile:
    folder: Store
    began: int
    """The Unix time that names the file, and that its events count their seconds from."""
    content: bytes = b""
    rows: int = 0
    rows_digest: str = ""

    @property
    def name(self) -> str:
        return f"{EVENTS}{self.began:010}"

    def grow_to(self, content: bytes) -> None:
        if content == self.content:
            return
        path = self.folder.local and self.folder.local / self.name
        if path and self.content and path.exists():
            with path.open("ab") as file:  # TensorBoard keeps it open, and would miss a new one.
                file.write(content[len(self.content) :])
        else:
            self.folder.write(self.name, content)
        self.content = content


class TensorBoardFiles:
    def __init__(self, store: Store) -> None:
        self._store = store / FOLDER
        self._running: dict[str, _EventFile] = {}
        self._settings: dict[str, dict[str, str]] = {}
        self._receipts: dict[str, str] = {}
        with suppress(ValueError, TypeError):
            self._receipts = dict(self._store.read_json(RECEIPTS) or {})
        self._saved_receipts = dict(self._receipts)

    def log_trial(self, result: Result) -> None:
        key, receipt = result.record.id, digest(outcome(result))
        if self._receipts.get(key) == receipt:
            return
        self._receipts.pop(key, None)
        rows = read_metrics(result.folder)
        if result.metrics:
            rows.append(final_row(result))
        # It is taken out, so that after a failed write the stored file is read again.
        file = self._running.pop(key, None) or self._stored_file(result)
        if file.rows and digest(rows[: file.rows]) == file.rows_digest:
            content = file.content + _framed(_points(rows[file.rows :], result, file.began))
        else:
            content = _whole_file(rows, result, file.began)
        if not content.startswith(file.content):
            # A running TensorBoard gets stuck on a file that has gone, or has shrunk on S3.
            if file.folder.local:
                file.folder.write(file.name, b"")
            file = _EventFile(file.folder, max(_began(result), file.began + 1))
            content = _whole_file(rows, result, file.began)
        file.grow_to(content)
        if result.state.activity and result.state.status == "unfinished":
            file.rows, file.rows_digest = len(rows), digest(rows)
            self._running[key] = file
        elif result.state.status != "unfinished":
            self._receipts[key] = receipt

    def save_receipts(self) -> None:
        if self._receipts != self._saved_receipts:
            self._store.write_json(RECEIPTS, self._receipts)

    def _stored_file(self, result: Result) -> _EventFile:
        folder = self._setting_folder(result.record) / f"s{result.record.seed}"
        times = [name.removeprefix(EVENTS) for name in folder.names() if name.startswith(EVENTS)]
        latest = max(map(int, filter(str.isdecimal, times)), default=None)
        if latest is None:
            return _EventFile(folder, _began(result))
        file = _EventFile(folder, latest)
        file.content = folder.read(file.name)
        if not file.content:  # A kill came between emptying it and writing its successor.
            file.began += 1
        return file

    def _setting_folder(self, record: Record) -> Store:
        """It keeps its first name, though a later command may sweep other keys."""
        stage, setting = _plain(record.stage), record.setting.partition("-")[0]
        if stage not in self._settings:
            names = self._store.names(stage)
            self._settings[stage] = {name.rpartition(",")[2]: name for name in names}
        values = [f"{key}={shown(record.values[key])}" for key in record.swept]
        label = _plain(",".join([record.algorithm, *values]))
        return self._store / stage / self._settings[stage].setdefault(setting, f"{label},{setting}")


def _plain(text: str) -> str:
    return re.sub(r"[^\w.,=+-]|^\.", "_", text)[:LABEL_LETTERS]


def _began(result: Result) -> int:
    return max(int((result.state.seen_at or time.time()) - result.state.seconds), 0)


def _whole_file(rows: list[dict[str, Any]], result: Result, began: int) -> bytes:
    version = Event(wall_time=began, file_version="brain.Event:2")
    # Tells TensorBoard to forget what an earlier file said.
    restart = Event(wall_time=began, step=0, session_log=SessionLog(status=SessionLog.START))
    return _framed([version, restart, *_points(rows, result, began)])


def _points(rows: list[dict[str, Any]], result: Result, began: int) -> Iterator[Event]:
    for row in rows:
        seconds = row.get("seconds", result.state.seconds)
        event = Event(wall_time=began + seconds, step=row["timesteps"])
        for name, value in logged_values(row, result.record.stage).items():
            if name != "timesteps" and isinstance(value, int | float):
                event.summary.value.add(tag=name, simple_value=value)
        yield event


def _framed(events: Iterable[Event]) -> bytes:
    content = io.BytesIO()
    writer = RecordWriter(content)
    for event in events:
        writer.write(event.SerializeToString())
    return content.getvalue()
