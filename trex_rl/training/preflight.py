"""Tries the user's body, environment and code for a few steps, before any real training."""

from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium

from trex_rl.config.schema import Config
from trex_rl.envs.contract import ROBOTS, try_out
from trex_rl.envs.engines import why_not_compiled
from trex_rl.envs.gym.probe import Probe, probe_apart
from trex_rl.envs.gym_task import GymSettings
from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.physics import PhysicsSettings
from trex_rl.envs.stability import check_stability
from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.runtime.user_code import blamed_on, is_reference
from trex_rl.training.iteration import check_learnt

_TINY = {
    "num_envs": ROBOTS, "rollout_length": 8, "learning_starts": 0, "replay_size": 1000,
    "updates_per_step": 0.05, "min_updates": 0,
}  # fmt: skip


def check_environment(stage: Stage, apart: bool = False) -> list[str]:
    """Returns warnings about a Gymnasium environment. `apart` keeps it out of this process."""
    found = []
    for settings in _distinct([stage.task_settings(training) for training in (False, True)]):
        if isinstance(settings, GymSettings) and not _comes_with_gymnasium(settings):
            warnings = probe_apart(settings) if apart else Probe(settings).run()
            found += [f"{settings.env_id}: {warning}" for warning in warnings]
    return _distinct(found)


def check_body(stage: Stage) -> list[str]:
    """Returns warnings about the user's body and code, in training and in evaluation."""
    is_users = stage.model_file or stage.task_modules or stage.weighted_terms
    if not (is_users and issubclass(stage.task_class, LeggedEnv)):
        return []
    with closing(stage.make(Streams.spawn(range(1), 0, Purpose.TRAINING))) as task:
        assert isinstance(task, LeggedEnv)
        found = list(task.doubts)
    for physics in physics_of(stage) if stage.model_file else ():
        found += check_stability(stage.model_copy(update=physics))
    found += filter(None, [why_not_compiled(stage)])
    name = Path(stage.model_file or stage.name).name
    return [f"{name}: {warning}" for warning in _distinct(found)]


def physics_of(stage: Stage) -> list[dict[str, Any]]:
    keys = set(PhysicsSettings.model_fields) - {"engine"}
    return _distinct([stage.task_settings(each).model_dump(include=keys) for each in (False, True)])


def check_own_code(stage: Stage) -> None:
    observes = issubclass(stage.task_class, LeggedEnv) and stage.task_modules
    if not (observes or stage.terms or is_reference(stage.task)):
        return
    every_term = dict.fromkeys((*stage.scoring.term_names, *stage.terms), 1.0)
    stage = stage.model_copy(update={"reward": every_term})
    streams = Streams.spawn(range(ROBOTS), 0, Purpose.TRAINING)
    with blamed_on(f"stage.task={stage.task}"), closing(stage.make(streams, True)) as task:
        try_out(task)


def check_own_agent(config: Config) -> None:
    """One small round of sampling and learning, and an export."""
    # Only a user's agent needs torch this early.
    from trex_rl.agents.agent import Progress
    from trex_rl.agents.build import build_agent
    from trex_rl.agents.threads import torch_threads
    from trex_rl.training.exports import check_export, exported
    from trex_rl.training.rollout_worker import RolloutWorker, policy_for

    tiny = {key: value for key, value in _TINY.items() if hasattr(config.algorithm, key)}
    settings = config.algorithm.model_copy(update=tiny)
    config = config.model_copy(update={"algorithm": settings})
    spec = config.stage.env_spec(settings.privileged_observations)
    with (
        blamed_on(f"algorithm.name={settings.name}"),
        closing(RolloutWorker(config, 1)) as worker,
        torch_threads(1),
    ):
        worker.policy = policy = policy_for(settings, spec)
        agent = build_agent(settings, policy, spec.symmetry)
        rollout, _ = worker.sample(length=settings.rollout_length, timesteps=0)
        steps = rollout.rewards.size
        check_learnt(agent.learn(rollout, Progress(0, steps, config.timesteps)), steps)
        seen = rollout.observations[-1, :, : spec.policy_inputs]
        check_export(exported(policy, config, spec), policy, config, spec, seen)


def _comes_with_gymnasium(settings: GymSettings) -> bool:
    spec = gymnasium.registry.get(settings.env_id)
    return bool(spec and str(spec.entry_point).startswith("gymnasium."))


def _distinct(items: list[Any]) -> list[Any]:
    return [item for index, item in enumerate(items) if item not in items[:index]]
