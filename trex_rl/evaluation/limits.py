"""Finds the payload, friction, push and so on at which one episode in ten fails."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from trex_rl.envs.geometry import length
from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.sim_to_real import speed_unit
from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.tasks.joystick import FOLLOWING, Joystick
from trex_rl.errors import BadInputError
from trex_rl.evaluation.endings import FAILURES, causes
from trex_rl.evaluation.episodes import BATCH, decide
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.evaluation.video import Scene

SHARE, CONFIDENCE = 0.1, 0.9
EPISODES, SECONDS = 32, 5.0
"""For each axis, by default."""
PROBES = np.array([2, 2, 3, 5, 8, 12]) / 32
"""Their shares of the episodes. The small ones find the region, as a bisection would."""
PROBED_SHARE = 0.25
"""Probes aim a little beyond the limit, where an episode tells more and ends sooner."""
WIDTHS = np.geomspace(0.008, 0.4, 24)
"""Of the logistic curve, in the value's logarithm: from a cliff to a long slope."""
STRAY = 0.01
"""The chance of an episode that goes against the curve."""
LAG = "lag"
SETTLING_SECONDS = 1
"""After a new command, in which a robot is not yet expected to follow it."""
_OFFSET = logit((SHARE - STRAY) / (1 - 2 * STRAY))


class Axis(NamedTuple):
    key: str
    """Below `stage`."""
    unit: str
    easiest: float
    hardest: float
    changes: Callable[[float], dict[str, Any]]
    must_follow: bool = True
    """Whether a robot that stays up, but lags behind its commands, has failed."""


class Limit(NamedTuple):
    """A value outside the axis's range means only that it lies beyond that end."""

    value: float
    interval: tuple[float, float]
    cause: str | None
    """The most common one."""


def axes_of(stage: Stage) -> list[Axis]:
    """Those that the stage has, with ranges that suit its body."""
    with closing(stage.make(Streams.spawn(range(1), 0, Purpose.EVALUATION))) as task:
        if not isinstance(task, LeggedEnv):
            raise BadInputError(f"--limits needs a legged stage, which {stage.name} is not.")
    keys, stated, size = dict(task.settings), stage.model_extra or {}, float(task.robot.size)
    ground = "rough" if keys.get("terrain", "flat") == "flat" else keys["terrain"]
    pushed = {key: on for key, on in (("pushed", 1), ("pushes", True)) if key in keys}
    scaled = "m/s" if speed_unit(size) == task.scale == 1 else "m/s, scaled"
    # The mass without a payload that the stage may have already.
    mass = task.mass - keys.get("payload", 0)

    def axis(key: str, unit: str, easiest: float, hardest: float, **others: Any) -> Axis:
        return Axis(key, unit, easiest, hardest, lambda value: {**others, key: value})

    def forward(value: float) -> dict[str, Any]:
        return {"speed": 1, "commands": {**stated.get("commands", {}), "forward": value}}

    axes = [
        axis("payload", "kg", 0.1 * mass, 4 * mass),
        axis("friction", "", 0.8, 0.02),
        axis("push_speed", scaled, 0.25, 5, **pushed)._replace(must_follow=False),
        axis("delay", "s", 0.005, 0.2),
        axis("motor_strength", "", 1, 0.08),
        axis("terrain_height", f"m, {ground}", 0.03 * size, 0.8 * size, terrain=ground, rough=1),
        Axis("commands.forward", scaled, 0.4, 6, forward),
    ]
    if isinstance(keys.get("speed"), tuple):  # A range of wanted speeds, as in locomotion.
        axes.append(axis("speed", scaled, 1, 15))
    return [each for each in axes if each.key.partition(".")[0] in keys]


def find_limit(
    seeds: Sequence[Scene], axis: Axis, episodes: int, seconds: float, threads: int = 1
) -> Limit:
    """Over all the `seeds`, each of which plays that many episodes."""
    failures: Counter[str] = Counter()

    def probe(value: float, numbers: range) -> tuple[int, int]:
        found = [
            cause
            for scene in seeds
            for cause in _failures(scene, axis.changes(value), numbers, seconds, threads)
            if axis.must_follow or cause != LAG
        ]
        failures.update(found)
        return len(found), len(numbers) * len(seeds)

    value, interval = search(probe, axis.easiest, axis.hardest, episodes)
    return Limit(value, interval, max(failures, key=failures.__getitem__, default=None))


def search(
    probe: Callable[[float, range], tuple[int, int]], easiest: float, hardest: float, episodes: int
) -> tuple[float, tuple[float, float]]:
    """`probe` plays some episodes at a value, and returns how many failed, of how many.

    The chance of failing is taken to be logistic in the value's logarithm. Each probe updates the
    belief in every such curve, and that belief places the next probe (Watson and Pelli's QUEST).
    """
    span = abs(np.log(hardest / easiest))
    limits = np.linspace(-0.15 * span, 1.15 * span, 400)[:, None]
    belief = np.ones((len(limits), len(WIDTHS)))

    def value_at(hardness: float) -> float:
        return float(easiest * (hardest / easiest) ** (hardness / span))

    def quantile(of: np.ndarray, level: float) -> float:
        values = np.broadcast_to(of, belief.shape).ravel()
        return float(np.quantile(values, level, weights=belief.ravel(), method="inverted_cdf"))

    ends = np.unique(np.ceil(np.cumsum(PROBES) * episodes - 1e-6).astype(int))
    for first, stop in zip([0, *ends], ends, strict=False):
        aim = quantile(limits + WIDTHS * (logit(PROBED_SHARE) - logit(SHARE)), 0.5)
        hardness = float(np.clip(aim, 0, span))
        failed, played = probe(value_at(hardness), range(first, stop))
        chance = STRAY + (1 - 2 * STRAY) * expit((hardness - limits) / WIDTHS + _OFFSET)
        fit = failed * np.log(chance) + (played - failed) * np.log1p(-chance)
        belief *= np.exp(fit - fit.max())
        belief = np.maximum(belief / belief.sum(), np.finfo(float).tiny)
    levels = (0.5, (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)
    value, *interval = (value_at(quantile(limits, level)) for level in levels)
    return value, (min(interval), max(interval))


def _failures(
    scene: Scene, changes: dict[str, Any], numbers: range, seconds: float, threads: int
) -> Iterator[str]:
    """The cause of each."""
    assert scene.stage
    assert scene.policy
    stage = scene.stage.model_copy(update=changes)
    for first in range(0, len(numbers), BATCH):
        streams = Streams.spawn(numbers[first : first + BATCH], scene.seed, Purpose.EVALUATION)
        with closing(stage.make(streams, threads=threads)) as task:
            assert isinstance(task, LeggedEnv)
            yield from _play(task, OnnxPolicy(scene.policy), max(1, round(seconds / task.dt)))


def _play(task: LeggedEnv, act: OnnxPolicy, steps: int) -> list[str]:
    task.weights = {}  # The reward is not needed, and costs time.
    task.reset(np.arange(task.num_envs))
    active, failures = np.ones(task.num_envs, bool), []
    held, excess = np.zeros((2, task.num_envs))
    while active.any():
        outcome = task.step(decide(act, task.observe()), active)
        if isinstance(task, Joystick):
            miss = length((task.commands.before - task.mean_velocity)[:, :2])
            excess += (held >= SETTLING_SECONDS) * (miss - FOLLOWING * task.speed_unit)
            held = np.where(task.commands.has_changed, 0, held + task.dt)
        ending = active & (outcome.terminated | outcome.truncated | (task.steps >= steps))
        if ending.any():
            failed = causes(task, outcome)[ending & (task.fallen | (excess > 0))]
            failures += [str(cause) if cause in FAILURES else LAG for cause in failed]
        active &= ~ending
    return failures
