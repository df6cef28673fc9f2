"""A policy as an ONNX file, and the proof that the file acts as the policy does."""

import json
from collections.abc import Iterator
from contextlib import closing

import numpy as np
import torch

from trex_rl.agents.policy import Policy
from trex_rl.config.schema import Config
from trex_rl.envs.gym_task import GymTask
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.task import EnvSpec
from trex_rl.errors import BadInputError
from trex_rl.evaluation.onnx_policy import OnnxPolicy

ROBOTS, STEPS = 2, 8
TOLERANCE, RELATIVE_TOLERANCE = 1e-4, 5e-3
"""Of actions that span -1 to 1."""


def exported(policy: Policy, config: Config, spec: EnvSpec, **metadata: str) -> bytes:
    from trex_rl.agents.export import export_policy  # ONNX is slow to load.

    settings = config.algorithm
    about = {"algorithm": settings.family or settings.name, "stage": config.stage.name}
    about |= {"joints": json.dumps(spec.joints)} if spec.joints else {}
    return export_policy(policy, spec.action_space, about | metadata, spec.encoder)


@torch.no_grad()
def check_export(
    content: bytes, policy: Policy, config: Config, spec: EnvSpec, seen: np.ndarray | None
) -> None:
    """`seen` holds some of the inputs that the policy has met, if it has met any."""
    in_onnx = OnnxPolicy(content, "The exported policy")
    in_onnx.check_fits(config.stage.name, *spec.sizes)
    low, high = spec.action_space.low, spec.action_space.high
    if issubclass(config.stage.task_class, GymTask):
        # Another copy of the user's environment may be costly, or impossible, to make.
        rows = _typical_inputs(policy) if seen is None else seen
        pairs = iter([(rows, in_onnx(rows))])
    else:
        pairs = _played(in_onnx, config)
    for inputs, actions in pairs:
        padded = np.pad(inputs, ((0, 0), (0, spec.privileged_observations)))
        own = policy(torch.from_numpy(padded).to(policy.normaliser.mean.device)).cpu().numpy()
        error = np.abs(actions - (high + low) / 2 - own * (high - low) / 2)
        allowed = (TOLERANCE + RELATIVE_TOLERANCE * np.abs(own).max()) * (high - low) / 2
        if not (error <= allowed + 4 * np.spacing(np.abs(actions))).all():
            raise BadInputError(
                f"The exported policy acts differently from the trained one, by {error.max():.2g}. "
                "An export holds the task's observations and encoder, the observation statistics "
                "and the actor's layers, so a policy can use nothing else."
            )


def _played(in_onnx: OnnxPolicy, config: Config) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The policy's inputs and the file's actions, over the first steps of an episode."""
    streams = Streams.spawn(range(ROBOTS), config.seed, Purpose.EVALUATION)
    with closing(config.stage.make(streams)) as task:
        task.reset(np.arange(ROBOTS))
        for _ in range(STEPS):
            actions = in_onnx(task.observe())
            yield task.policy_inputs(), actions
            outcome = task.step(actions)
            if (outcome.terminated | outcome.truncated).any():
                break


def _typical_inputs(policy: Policy) -> np.ndarray:
    mean, std = policy.normaliser.mean.cpu().numpy(), policy.normaliser.std.cpu().numpy()
    return mean + std * np.random.default_rng(0).standard_normal((STEPS, len(mean)), np.float32)
