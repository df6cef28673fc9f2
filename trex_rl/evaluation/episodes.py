"""Deterministic evaluation, on random streams that training never uses."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from trex_rl.envs.gym_task import GymSettings
from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.task import Motion, Task
from trex_rl.evaluation.endings import Ending, causes
from trex_rl.evaluation.metrics import EPISODE, after_blow_up, headline_goals, measure
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.heartbeat import beat

Act = Callable[[np.ndarray], np.ndarray]
"""Raw observations to actions in the task's own units."""
Sums = dict[str, np.ndarray]
Played = tuple[Sums, Sums, list[np.ndarray | None], np.ndarray]
"""Each episode's totals, such as its return, its sums of terms and measures, its motion, and the
cause of its end."""

BATCH = 128
ROW_BLOCK = 8
ENDLESS_EPISODE_STEPS = 10_000
"""Where an episode is cut if the task has no time limit of its own."""
FOOTFALL_SECONDS = 4


@dataclass(frozen=True)
class Evaluation:
    episodes: list[dict[str, float]]
    footfalls: dict[str, list[list[float]]]
    """For each foot, the seconds at which it lands and lifts, early in the first episode."""
    endings: list[Ending] = field(default_factory=list)
    """One for each episode of each test."""

    def __len__(self) -> int:
        return len(self.episodes)

    def means(self) -> dict[str, float | None]:
        return self._reduce(np.mean)

    def spreads(self) -> dict[str, float | None]:
        """Standard deviations over episodes."""
        return self._reduce(np.std)

    def column(self, name: str) -> np.ndarray:
        return np.array([episode[name] for episode in self.episodes])

    def _reduce(self, reduce: Callable[[np.ndarray], np.floating]) -> dict[str, float | None]:
        result: dict[str, float | None] = {}
        for name in self.episodes[0]:
            values = self.column(name)
            known = values[np.isfinite(values)]
            # A figure that most episodes lack would describe only the odd ones out.
            result[name] = float(reduce(known)) if 2 * len(known) >= len(values) else None
        return result


def evaluate(
    act: Act,
    stage: Stage,
    episodes: int,
    seed: int = 0,
    purpose: Purpose = Purpose.EVALUATION,
    threads: int = 1,
) -> Evaluation:
    """Episode i of a seed is the same for every policy and every number of episodes."""
    if not stage.tests:
        return _evaluate_one(act, stage, episodes, seed, purpose, threads)
    tests = {
        test: _evaluate_one(act, variant, episodes, seed, purpose, threads)
        for test, variant in stage.variants().items()
    }
    merged = []
    for runs in zip(*(found.episodes for found in tests.values()), strict=True):
        means = {name: float(np.mean([run.get(name, np.nan) for run in runs])) for name in runs[0]}
        merged.append(
            means
            | {
                f"{test}_{name}": run[name]
                for test, run in zip(tests, runs, strict=True)
                for name in headline_goals(stage)
            }
        )
    endings = [each._replace(test=test) for test, found in tests.items() for each in found.endings]
    return Evaluation(merged, next(iter(tests.values())).footfalls, endings)


def decide(act: Act, observations: np.ndarray) -> np.ndarray:
    """ONNX Runtime rounds differently in a batch of a few rows, which is enough to make an episode
    that is replayed alone take another course. So it gets whole blocks of rows."""
    rows, width = observations.shape
    if isinstance(act, OnnxPolicy) and rows % ROW_BLOCK:
        return act(np.resize(observations, (rows + -rows % ROW_BLOCK, width)))[:rows]
    return act(observations)


def _evaluate_one(
    act: Act, stage: Stage, episodes: int, seed: int, purpose: Purpose, threads: int
) -> Evaluation:
    metrics: list[dict[str, float]] = []
    summed, ends, footfalls = [], [], {}
    for task, played in _play_batches(act, stage, episodes, seed, purpose, threads):
        totals, terms, trace, ended = played
        for index, steps in enumerate(totals["episode_length"].astype(int)):
            episode = {name: float(total[index]) for name, total in totals.items()}
            episode["episode_length"] *= task.step_size
            if trace:
                motion = Motion(*(None if row is None else row[:steps, index] for row in trace))  # type: ignore[arg-type]
                measured = measure(motion, task.dt, task.step_size)
                told = {name: each for name, each in episode.items() if not np.isnan(each)}
                episode = dict.fromkeys(EPISODE, np.nan) | measured | told
                if not metrics and motion.feet_down is not None:
                    footfalls = _footfalls(motion.feet_down, task.dt)
            summed.append({name: float(total[index]) for name, total in terms.items()})
            metrics.append(episode)
            ends.append((round(float(steps * task.dt), 6), str(ended[index])))
    _settle_successes(metrics, stage)
    worst = min(episode["episode_return"] for episode in metrics)
    judged = (after_blow_up(each, worst) if each["blow_up_rate"] else each for each in metrics)
    rows = [each | task.metrics(terms, each) for each, terms in zip(judged, summed, strict=True)]
    endings = [Ending(None, index, *ends[index], row) for index, row in enumerate(rows)]
    return Evaluation(rows, footfalls, endings)


def _settle_successes(episodes: list[dict[str, float]], stage: Stage) -> None:
    """Some tasks mention success only when it happens. Most never do, and get no such metric."""
    reported = not np.isnan([episode["success_rate"] for episode in episodes]).all()
    wanted = "success_rate" in (stage.objective, *stage.gate) or "survival_rate" in episodes[0]
    for episode in episodes:
        if reported:
            episode["success_rate"] = float(episode["success_rate"] == 1)
        elif not wanted:
            del episode["success_rate"]


def _play_batches(
    act: Act, stage: Stage, episodes: int, seed: int, purpose: Purpose, threads: int
) -> Iterator[tuple[Task, Played]]:
    settings = stage.task_settings()
    if isinstance(settings, GymSettings) and settings.separate_processes:
        # A process costs more to start than an episode does to play, so one plays them all.
        with closing(stage.make(Streams.spawn(range(1), seed, purpose))) as task:
            for episode in range(episodes):
                task.streams = Streams.spawn(range(episode, episode + 1), seed, purpose)
                yield task, _play(task, act)
        return
    for first in range(0, episodes, BATCH):
        streams = Streams.spawn(range(first, min(first + BATCH, episodes)), seed, purpose)
        with closing(stage.make(streams, threads=threads)) as task:
            yield task, _play(task, act)


def _play(task: Task, act: Act) -> Played:
    task.reset(np.arange(task.num_envs))
    if isinstance(act, OnnxPolicy):
        act.forget()
    active, motions = np.ones(task.num_envs, bool), []
    returns, lengths, blow_ups = np.zeros((3, task.num_envs))
    successes = np.full(task.num_envs, np.nan)
    ended = np.full(task.num_envs, "time", object)
    terms: Sums = defaultdict(lambda: np.zeros(task.num_envs))
    for _ in range(task.max_steps or ENDLESS_EPISODE_STEPS):
        beat()
        outcome = task.step(decide(act, task.observe()), active)
        returns += np.where(active, outcome.rewards, 0)
        lengths += active
        blow_ups[active & outcome.blown_up] = 1
        if outcome.success is not None:
            successes[active] = outcome.success[active]
        for name, value in outcome.terms.items():
            terms[name] += np.where(active, value, 0)
        for name, value in task.measures().items():
            terms[name] += np.where(active & ~outcome.blown_up, task.step_size * value, 0)
        if motion := task.motion():
            motions.append(motion)
        if (ending := active & (outcome.terminated | outcome.truncated)).any():
            ended[ending] = causes(task, outcome)[ending]
        active &= ~ending
        if not active.any():
            break
    trace = [None if rows[0] is None else np.stack(rows) for rows in zip(*motions, strict=True)]
    totals = {"episode_return": returns, "episode_length": lengths}
    return totals | {"success_rate": successes, "blow_up_rate": blow_ups}, terms, trace, ended


def _footfalls(feet: np.ndarray, dt: float) -> dict[str, list[list[float]]]:
    early = np.pad(feet[: round(FOOTFALL_SECONDS / dt)], ((1, 1), (0, 0)))
    rows = [f" {row + 1}" for row in range(feet.shape[1])] if feet.shape[1] > 2 else [""]
    sides = [side + row for row in rows for side in ("right", "left")]
    return {
        side: (np.flatnonzero(np.diff(foot)) * dt).round(3).reshape(-1, 2).tolist()
        for side, foot in zip(sides, early.T, strict=False)
    }
