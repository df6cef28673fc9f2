"""Runs one trial from its folder: resume or start, train, checkpoint, evaluate, film."""

import json
import math
import time
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any

import psutil
import ray
import safetensors.numpy

from trex_rl.errors import BadInputError
from trex_rl.experiment.execution.assessment import Assessment
from trex_rl.experiment.execution.progress import REMOTE_SECONDS
from trex_rl.experiment.planning.trial import Attempt, Trial
from trex_rl.experiment.storage.checkpoints import (
    last_checkpoint,
    mark,
    own_checkpoint,
    write_own_checkpoint,
)
from trex_rl.experiment.storage.ownership import OwnedFolder, SupersededError
from trex_rl.experiment.storage.records import (
    METRICS,
    State,
    code_version,
    read_metrics,
    trial_path,
)
from trex_rl.experiment.storage.results import whole_file
from trex_rl.experiment.storage.versions import library_versions
from trex_rl.files import migrate
from trex_rl.files.store import Store
from trex_rl.heartbeat import beat, delegated
from trex_rl.runtime.user_data import has_changed
from trex_rl.training.checkpoints import Checkpoint
from trex_rl.training.configs import MODEL, write_trial_config
from trex_rl.training.iteration import Iteration, metrics_row
from trex_rl.training.policies import POLICY
from trex_rl.training.trainer import Trainer

REPORTS = 100
"""Lines of `metrics.jsonl` over a trial's budget,"""
REPORT_SECONDS = 60
"""and one at least this often."""
SLICE_SECONDS = 2
"""Training between two chances to stop."""
MOST_TIME_LOST = 0.1
"""Of a time limit. A resume does not give back the time since the checkpoint."""


class TrialRun:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt, self.trial = attempt, attempt.trial
        self.output = Store(attempt.output)
        self.folder = OwnedFolder(self.output / attempt.path, attempt.token)
        self.folder.check()
        self.state = State.read(self.folder)
        # Before any of the user's code runs, so that the driver knows where to ask about a crash.
        self.state.node = ray.get_runtime_context().get_node_id() if ray.is_initialized() else ""
        self.state.write(self.folder)
        config = self.trial.config
        archive = self.output.read(self.trial.model) if self.trial.model else None
        if archive and self.folder.exists(MODEL):
            archive = migrate.model_archive(self.folder.read(MODEL), archive)
        self.config = config.with_stage(config.stage.with_archive(archive))
        if has_changed(config.modules, self.trial.record.user_code, self.trial.record.user_data):
            raise BadInputError(
                f"The code or data of {', '.join(config.modules)} has changed since the sweep "
                "began, or differs on this node. Run the command again."
            )
        self.trainer = Trainer(config=self.config)
        self._assessment = Assessment(self.config, self.folder, self.state)
        self._runner_nodes: list[str] = []
        if config.resources.env_runners:
            with delegated():
                from trex_rl.rllib.env_runner import EnvRunners  # RLlib takes seconds to load.

                self.trainer.remote_workers = runners = EnvRunners(self.config)
                self._runner_nodes = runners.nodes()
        self._rows: list[dict[str, Any]] = []
        self._unlogged: list[Iteration] = []
        self._saved_at, self._published_at = time.monotonic(), -math.inf
        self._rows_written = 0
        self._complete = False
        self._stored_policy: bytes | None = None
        """That of a finished trial, whose last checkpoint may be gone."""
        limit = config.time_limit or math.inf
        self._checkpoint_every = min(config.checkpoint_every, limit * MOST_TIME_LOST)

    def slices(self) -> Generator[State, None, None]:
        """Does the work a few seconds at a time. Closing the generator saves what is unsaved."""
        self._begin()
        try:
            while not self._complete and self.trainer.progress < self._goal:
                self._train_slice()
                yield self._publish("training") if self._is_due() else self.state
        except GeneratorExit:
            with suppress(OSError, SupersededError):
                self._save()
                self._publish("")
            raise
        if not self._complete:
            self._complete = self.trainer.progress >= 1
            self._save()
        yield self._publish("evaluating")
        if self.attempt.until < 1:
            self._assessment.score_rung(self.trainer, self.attempt.rung)
        else:
            yield from self._finish()
        yield self._publish("")

    def close(self) -> None:
        self.trainer.close()
        self.folder.close()

    @property
    def _goal(self) -> float:
        """A rung lies at its fraction of what is left once the actor has begun to learn."""
        waited, until = self.state.waited, self.attempt.until
        if until == 1 or self.trainer.agent.is_waiting:
            return 1
        return waited + until * (1 - waited)

    def _begin(self) -> None:
        state, trainer = self.state, self.trainer
        if state.status != "done":
            write_trial_config(self.folder, self.config)
        checkpoint = own_checkpoint(self.folder, state)
        state.checkpoints = (state.checkpoints or [mark(checkpoint)]) if checkpoint else []
        self._stored_policy = whole_file(self.folder, state, POLICY) if state.episodes else None
        if self._stored_policy and not (checkpoint and checkpoint.complete):
            trainer.timesteps, trainer.seconds = state.timesteps, state.seconds
            self._complete, self._rows = True, read_metrics(self.folder)
        elif checkpoint:
            lost = 0 if state.episodes else max(state.spent, state.seconds) - checkpoint.seconds
            self._resume(checkpoint)
            trainer.seconds_aside = max(0, lost)
        else:
            state.waited, state.code, state.versions = 0, "", []
            self._start()
        if not self._complete:  # It has lost both its policy and its last checkpoint.
            state.status = "unfinished"
        state.saved_timesteps, state.began_at = trainer.timesteps, time.time()
        state.runner_nodes = self._runner_nodes
        state.code = "+".join(dict.fromkeys([*state.codes, code_version()]))
        if (versions := library_versions() | self.attempt.versions) not in state.versions:
            state.versions.append(versions)
        self._write_rows()
        self._clock_zero = time.monotonic() - trainer.seconds - trainer.seconds_aside

    def _start(self) -> None:
        """From the same training in another folder, from the one that it continues, or anew."""
        source = self.trial.source
        if checkpoint := self._same_training():
            self._resume(checkpoint)
            self._forget_evaluations("eval/", "video")
            self._save()
            return
        if source:
            self.state.code = State.read(self.output / source.record.path).code
        if self.trial.continues:
            self._resume(self._last_checkpoint(self.trial.continues))
            self._forget_evaluations("video")
            self._complete = False
            self.trainer.agent.extend()
        else:
            self._warm_start(self.trainer)

    def _same_training(self) -> Checkpoint | None:
        """Its twin's, or an earlier checkpoint of the trial that it replaces for a lost one."""
        record = self.trial.record
        places = [(record.path, own_checkpoint)]
        if record.trained_as:
            places.insert(0, (trial_path(record.trained_as), last_checkpoint))
        for path, read in places:
            state = State.read(self.output / path)
            usable = path != self.attempt.path and record.round in ("", state.round)
            if usable and (checkpoint := read(self.output / path, state)):
                self.state.code, self.state.versions = state.code, state.versions
                return checkpoint
        return None

    def _last_checkpoint(self, trial: Trial) -> Checkpoint:
        folder = self.output / trial.record.path
        if checkpoint := last_checkpoint(folder, State.read(folder)):
            return checkpoint
        raise RuntimeError(
            f"The last checkpoint in {folder} is missing or damaged. Run the command again."
        )

    def _resume(self, checkpoint: Checkpoint) -> None:
        self.trainer.resume(checkpoint.tensors, checkpoint.timesteps, checkpoint.seconds)
        self._complete, self._rows = checkpoint.complete, list(checkpoint.rows or ())

    def _forget_evaluations(self, *prefixes: str) -> None:
        self._rows = [
            {key: value for key, value in row.items() if not key.startswith(prefixes)}
            for row in self._rows
        ]

    def _warm_start(self, trainer: Trainer) -> None:
        if self.trial.parent:
            trainer.inherit(self._last_checkpoint(self.trial.parent).tensors)
        elif self.trial.start:
            trainer.inherit(safetensors.numpy.load(self.output.read(self.trial.start)))

    def _train_slice(self) -> None:
        trainer, during = self.trainer, self.config.evaluation.during
        slice_ends = time.monotonic() + SLICE_SECONDS
        while trainer.progress < self._goal and time.monotonic() < slice_ends:
            before = trainer.progress
            trainer.seconds_aside = time.monotonic() - self._clock_zero - trainer.seconds
            self._unlogged.append(trainer.iterate())
            beat()
            if trainer.agent.is_waiting:
                self.state.waited = trainer.progress
            intermediate = trainer.progress < 1 and int(before * (during + 1)) < int(
                trainer.progress * (during + 1)
            )
            save = time.monotonic() - self._saved_at >= self._checkpoint_every
            quiet_seconds = trainer.seconds - (self._rows[-1]["seconds"] if self._rows else 0)
            if (
                intermediate
                or int(before * REPORTS) < int(trainer.progress * REPORTS)
                or quiet_seconds > REPORT_SECONDS
            ):
                self._add_row()
            if intermediate:
                self._rows[-1] |= self._assessment.intermediate(trainer, self._export())
            if save and trainer.progress < 1:
                self._save()

    def _is_due(self) -> bool:
        """Whether to tell of the progress: after each slice on a disk, and less often on S3."""
        return (
            bool(self.folder.local)
            or self._saved_at > self._published_at
            or time.monotonic() - self._published_at >= REMOTE_SECONDS
        )

    def _add_row(self) -> None:
        memory = round(psutil.Process().memory_info().rss / 1e6)
        self._rows.append(metrics_row(self._unlogged) | {"memory_mb": memory})
        self._unlogged = []

    def _finish(self) -> Generator[State, None, None]:
        policy = self._stored_policy or self._export()
        self._assessment.write_final(policy)
        if self.trial.record.role != "grid" and (self.trial.parent or self.trial.start):
            self._evaluate_start()
        if self.config.video.enabled:
            yield self._publish("filming")
            self._assessment.film(policy)
        write_trial_config(self.folder, self.config)
        self._assessment.seal()

    def _evaluate_start(self) -> None:
        """What a search has to beat."""
        with closing(Trainer(config=self.config)) as trainer:
            self._warm_start(trainer)
            self.state.start_metrics = self._assessment.evaluate(trainer.export()).means()

    def _export(self) -> bytes:
        return self.trainer.export(command=self.trial.record.command)

    def _save(self) -> None:
        # Rows first: a resume drops those past the checkpoint, but cannot make up missing ones.
        self._write_rows()
        checkpoint = self.trainer.checkpoint(self._complete)
        write_own_checkpoint(self.folder, self.state, checkpoint._replace(rows=self._rows))
        self.state.saved_timesteps, self._saved_at = self.trainer.timesteps, time.monotonic()

    def _write_rows(self) -> None:
        self.folder.write(METRICS, "".join(json.dumps(row) + "\n" for row in self._rows))
        self._rows_written = len(self._rows)

    def _publish(self, activity: str) -> State:
        if len(self._rows) > self._rows_written:
            self._write_rows()
        state, trainer = self.state, self.trainer
        state.timesteps, state.seconds = trainer.timesteps, trainer.seconds
        state.activity, state.seen_at = activity, time.time()
        if activity == "training":
            state.spent = time.monotonic() - self._clock_zero
        state.progress = 1 if self._complete else trainer.progress
        state.write(self.folder)
        self._published_at = time.monotonic()
        beat()
        return state
