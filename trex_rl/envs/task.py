"""The contract between environments and everything that uses them: many robots, as arrays."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from gymnasium.spaces import Box

from trex_rl.envs.observation_encoder import ObservationEncoder
from trex_rl.envs.streams import Streams
from trex_rl.envs.symmetry import Mirror, Symmetry
from trex_rl.errors import BadInputError
from trex_rl.settings import Settings

Goal = Literal["max", "min"]


class Outcome(NamedTuple):
    """What one step did, a row per environment."""

    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    blown_up: np.ndarray
    terms: dict[str, np.ndarray]
    """Each reward term with its weight applied."""
    exogenous: np.ndarray | bool = False
    """An outside event, such as a new command, changed the outlook. PPO blames no action for it."""
    privileged_exogenous: np.ndarray | bool = False
    """The same for an event that, so far, only the privileged observations show."""
    success: np.ndarray | None = None
    """The task's own verdict on the episode so far: 1, 0, or NaN if it has given none."""


class Motion(NamedTuple):
    """What the metrics read, a row per robot. None where a task has no such thing."""

    position: np.ndarray
    forward_velocity: np.ndarray
    heading_alignment: np.ndarray
    specific_power: np.ndarray
    """Positive actuator power over the body's weight, m/s."""
    fallen: np.ndarray
    feet_down: np.ndarray | None = None
    """In pairs of right and left, from front to rear."""
    prey_distance: np.ndarray | None = None
    bit: np.ndarray | None = None


class Scoring(NamedTuple):
    """What a task can be paid for and judged by."""

    term_names: tuple[str, ...]
    metric_goals: Mapping[str, Goal]
    """The task's own metrics; see `Task.metrics`."""
    weights: Mapping[str, float] | None = None
    """Reward weights that hold outside training, whatever the stage says."""
    episodes: int | None = None
    """What `trex-rl eval` runs unless told otherwise."""


class EnvSpec(NamedTuple):
    """What a learner needs to know of a task."""

    observation_space: Box
    action_space: Box
    symmetry: Symmetry | None
    """Of the policy's inputs followed by the privileged observations, if those are asked for."""
    encoder: ObservationEncoder | None
    policy_inputs: int
    privileged_observations: int
    known_units: bool = True
    """Whether observations are in units like metres and radians, where 0.001 is next to nothing."""
    joints: tuple[str, ...] = ()
    """What each action drives, where the body is the user's."""
    own_period: float = 0
    """The seconds of a step that weights and discounts are stated for."""

    @property
    def sizes(self) -> tuple[int, int]:
        return self.observation_space.shape[0], self.action_space.shape[0]


class Task(ABC):
    """A batch of environments. Nothing resets by itself: the caller resets what has ended."""

    settings_class: ClassVar[type[Settings]]
    term_names: ClassVar[tuple[str, ...]] = ()
    default_weights: ClassVar[Mapping[str, float]] = {}
    """Reward weights for the terms that the stage does not weigh."""
    metric_goals: ClassVar[Mapping[str, Goal]] = {}
    policy_keys: ClassVar[frozenset[str]] = frozenset()
    """Settings that the exported policy carries, so that they change no test."""
    training_defaults: ClassVar[Mapping[str, Any]] = {}
    """Settings for training with the user's own body, unless the stage states them."""
    known_units: ClassVar[bool] = True
    """See `EnvSpec`."""

    observation_space: Box
    action_space: Box
    dt: float
    step_size = 1.0
    """`dt` over the task's own. Weights, discounts and lengths are stated for the task's own."""
    max_steps: int | None
    joint_names: tuple[str, ...] = ()
    symmetry: Symmetry | None = None
    """Of `policy_inputs` and actions. A task that has one also gives `privileged_mirror`."""
    privileged_mirror: Mirror
    encoder: ObservationEncoder | None = None

    def __init__(
        self, settings: Settings, weights: Mapping[str, float], streams: Streams, threads: int = 1
    ) -> None:
        self.settings = settings
        self.weights = {name: weight for name, weight in weights.items() if weight}
        self.streams = streams
        self.num_envs = len(streams)
        self.training = False
        """Set for the tasks that rollouts come from."""
        self.progress = 1.0
        """How far the training's schedules have run."""

    @abstractmethod
    def reset(self, ids: np.ndarray) -> None:
        """Begin a new episode in each of the environments `ids`."""

    @abstractmethod
    def step(self, actions: np.ndarray, active: np.ndarray | None = None) -> Outcome:
        """Apply actions in the task's own units. Rows outside the mask `active` mean nothing."""

    @abstractmethod
    def observe(self) -> np.ndarray:
        """A new float32 array of the current observations."""

    def policy_inputs(self) -> np.ndarray:
        """The observations, after `encoder` if the task has one."""
        return self.observe()

    def privileged_observations(self) -> np.ndarray:
        """What a critic may know beyond the policy's inputs."""
        return np.zeros((self.num_envs, 0), np.float32)

    def env_spec(self, privileged: bool = False) -> EnvSpec:
        symmetry = self.symmetry
        if symmetry and privileged:
            symmetry = symmetry._replace(
                observations=Mirror.join(symmetry.observations, self.privileged_mirror)
            )
        return EnvSpec(
            self.observation_space,
            self.action_space,
            symmetry,
            self.encoder,
            policy_inputs=self.policy_inputs().shape[1],
            privileged_observations=privileged * self.privileged_observations().shape[1],
            known_units=self.known_units,
            joints=self.joint_names,
            own_period=self.dt / self.step_size,
        )

    @classmethod
    def scoring(cls, keys: Mapping[str, Any]) -> Scoring:
        """Under the stage's `keys`, which may not have been checked yet."""
        return Scoring(cls.term_names, cls.metric_goals)

    @classmethod
    def usual_timesteps(cls, settings: Any) -> int:
        """The budget of a stage that states none."""
        raise BadInputError("stage.timesteps needs a value.")

    @classmethod
    def metric_scales(cls, settings: Any) -> Mapping[str, float]:
        """Factors on the gate's bounds, for a body of another size than they were stated for."""
        return {}

    def curriculum(self) -> np.ndarray:
        """How far each environment has come, such as its terrain's level. Checkpoints keep it."""
        return np.zeros((self.num_envs, 0), int)

    def restore_curriculum(self, rows: np.ndarray) -> None:  # noqa: B027  Most tasks have none.
        """Call before the first `reset`."""

    def motion(self) -> Motion | None:
        return None

    def measures(self) -> dict[str, np.ndarray]:
        """Values of the last step that evaluation sums over an episode, for `metrics`."""
        return {}

    def metrics(self, sums: dict[str, float], episode: dict[str, float]) -> dict[str, float]:
        """Its own of one episode, from the sums of its terms and measures, and the common ones."""
        return {}

    def close(self) -> None:  # noqa: B027  Most tasks hold nothing to release.
        pass
