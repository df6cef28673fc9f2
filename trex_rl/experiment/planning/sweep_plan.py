"""All that a run needs, whether a command planned it or an output had it stored."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from trex_rl.config.schema import Config, Resources
from trex_rl.experiment.planning.inputs import Inputs
from trex_rl.experiment.planning.trial import Trial
from trex_rl.files.digests import digest
from trex_rl.files.store import Store

if TYPE_CHECKING:  # Only a search loads Optuna.
    from trex_rl.experiment.planning.space import Space


@dataclass
class Plan:
    store: Store
    name: str
    grid: list[Trial]
    """Parents first."""
    space: "Space | None"
    inputs: Inputs
    force: bool = False
    resumed: bool = False
    """It was read from the output."""

    @property
    def trials(self) -> list[Trial]:
        """Of a search, those that stand for what it may draw."""
        return [*self.grid, *(self.space.examples if self.space else ())]

    @property
    def config(self) -> Config:
        """For the keys that have one value in a whole sweep."""
        return self.trials[0].config

    @property
    def resources(self) -> set[Resources]:
        drawn = self.space.planner.known_trials() if self.space else ()
        return {trial.config.resources for trial in (*self.grid, *drawn)}

    @property
    def key(self) -> str:
        """Equal for commands that ask for the same trials."""
        return digest([self.space and self.space.name, [trial.record.id for trial in self.grid]])
