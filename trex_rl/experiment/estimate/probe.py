"""Measures what trials cost by running a moment of each, in a process of its own.

That keeps torch and the user's environment, which may crash or hang, out of the planning.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from trex_rl.config.schema import Config
from trex_rl.evaluation.video import Scene, VideoError, record
from trex_rl.runtime.imports import heavy_imports

if TYPE_CHECKING:
    from trex_rl.training.trainer import Trainer

TRAINING_SECONDS = 1.0
PATIENCE = 180
EPISODES = 30
FRAMES = 12
LONG_TRAINING = 300
"""Seconds beside which an evaluation is too short to be worth measuring."""


class Cost(NamedTuple):
    """Times are seconds by the clock, and sizes are bytes."""

    step: float
    aside: float
    """Of a whole trial: setting up, evaluating and filming."""
    evaluation: float = 0
    """Of that, one evaluation, which a search repeats at each rung."""
    size: float = 0
    """Of the files that a finished trial leaves,"""
    earlier_checkpoint: float = 0
    """and of the checkpoint before its last, which holds the replay buffer."""


class Measured(NamedTuple):
    costs: list[Cost]
    loading: float
    """Seconds from the start of a process until it can train."""


class ProbeError(RuntimeError):
    pass


def measure(configs: Sequence[Config]) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        try:
            ran = subprocess.run(
                [sys.executable, "-m", __name__],
                input=pickle.dumps((configs, answer, time.time())),
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                capture_output=True,
                timeout=PATIENCE,
            )
        except subprocess.TimeoutExpired:
            raise ProbeError(f"a moment of training took over {PATIENCE} s") from None
        if not answer.exists():
            lines = ran.stderr.decode(errors="replace").strip().splitlines()
            raise ProbeError(lines[-1] if lines else "a moment of training crashed")
        costs, loading = pickle.loads(answer.read_bytes())
    return Measured([Cost(*cost) for cost in costs], loading)


class _Probe:
    def __init__(self) -> None:
        self._evaluations: dict[str, float] = {}
        self._videos: dict[str, tuple[float, float]] = {}

    def cost(self, config: Config) -> Cost:
        from trex_rl.training.trainer import Trainer

        started = time.perf_counter()
        with closing(Trainer(config=config)) as trainer:
            policy, setting_up = trainer.export(), time.perf_counter() - started
            step = _step_seconds(trainer)
            evaluation = 0.0 if step * config.timesteps > LONG_TRAINING else self._evaluate(trainer)
            tensors = trainer.checkpoint().tensors
        replay = tensors.pop("replay/rows", None)
        rows = min(getattr(config.algorithm, "replay_size", 0), config.timesteps)
        video, video_size = self._film(config, policy) if config.video.enabled else (0, 0)
        during, weights = config.evaluation.during, sum(each.nbytes for each in tensors.values())
        videos = 1 + config.videos_during
        return Cost(
            step=step,
            aside=setting_up + evaluation * (1 + during / 2) + video * videos,
            evaluation=evaluation,
            size=weights + len(policy) + video_size * videos,
            earlier_checkpoint=weights + (0 if replay is None else rows * replay[0].nbytes),
        )

    def _evaluate(self, trainer: "Trainer") -> float:
        config = trainer.config
        key, episodes = repr(config.identity()["evaluated"]), config.evaluation.episodes
        key += f"{config.stage.name} {episodes}"
        if key not in self._evaluations:
            tried = min(episodes, EPISODES)
            self._evaluations[key] = _timed(lambda: trainer.evaluation(tried)) * episodes / tried
        return self._evaluations[key]

    def _film(self, config: Config, policy: bytes) -> tuple[float, float]:
        """From two short clips, since a video costs a start and then so much a frame."""
        video, stage = config.video, config.stage
        key = repr([video, stage.model_file, (stage.model_extra or {}).get("env_id")])
        frames, sizes = max(1, round(video.seconds * video.fps)), []

        def clip(count: int) -> float:
            settings = video.model_copy(update={"seconds": count / video.fps})
            return _timed(lambda: sizes.append(len(record(Scene(stage, policy), settings))))

        if key not in self._videos:
            self._videos[key] = (0, 0)
            with suppress(VideoError):
                if len(self._videos) == 1:
                    clip(1)  # The first also finds out how this machine can render.
                tried = min(frames, FRAMES)
                seconds = clip(tried)
                if tried < frames:
                    seconds += max(0, seconds - clip(1)) * (frames - tried) / (tried - 1)
                self._videos[key] = (seconds, max(sizes) * frames / tried)
        return self._videos[key]


def _step_seconds(trainer: "Trainer") -> float:
    """Over the whole budget, whose first steps may be cheap because nothing is learnt from them."""
    config = trainer.config
    budget, settings = config.timesteps, config.algorithm
    rollout = settings.num_envs * settings.rollout_length
    idle = min(getattr(settings, "learning_starts", 0), budget * settings.max_wait_fraction)

    def iterate(at: float) -> float:
        trainer.timesteps = before = round(max(0, min(at, budget - rollout)))
        return _timed(trainer.iterate) / (trainer.timesteps - before)

    sampling = iterate(0) if idle > rollout else 0
    iterate(budget)  # The first update is slow.
    ends, paces = time.perf_counter() + TRAINING_SECONDS, list[float]()
    while not paces or (time.perf_counter() < ends and len(paces) * rollout < budget):
        paces.append(iterate(budget))
    learning = sum(paces) / len(paces)
    return learning - (learning - sampling) * idle / budget if sampling else learning


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _answer(configs: Sequence[Config], file: Path, asked_at: float) -> None:
    with heavy_imports():
        from trex_rl.training.trainer import Trainer
    Trainer(config=configs[0]).close()  # What only a process's first trial pays.
    loading, probe = time.time() - asked_at, _Probe()
    file.write_bytes(pickle.dumps(([tuple(probe.cost(each)) for each in configs], loading)))


if __name__ == "__main__":
    _answer(*pickle.load(sys.stdin.buffer))
