"""Replays trials' files into W&B: a run per trial, its policy as an artifact, and a summary run."""

import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import wandb

from trex_rl.config.schema import WandbSettings
from trex_rl.experiment.storage.records import read_metrics
from trex_rl.experiment.storage.results import VIDEO, Result
from trex_rl.experiment.tracking.logged import final_row, logged_values, outcome
from trex_rl.experiment.tracking.wandb_client import destination, has_key
from trex_rl.experiment.tracking.wandb_media import SUMMARY_VIDEOS, Media
from trex_rl.files.digests import digest
from trex_rl.files.store import Store
from trex_rl.training.configs import CONFIG, read_trial_config

__all__ = ["RECEIPTS", "SUMMARY_VIDEOS", "UploadError", "WandbRuns", "config_key", "has_key"]

RECEIPTS = "wandb.json"
"""What has been logged completely, and where."""
RUNS = "wandb"
"""The client's folder."""
LIVE_RUNS = 1000
"""Each takes a thread and an open file. Further trials are logged when they end."""
DELETED = "previously created and deleted"
"""In the server's answer to the id of a run that a user has deleted."""


class UploadError(RuntimeError):
    """One run could not be logged. Others still can."""


@dataclass
class _OpenRun:
    run: wandb.Run
    next_step: int


class WandbRuns:
    """Offline, a run is written in one go when its trial ends, so a kill leaves no half run."""

    def __init__(self, store: Store, settings: WandbSettings) -> None:
        self._store, self._timeout = store, settings.timeout
        self._destination = destination(settings)
        self._online = self._destination.mode == "online"
        self._target = digest(str(self._destination))
        self.disabled = self._destination.mode == "disabled"
        self.where = (
            f"offline in {store / RUNS}; upload with: trex-rl sync {shlex.quote(str(store))}"
            if self._destination.mode == "offline"
            else ""
        )
        self._scratch = Path(tempfile.mkdtemp())
        self._home = store.local or self._scratch
        # The client wants to write there, and a container's home may be read-only.
        os.environ["WANDB_DATA_DIR"] = os.environ["WANDB_CACHE_DIR"] = str(self._scratch)
        self._media = Media(self._scratch / "copies")
        self._open: dict[str, _OpenRun] = {}
        self._troubled: set[str] = set()
        """Runs that are left alone until their trial ends."""
        self._offline_runs: dict[str, str] = {}
        if self._destination.mode == "offline":
            names = (name for name in store.names(RUNS) if name.startswith("offline-run-"))
            self._offline_runs = {name.rpartition("-")[2]: name for name in names}

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                for opened in self._open.values():
                    opened.run.finish()
                wandb.teardown()
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def log_trial(self, result: Result) -> None:
        """Raises `UploadError` for trouble with this trial, and other errors for W&B's own."""
        run_id = result.state.run_id
        with self._contained(result.record.id, run_id, result.folder):
            if result.state.status != "unfinished":
                receipt = digest([*outcome(result), result.folder.exists(VIDEO)])
                if run_id in self._open or not self._has(result.folder, run_id, receipt):
                    self._log_end(result, receipt)
            elif run_id in self._open or self._may_open(result):
                self._log_rows(result)

    def log_summary(self, results: Sequence[Result]) -> None:
        first = next((result.state.run_id for result in results if result.state.run_id), "")
        run_id, name = digest(["summary", first], 16), f"{self._store.name}-summary"
        receipt = digest([(each.state.run_id, each.status, each.metrics) for each in results])
        with self._contained(name, run_id, self._store):
            if not self._has(self._store, run_id, receipt):
                table = self._media.comparison(results)
                self._init(run_id, {}, name=name, job_type="summary").log({"comparison": table})
                self._finish(run_id, self._store, receipt)

    @contextmanager
    def _contained(self, name: str, run_id: str, folder: Store) -> Iterator[None]:
        """Only a bad login or a silent server is worth giving up the other runs for."""
        began = time.monotonic()
        try:
            yield
        except Exception as error:  # Damaged files and the client raise many kinds.
            deleted = DELETED in str(error)
            if not deleted and _is_the_servers(error, time.monotonic() - began >= self._timeout):
                raise
            self._troubled.add(run_id)
            if opened := self._open.pop(run_id, None):
                opened.run.finish(exit_code=1)
                shutil.rmtree(Path(opened.run.dir).parent, ignore_errors=True)
            if deleted:
                with suppress(OSError):
                    self._write_receipt(folder, f"deleted {run_id}")
                raise UploadError(f"{name} was deleted in W&B, and is left out") from error
            raise UploadError(f"{name} could not be logged to W&B: {error}") from error

    def _may_open(self, result: Result) -> bool:
        run_id = result.state.run_id
        if not self._online or len(self._open) >= LIVE_RUNS or run_id in self._troubled:
            return False
        if self._has(result.folder, run_id):
            self._troubled.add(run_id)
        return run_id not in self._troubled and _has_begun(result)

    def _log_rows(self, result: Result) -> _OpenRun:
        record, run_id = result.record, result.state.run_id
        rows = read_metrics(result.folder)
        if run_id not in self._open:
            values = {config_key(key): value for key, value in record.values.items()}
            swept = {key: values[key] for key in map(config_key, record.swept)}
            self._init(
                run_id,
                {**read_trial_config(result.folder), "swept": swept, "overrides": values},
                name=record.id,
                group=f"{record.algorithm}-{record.stage}-{record.setting[:8]}",
                job_type=record.stage,
                tags=[record.algorithm[:64], record.stage[:64], record.role],
            ).define_metric("*", step_metric="timesteps")
        opened = self._open[run_id]
        # After a crash a trial repeats steps that W&B already has; they are not sent again.
        for row in rows:
            if row["timesteps"] >= opened.next_step:
                self._log(opened, result, row, row["timesteps"])
        return opened

    def _log_end(self, result: Result, receipt: str) -> None:
        state = result.state
        if not _has_begun(result):
            return
        opened = self._log_rows(result)
        run = opened.run
        run.summary["status"] = state.status
        if state.status == "done":
            step = max(opened.next_step, state.timesteps + 1)
            self._log(opened, result, {**final_row(result), "video": VIDEO}, step)
            # W&B records inputs only online; `sync` adds the lineage of an offline sweep.
            origin = result.continued or result.parent
            if self._online and origin and (start := self._media.policy(origin)):
                run.use_artifact(start)
            if policy := self._media.policy(result):
                run.log_artifact(policy)
        else:
            run.summary["error"] = state.error
        self._finish(state.run_id, result.folder, receipt, failed=state.status == "failed")

    def _log(self, opened: _OpenRun, result: Result, row: dict[str, Any], step: int) -> None:
        if row.get("video"):
            row = {**row, "video": self._media.video(result, row["video"])}
        opened.run.log(logged_values(row, result.record.stage), step=step, commit=True)
        opened.next_step = step + 1

    def _init(self, run_id: str, config: dict[str, Any], **options: Any) -> wandb.Run:
        if stale := self._offline_runs.pop(run_id, None):
            self._store.remove(f"{RUNS}/{stale}")
        run = wandb.init(
            id=run_id,
            project=self._destination.project,
            entity=self._destination.entity,
            dir=self._home,
            config={**config, "sweep": self._store.name},
            mode=self._destination.mode,
            resume="allow" if self._online else None,
            reinit="create_new",
            settings=wandb.Settings(
                console="off",
                disable_git=True,
                save_code=False,
                symlink=False,
                x_disable_meta=True,
                x_disable_stats=True,
                x_save_requirements=False,
                init_timeout=self._timeout,
                finish_timeout=self._timeout,
                finish_timeout_raises=True,
                stop_fn=lambda: None,  # W&B's stop button would interrupt all the other runs.
            ),
            **options,
        )
        self._open[run_id] = _OpenRun(run, run.step)
        if self._online:
            self.where = str(run.project_url)
        return run

    def _finish(self, run_id: str, folder: Store, receipt: str, failed: bool = False) -> None:
        run = self._open.pop(run_id).run
        run.finish(exit_code=int(failed))
        written = Path(run.dir).parent
        if not self._online:
            self._offline_runs[run_id] = written.name
        if not self._store.local:
            for file in written.rglob("*") if not self._online else ():
                if file.is_file():
                    self._store.write(file.relative_to(self._home).as_posix(), file.read_bytes())
            shutil.rmtree(written)
            self._media.drop_copies()
        self._write_receipt(folder, receipt)

    def _has(self, folder: Store, run_id: str, *receipts: str) -> bool:
        """A run that was deleted on the server is never due again."""
        return _receipts(folder).get(self._target) in (*receipts, f"deleted {run_id}")

    def _write_receipt(self, folder: Store, receipt: str) -> None:
        folder.write_json(RECEIPTS, {**_receipts(folder), self._target: receipt})


def config_key(key: str) -> str:
    """W&B reads a dot as a step into a nested config."""
    return key.replace(".", "_")


def _has_begun(result: Result) -> bool:
    return bool(result.state.timesteps) or result.folder.exists(CONFIG)


def _is_the_servers(error: Exception, late: bool) -> bool:
    if isinstance(error, wandb.errors.CommError):
        refused = isinstance(error, wandb.errors.AuthenticationError) or "error 401" in str(error)
        return late or refused
    return isinstance(error, TimeoutError)


def _receipts(folder: Store) -> dict[str, str]:
    try:
        return dict(folder.read_json(RECEIPTS) or {})
    except (ValueError, TypeError):  # The run is then sent again, from where W&B has it.
        return {}
