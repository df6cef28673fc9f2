"""Evaluates and films a trial's policy, and writes what came of it into the trial's folder."""

from typing import Any

import numpy as np

from trex_rl.config.schema import Config
from trex_rl.deploy.bundle import deploy_files
from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.streams import Purpose
from trex_rl.evaluation.axes import in_test
from trex_rl.evaluation.endings import worst
from trex_rl.evaluation.episodes import Evaluation, evaluate
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.evaluation.trace import trace
from trex_rl.evaluation.video import Scene, VideoError, record
from trex_rl.experiment.storage.records import (
    METRICS,
    State,
)
from trex_rl.experiment.storage.results import EPISODES, EVALUATION, VIDEO, VIDEOS, whole_file
from trex_rl.files.digests import digest
from trex_rl.files.store import Store
from trex_rl.heartbeat import delegated
from trex_rl.training.configs import CONFIG, MODEL
from trex_rl.training.policies import POLICY
from trex_rl.training.trainer import Trainer

INTERMEDIATE_EPISODES = 8


class Assessment:
    def __init__(self, config: Config, folder: Store, state: State) -> None:
        self._config, self._folder, self._state = config, folder, state

    def intermediate(self, trainer: Trainer, policy: bytes) -> dict[str, Any]:
        """A short evaluation and perhaps a video, as columns for the latest row of metrics."""
        means = trainer.evaluation(INTERMEDIATE_EPISODES, Purpose.PRUNING).means()
        columns: dict[str, Any] = {f"eval/{name}": value for name, value in means.items()}
        name, count = f"{VIDEOS}/{trainer.timesteps}.mp4", self._config.evaluation.during
        turns = np.linspace(0, count + 1, self._config.videos_during + 2)[1:-1].round()
        is_due = int(trainer.progress * (count + 1)) in turns
        return columns | ({"video": name} if is_due and self.film(policy, name) else {})

    def score_rung(self, trainer: Trainer, rung: str) -> None:
        """On other episodes than the final evaluation, which selection then cannot flatter."""
        means = trainer.evaluation(self._config.evaluation.episodes, Purpose.PRUNING).means()
        self._state.rung_scores[rung] = means[self._config.stage.objective]
        self._state.rung_metrics[rung] = means

    def evaluate(self, policy: bytes) -> Evaluation:
        config = self._config
        episodes, threads = config.evaluation.episodes, config.resources.cpus
        return evaluate(OnnxPolicy(policy), config.stage, episodes, config.seed, threads=threads)

    def write_final(self, policy: bytes) -> None:
        """The policy's files and its evaluation. A video that is not whole is removed."""
        folder = self._folder
        policies = {POLICY: policy, **deploy_files(self._config.stage, policy)}
        for name, content in policies.items():
            folder.write(name, content, durable=True)
        evaluation = self.evaluate(policy)
        folder.write_json(EVALUATION, evaluation.means())
        folder.write_json(EPISODES, self.episodes_record(evaluation, policy))
        if whole_file(folder, self._state, VIDEO) is None:
            folder.remove(VIDEO)
        self._policies, self._episodes = set(policies), len(evaluation)
        if self._state.status == "done":  # It stays in the table while it is filmed.
            self._state.episodes = self._episodes

    def seal(self) -> None:
        """After `write_final` and the video, marks the trial as done."""
        folder, state = self._folder, self._state
        files = {VIDEO, METRICS, CONFIG, MODEL} & set(folder.names()) | self._policies
        state.digests = {name: digest(folder.read(name)) for name in sorted(files)}
        state.episodes, state.status = self._episodes, "done"

    def film(self, policy: bytes, name: str = VIDEO) -> bool:
        config = self._config
        if not config.video.enabled:
            return False
        try:
            with delegated():
                video = record(Scene(config.stage, policy, seed=config.seed), config.video)
            self._folder.write(name, video)
        except VideoError as error:
            self._state.warning = str(error)
            return False
        return True

    def episodes_record(self, evaluation: Evaluation, policy: bytes) -> dict[str, Any]:
        """With an outline of the worst episode, so that the report has nothing to simulate."""
        stage, seed = self._config.stage, self._config.seed
        ending, curves = worst(evaluation.endings, stage), {}
        if issubclass(stage.task_class, LeggedEnv):
            scene = Scene(in_test(stage, ending.test), policy, seed=seed, episode=ending.episode)
            curves = trace(scene).outline()
        return {
            "spreads": evaluation.spreads(),
            "footfalls": evaluation.footfalls,
            "episodes": [each.row(stage) for each in evaluation.endings],
            "worst": ending.row(stage) | {"curves": curves},
        }
