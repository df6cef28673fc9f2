"""What is asked for: a trial, and one worker's turn at it. What became of it is a `Result`."""

from dataclasses import dataclass, field

from trex_rl.config.schema import Config
from trex_rl.experiment.storage.records import Record, rung_name


@dataclass(frozen=True)
class Trial:
    record: Record
    config: Config
    parent: "Trial | None"
    continues: "Trial | None" = None

    @property
    def model(self) -> str | None:
        return self.record.model

    @property
    def start(self) -> str | None:
        return self.record.start

    @property
    def source(self) -> "Trial | None":
        """The trial whose last checkpoint it starts from."""
        return self.continues or self.parent

    def budgets(self) -> list["Trial"]:
        """Itself, after the trials that it continues."""
        return [*(self.continues.budgets() if self.continues else ()), self]


@dataclass(frozen=True, repr=False)
class Attempt:
    trial: Trial
    output: str
    path: str
    """Of its folder in the output: the trial's own, or that of its replacement."""
    token: str
    """Also in the folder's owner file, for as long as this attempt may write there."""
    until: float
    """The fraction of the budget to train to. Under 1, it is a rung of a search."""
    permit: str = ""
    """A file in the output. When the driver removes it, the attempt saves and stops."""
    versions: dict[str, str] = field(default_factory=dict)
    """Those that only the driver knows."""

    @property
    def id(self) -> str:
        return self.trial.record.id

    @property
    def rung(self) -> str:
        return rung_name(self.until)

    def __deepcopy__(self, memo: dict[int, object]) -> "Attempt":
        """Tune copies a trial's config four times, which is slow for this and needless."""
        return self

    def __repr__(self) -> str:
        return self.id
