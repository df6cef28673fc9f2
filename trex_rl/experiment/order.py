"""What the driver sends to a worker."""

from dataclasses import dataclass

from trex_rl.experiment.config import Config

OWNER = ".owner"


@dataclass(frozen=True, repr=False)
class Order:
    id: str
    token: str
    """Also in the folder's owner file, for as long as this attempt may write there."""
    config: Config
    command: str
    output: str
    path: str
    parent_path: str | None
    model: str | None
    start: str | None
    until: float
    """The share of the budget to train to. Under 1, it is a rung of a search."""

    @property
    def rung(self) -> str:
        return rung_name(self.until)

    def __repr__(self) -> str:
        return self.id


def rung_name(share: float) -> str:
    return f"{share:.4f}"
