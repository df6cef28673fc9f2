"""The contract between environments and everything that uses them: many robots, as arrays."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from gymnasium.spaces import Box

from trex_rl.envs.streams import Streams
from trex_rl.settings import Settings
from trex_rl.symmetry import Symmetry


class Outcome(NamedTuple):
    """What one step did, a row per environment."""

    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    blown_up: np.ndarray
    terms: dict[str, np.ndarray]
    """Each reward term with its weight applied."""


class Motion(NamedTuple):
    """What the metrics read, a row per robot. None where a task has no such thing."""

    position: np.ndarray
    forward_velocity: np.ndarray
    heading_alignment: np.ndarray
    specific_power: np.ndarray
    """Positive actuator power over the body's weight, m/s."""
    fallen: np.ndarray
    feet_down: np.ndarray | None = None
    """Right, then left."""
    prey_distance: np.ndarray | None = None
    bit: np.ndarray | None = None


class Outline(NamedTuple):
    """What a learner needs to know of a task."""

    observation_space: Box
    action_space: Box
    symmetry: Symmetry | None

    @property
    def sizes(self) -> tuple[int, int]:
        return self.observation_space.shape[0], self.action_space.shape[0]


class Task(ABC):
    """A batch of environments. Nothing resets by itself: the caller resets what has ended."""

    settings_class: ClassVar[type[Settings]]
    term_names: ClassVar[tuple[str, ...]] = ()

    observation_space: Box
    action_space: Box
    dt: float
    max_steps: int | None
    symmetry: Symmetry | None = None

    def __init__(
        self, settings: Settings, weights: Mapping[str, float], streams: Streams, threads: int = 1
    ) -> None:
        self.weights = {name: weight for name, weight in weights.items() if weight}
        self.streams = streams
        self.num_envs = len(streams)
        self.measuring = False
        """Set before stepping to make `motion` available."""

    @abstractmethod
    def reset(self, ids: np.ndarray) -> None:
        """Begin a new episode in each of the environments `ids`."""

    @abstractmethod
    def step(self, actions: np.ndarray, active: np.ndarray | None = None) -> Outcome:
        """Apply actions in the task's own units. Rows outside the mask `active` mean nothing."""

    @abstractmethod
    def observe(self) -> np.ndarray:
        """A new float32 array of the current observations."""

    def motion(self) -> Motion | None:
        return None

    def close(self) -> None:  # noqa: B027  Most tasks hold nothing to release.
        pass
