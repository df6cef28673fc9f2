"""Replays trials' files into W&B: a run per trial, its policy as an artifact, and a summary run."""

import math
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import wandb

from trex_rl.config.schema import WandbSettings
from trex_rl.experiment.storage.records import read_metrics
from trex_rl.experiment.storage.results import VIDEO, Result
from trex_rl.experiment.tracking.logged import final_row, logged_values, outcome
from trex_rl.experiment.tracking.wandb_client import (
    abandon,
    destination,
    run_settings,
    until_silent,
)
from trex_rl.experiment.tracking.wandb_media import NAME_LETTERS, Media
from trex_rl.files.digests import digest
from trex_rl.files.store import Store
from trex_rl.training.configs import CONFIG, read_trial_config

RECEIPTS = "wandb.json"
"""What has been logged completely, and where."""
RUNS = "wandb"
"""The client's folder."""
STAGED = f"{RUNS}/staged"
"""The files of an offline summary's table, which `wandb sync` looks for where they were put."""
LABEL_LETTERS = 64
"""The most that W&B takes for a tag or a job type."""
LIVE_RUNS = 1000
"""Each takes a thread and an open file. Further trials are logged when they end."""


@dataclass
class _OpenRun:
    run: wandb.Run
    next_step: int


class WandbRuns:
    """Offline, a run is written in one go when its trial ends, so a kill leaves no half run."""

    def __init__(
        self, store: Store, settings: WandbSettings, skipped: Callable[[str], None]
    ) -> None:
        """`skipped` is told of trouble with one run. Trouble with W&B itself is raised."""
        self._store, self._timeout, self._skipped = store, settings.timeout, skipped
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
        if store.local and not self._online:
            os.environ["WANDB_DATA_DIR"] = str(store.local / STAGED)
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
                    until_silent(opened.run.finish, self._timeout, opened.run)
                wandb.teardown()
        finally:
            abandon()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def log_trial(self, result: Result) -> None:
        run_id = result.state.run_id
        with self._contained(result.record.id, run_id):
            if result.state.status != "unfinished":
                receipt = digest([*outcome(result), result.folder.exists(VIDEO)])
                if run_id in self._open or not self._has(result.folder, run_id, receipt):
                    self._log_end(result, receipt)
            elif run_id in self._open or self._may_open(result):
                self._log_rows(result)

    def log_summary(self, results: Sequence[Result]) -> None:
        first = next((result.state.run_id for result in results if result.state.run_id), "")
        run_id, name = digest(["summary", first], 16), f"{self._store.name}-summary"[-NAME_LETTERS:]
        receipt = digest([(each.state.run_id, each.status, each.metrics) for each in results])
        with self._contained(name, run_id):
            if not self._has(self._store, run_id, receipt):
                if not self._online:
                    self._store.remove(STAGED)
                table = self._media.comparison(results)
                run = self._init(run_id, self._store, {}, name=name, job_type="summary")
                run.log({"comparison": table})
                self._finish(run_id, self._store, receipt)

    @contextmanager
    def _contained(self, name: str, run_id: str) -> Iterator[None]:
        """Only a bad login or a silent server is worth giving up the other runs for."""
        try:
            yield
        except TimeoutError:
            raise
        except Exception as error:  # Damaged files and the client raise many kinds.
            if isinstance(error, wandb.errors.CommError):
                until_silent(wandb.Api, self._timeout)  # Making one checks the login.
            self._troubled.add(run_id)
            if opened := self._open.pop(run_id, None):
                until_silent(partial(opened.run.finish, exit_code=1), self._timeout, opened.run)
                shutil.rmtree(Path(opened.run.dir).parent, ignore_errors=True)
            self._skipped(f"{name} could not be logged to W&B: {error}")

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
                result.folder,
                {**read_trial_config(result.folder), "swept": swept, "overrides": values},
                name=record.id[-NAME_LETTERS:],
                group=f"{record.algorithm}-{record.stage}-{record.setting[:8]}"[-NAME_LETTERS:],
                job_type=record.stage[:LABEL_LETTERS],
                tags=[tag[:LABEL_LETTERS] for tag in (record.algorithm, record.stage, record.role)],
            ).define_metric("*", step_metric="timesteps")
        opened = self._open[run_id]
        # W&B cannot take a step back, so it gets none that a resume would train again.
        final = result.state.status == "done" or not self._online
        last_step = math.inf if final else result.state.saved_timesteps
        for row in rows:
            if opened.next_step <= row["timesteps"] <= last_step:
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
                until_silent(partial(run.use_artifact, start), self._timeout, run)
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

    def _init(
        self, run_id: str, folder: Store, config: dict[str, Any], **options: Any
    ) -> wandb.Run:
        if stale := self._offline_runs.pop(run_id, None):
            self._store.remove(f"{RUNS}/{stale}")
        created = f"{self._target} created"
        known = _receipts(folder).get(created) == run_id
        try:
            run = wandb.init(
                id=run_id,
                project=self._destination.project,
                entity=self._destination.entity,
                dir=self._home,
                config={**config, "sweep": self._store.name},
                mode=self._destination.mode,
                resume="must" if known else "allow" if self._online else None,
                reinit="create_new",
                settings=run_settings(self._timeout),
                **options,
            )
        except wandb.errors.UsageError:
            if not known:
                raise
            _write_receipt(folder, self._target, f"deleted {run_id}")
            raise LookupError("it was deleted in W&B, and is left out from now on") from None
        self._open[run_id] = _OpenRun(run, run.step)
        if self._online:
            self.where = str(run.project_url)
            _write_receipt(folder, created, run_id)
        return run

    def _finish(self, run_id: str, folder: Store, receipt: str, failed: bool = False) -> None:
        run = self._open.pop(run_id).run
        timeout = self._timeout if self._online else math.inf
        until_silent(partial(run.finish, exit_code=int(failed)), timeout, run)
        written = Path(run.dir).parent
        if not self._online:
            self._offline_runs[run_id] = written.name
        if not self._store.local:
            for file in written.rglob("*") if not self._online else ():
                if file.is_file():
                    self._store.write(file.relative_to(self._home).as_posix(), file.read_bytes())
            shutil.rmtree(written)
            self._media.drop_copies()
        _write_receipt(folder, self._target, receipt)

    def _has(self, folder: Store, run_id: str, *receipts: str) -> bool:
        """A run that was deleted on the server is never due again."""
        return _receipts(folder).get(self._target) in (*receipts, f"deleted {run_id}")


def config_key(key: str) -> str:
    """W&B reads a dot as a step into a nested config."""
    return key.replace(".", "_")


def _has_begun(result: Result) -> bool:
    return bool(result.state.timesteps) or result.folder.exists(CONFIG)


def _write_receipt(folder: Store, key: str, receipt: str) -> None:
    folder.write_json(RECEIPTS, {**_receipts(folder), key: receipt})


def _receipts(folder: Store) -> dict[str, str]:
    try:
        return dict(folder.read_json(RECEIPTS) or {})
    except (ValueError, TypeError):  # The run is then sent again, from where W&B has it.
        return {}
