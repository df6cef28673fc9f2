"""What a policy or a critic can be shown: small batched functions of the environment, by name."""

from trex_rl.envs.observations.sensors import Observation, observation

__all__ = ["Observation", "observation"]
