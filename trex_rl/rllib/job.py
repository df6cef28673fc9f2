"""One training run, as it is sent to the learner and the rollout workers."""

from dataclasses import dataclass
from functools import cached_property

from trex_rl.agents.build import build_policy
from trex_rl.agents.policy import Policy
from trex_rl.agents.settings import AgentSettings
from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Streams
from trex_rl.envs.task import Outline, Task
from trex_rl.envs.walk.model_file import unpacked_model


@dataclass(frozen=True)
class Job:
    """Everything that decides what is learnt."""

    agent: AgentSettings
    stage: Stage
    seed: int
    timesteps: int
    time_limit: float | None = None
    model_archive: bytes | None = None
    """The user's body, for nodes that do not have its files."""

    @cached_property
    def outline(self) -> Outline:
        with unpacked_model(self.model_archive) as path:
            return self.stage.with_model(path).outline(self.agent.true_state)

    def make_policy(self) -> Policy:
        outline = self.outline
        return build_policy(self.agent, outline.policy_inputs, outline.sizes[1], outline.true_state)

    def make_task(self, streams: Streams, threads: int) -> Task:
        with unpacked_model(self.model_archive) as path:
            return self.stage.with_model(path).make(streams, training=True, threads=threads)
