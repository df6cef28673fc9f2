"""Runs one trial from its folder: resume or start, train, checkpoint, evaluate, film."""

import json
import time
from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import psutil
import ray
import safetensors.numpy
import torch
import yaml

from trex_rl.agents.export import export_policy
from trex_rl.envs.streams import Purpose
from trex_rl.envs.walk.model_file import unpacked_model
from trex_rl.evaluation.episodes import Evaluation, evaluate
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.evaluation.video import Scene, VideoError, record
from trex_rl.experiment.checkpoints import Checkpoint, read_checkpoint, write_checkpoint
from trex_rl.experiment.order import OWNER, Order
from trex_rl.experiment.policies import CONFIG, MODEL, POLICY
from trex_rl.experiment.records import METRICS, State, code_version, read_metrics
from trex_rl.experiment.results import EPISODES, EVALUATION, VIDEO
from trex_rl.experiment.store import PARTIAL, Store
from trex_rl.rllib.algorithm import build_algorithm
from trex_rl.rllib.job import Job

REPORTS = 100
"""Lines of `metrics.jsonl` over a trial's budget,"""
REPORT_SECONDS = 60
"""and one at least this often."""
SLICE_SECONDS = 2
"""Training between two chances to stop."""
INTERIM_EPISODES = 8


class SupersededError(RuntimeError):
    """The folder belongs to a later attempt, or this node does not see the driver's files."""


class TrialRun:
    def __init__(self, order: Order) -> None:
        self.order, self.config = order, order.config
        self.output = Store(order.output)
        self.folder = self.output / order.path
        self._check_owner()
        self.state = State.read(self.folder)
        self._archive = self.output.read(order.model) if order.model else None
        config, resources = self.config, self.config.resources
        job = Job(
            config.algorithm,
            config.stage,
            config.seed,
            config.timesteps,
            config.time_limit,
            self._archive,
        )
        self.algorithm = build_algorithm(job, resources.env_runners, resources.cpus, resources.gpus)
        self._rows: list[dict[str, Any]] = []
        self._sums: Counter[str] = Counter()
        self._saved_at = time.monotonic()
        self._complete = False

    def slices(self) -> Generator[State, None, None]:
        """Does the work a few seconds at a time. Closing the generator saves what is unsaved."""
        self._begin()
        try:
            while not self._complete and self.algorithm.share < self.order.until:
                self._train_slice()
                yield self._publish("training")
        except GeneratorExit:
            with suppress(OSError, SupersededError):
                self._save()
                self._publish("")
            raise
        if not self._complete:
            self._complete = self.algorithm.share >= 1
            self._save()
        yield self._publish("evaluating")
        if self.order.until < 1:
            self._score_rung()
        else:
            yield from self._finish()
        yield self._publish("")

    def close(self) -> None:
        self.algorithm.stop()

    def _begin(self) -> None:
        for name in self.folder.names():
            if name.endswith(PARTIAL):
                self.folder.remove(name)
        self.folder.write(
            CONFIG,
            yaml.safe_dump(
                self.config.model_dump(mode="json", exclude={"output"}) | {"output": None},
                sort_keys=False,
                allow_unicode=True,
            ),
        )
        if self._archive:
            self.folder.write(MODEL, self._archive)
        if checkpoint := read_checkpoint(self.folder):
            self.algorithm.resume(
                _as_torch(checkpoint.tensors), checkpoint.timesteps, checkpoint.seconds
            )
            self._complete = checkpoint.complete
            self._rows = [
                row for row in read_metrics(self.folder) if row["timesteps"] <= checkpoint.timesteps
            ]
        elif self.order.parent_path:
            parent = read_checkpoint(self.output / self.order.parent_path)
            if parent is None or not parent.complete:
                raise RuntimeError(
                    f"The last checkpoint of {self.order.parent_path} is missing or damaged. "
                    "Delete that folder to retrain it."
                )
            self.algorithm.agent.inherit(_as_torch(parent.tensors))
        elif self.order.start:
            self.algorithm.agent.inherit(
                _as_torch(safetensors.numpy.load(self.output.read(self.order.start)))
            )
        self.state.saved_timesteps, self.state.began_at = self.algorithm.timesteps, time.time()
        self.state.node = ray.get_runtime_context().get_node_id()
        self.state.runner_nodes = self.algorithm.runner_nodes()
        self.state.code = self.state.code if self._complete else code_version()
        self._write_rows()
        self._clock_zero = time.monotonic() - self.algorithm.seconds

    def _train_slice(self) -> None:
        algorithm, during = self.algorithm, self.config.evaluation.during
        slice_ends, rows = time.monotonic() + SLICE_SECONDS, len(self._rows)
        while algorithm.share < self.order.until and time.monotonic() < slice_ends:
            before = algorithm.share
            algorithm.seconds_aside = time.monotonic() - self._clock_zero - algorithm.seconds
            result = algorithm.train()
            self._sums.update(result["sums"])
            interim = algorithm.share < 1 and int(before * (during + 1)) < int(
                algorithm.share * (during + 1)
            )
            save = time.monotonic() - self._saved_at >= self.config.checkpoint_every
            quiet_seconds = algorithm.seconds - (self._rows[-1]["seconds"] if self._rows else 0)
            if (
                interim
                or int(before * REPORTS) < int(algorithm.share * REPORTS)
                or quiet_seconds > REPORT_SECONDS
            ):
                self._rows.append(self._row(result["figures"]))
            if interim:
                self._look()
            if save and algorithm.share < 1:
                self._save()
        if len(self._rows) > rows:
            self._write_rows()

    def _row(self, figures: dict[str, float]) -> dict[str, Any]:
        sums, self._sums = self._sums, Counter()
        episodes = sums["episodes"]
        return {
            "timesteps": self.algorithm.timesteps,
            "seconds": round(self.algorithm.seconds, 3),
            "episode_return": sums["episode_return"] / episodes if episodes else None,
            "episode_length": sums["episode_length"] / episodes if episodes else None,
            "episodes": episodes,
            "blow_ups": sums["blow_ups"],
            "memory_mb": round(psutil.Process().memory_info().rss / 1e6),
            **{
                name: total / sums["steps"]
                for name, total in sums.items()
                if name.startswith("reward/")
            },
            **{f"learner/{name}": value for name, value in figures.items()},
        }

    def _look(self) -> None:
        """A short evaluation and a video, added to the latest row."""
        policy, row = self._export(), self._rows[-1]
        means = self._evaluate(policy, INTERIM_EPISODES, Purpose.PRUNING).means()
        row |= {f"eval/{name}": value for name, value in means.items()}
        name = f"videos/{row['timesteps']}.mp4"
        if self._film(policy, name):
            row["video"] = name

    def _score_rung(self) -> None:
        """On other episodes than the final evaluation, which selection then cannot flatter."""
        means = self._evaluate(
            self._export(), self.config.evaluation.episodes, Purpose.PRUNING
        ).means()
        self.state.rung_scores[self.order.rung] = means[self.config.stage.objective]

    def _finish(self) -> Generator[State, None, None]:
        policy = self._export()
        self.folder.write(POLICY, policy, durable=True)
        evaluation = self._evaluate(policy, self.config.evaluation.episodes, Purpose.EVALUATION)
        self._check_owner()
        self.folder.write_json(EVALUATION, evaluation.means())
        self.folder.write_json(
            EPISODES, {"spreads": evaluation.spreads(), "footfalls": evaluation.footfalls}
        )
        if self.config.video.enabled:
            yield self._publish("filming")
            self._film(policy, VIDEO)
        self.state.episodes, self.state.status = len(evaluation), "done"

    def _export(self) -> bytes:
        about = {
            "algorithm": self.config.algorithm.name,
            "stage": self.config.stage.name,
            "command": self.order.command,
        }
        policy, outline = self.algorithm.agent.policy, self.algorithm.job.outline
        return export_policy(policy, outline.action_space, about, outline.perception)

    def _evaluate(self, policy: bytes, episodes: int, purpose: Purpose) -> Evaluation:
        with unpacked_model(self._archive) as path:
            stage, threads = self.config.stage.with_model(path), self.config.resources.cpus
            return evaluate(OnnxPolicy(policy), stage, episodes, self.config.seed, purpose, threads)

    def _film(self, policy: bytes, name: str) -> bool:
        if not self.config.video.enabled:
            return False
        try:
            with unpacked_model(self._archive) as path:
                scene = Scene(self.config.stage.with_model(path), policy, seed=self.config.seed)
                self.folder.write(name, record(scene, self.config.video))
        except VideoError as error:
            self.state.warning = str(error)
            return False
        return True

    def _save(self) -> None:
        # Rows first: a resume drops those past the checkpoint, but cannot make up missing ones.
        self._write_rows()
        snapshot = self.algorithm.agent.snapshot(with_replay=not self._complete)
        tensors = {name: tensor.detach().cpu().numpy() for name, tensor in snapshot.items()}
        algorithm = self.algorithm
        write_checkpoint(
            self.folder, Checkpoint(tensors, algorithm.timesteps, algorithm.seconds, self._complete)
        )
        self.state.saved_timesteps, self._saved_at = algorithm.timesteps, time.monotonic()

    def _write_rows(self) -> None:
        self._check_owner()
        self.folder.write(METRICS, "".join(json.dumps(row) + "\n" for row in self._rows))

    def _publish(self, activity: str) -> State:
        self._check_owner()
        state, algorithm = self.state, self.algorithm
        state.timesteps, state.seconds = algorithm.timesteps, algorithm.seconds
        state.activity, state.seen_at = activity, time.time()
        state.share = 1 if self._complete else algorithm.share
        state.write(self.folder)
        return state

    def _check_owner(self) -> None:
        """A worker can outlive its node or its driver by seconds, and must not write then."""
        owner = self.folder.read_json(OWNER)
        if owner is None:
            raise SupersededError(
                f"This node does not see {self.output}. Use a shared folder or an S3 URI as output."
            )
        if owner != self.order.token:
            raise SupersededError("A later attempt has taken over this trial.")


def _as_torch(arrays: dict[str, Any]) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
