"""An RLlib learner whose update is an agent's whole round of learning."""

from typing import Any

from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner

from trex_rl.agents.agent import Progress
from trex_rl.agents.build import build_agent
from trex_rl.agents.rollout import Rollout


class ArrayLearner(TorchLearner):
    config: Any
    module: Any

    def configure_optimizers(self) -> None:
        job = self.config.job
        self.agent = build_agent(
            job.agent, self.module[DEFAULT_MODULE_ID].policy, job.outline.symmetry
        )

    def compute_loss_for_module(self, **_: Any) -> Any:
        raise NotImplementedError("The agent computes its losses inside `update`.")

    def update(self, rollout: Rollout, progress: Progress) -> dict[str, float]:  # type: ignore[override]
        return self.agent.learn(rollout, progress)
