"""The policy as an RLlib module."""

from typing import Any

from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.torch import TorchRLModule


class PolicyModule(TorchRLModule):
    model_config: Any

    def setup(self) -> None:
        self.policy = self.model_config["job"].make_policy()

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return {Columns.ACTIONS: self.policy(batch[Columns.OBS])}
