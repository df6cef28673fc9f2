"""Chooses what steps a training: the compiled engine where it can, and else MuJoCo."""

from contextlib import closing

import mujoco

from trex_rl.envs.contract import ROBOTS, try_out
from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.task import Task
from trex_rl.errors import BadInputError
from trex_rl.physics.simulator import Simulator, Unsupported


def training_task(stage: Stage, streams: Streams, threads: int = 1) -> Task:
    if _wanted(stage) != "mujoco":
        try:
            return _compiled_task(stage, streams)
        except Unsupported as lacking:
            _refuse_if_demanded(stage, lacking)
    return stage.make(streams, training=True, threads=threads)


def why_not_compiled(stage: Stage) -> str | None:
    """A sentence for the user, if a stage that did not ask for MuJoCo trains in it."""
    if _wanted(stage) != "mujoco":
        try:
            _compiled_task(stage, Streams.spawn(range(1), 0, Purpose.TRAINING)).close()
        except Unsupported as lacking:
            _refuse_if_demanded(stage, lacking)
            return f"It trains in MuJoCo, several times more slowly. {lacking.sentence}"
    return None


def _wanted(stage: Stage) -> str:
    is_legged = issubclass(stage.task_class, LeggedEnv)
    return stage.training.get("engine", "auto") if is_legged else "mujoco"


def _refuse_if_demanded(stage: Stage, lacking: Unsupported) -> None:
    if _wanted(stage) == "compiled":
        raise BadInputError(f"stage.training.engine=compiled cannot be had. {lacking.sentence}")


def _compiled_task(stage: Stage, streams: Streams) -> Task:
    if stage.task_modules or stage.weighted_terms:  # They may read any field of MuJoCo's.
        few = Streams.spawn(range(ROBOTS), 0, Purpose.TRAINING)
        with closing(stage.make(few, training=True, engine=_checked_engine)) as task:
            task.weights = stage.weights_at(0)
            try_out(task)
    return stage.make(streams, training=True, engine=_checked_engine)


def _checked_engine(model: mujoco.MjModel, robots: int) -> Simulator:
    from trex_rl.physics import CompiledBatch, agreement  # They load LLVM.

    agreement.require_agreement(model)
    return CompiledBatch(model, robots)
