"""The policy as an RLlib module."""

from typing import Any

from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.torch import TorchRLModule

from trex_rl.agents.build import build_policy


class PolicyModule(TorchRLModule):
    observation_space: Any
    action_space: Any
    model_config: Any

    def setup(self) -> None:
        (observations,), (actions,) = self.observation_space.shape, self.action_space.shape
        self.policy = build_policy(self.model_config["agent"], observations, actions)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return {Columns.ACTIONS: self.policy(batch[Columns.OBS])}
