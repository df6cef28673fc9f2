"""A trial's own checkpoints. One that was saved or copied into its folder is passed over."""

from trex_rl.experiment.storage.records import State, read_metrics
from trex_rl.files import migrate
from trex_rl.files.store import Store
from trex_rl.training.checkpoints import (
    KEPT,
    Checkpoint,
    checkpoint_names,
    read_checkpoint,
    write_checkpoint,
)


def write_own_checkpoint(folder: Store, state: State, checkpoint: Checkpoint) -> None:
    """The state lists it first, so that a kill in between disowns nothing."""
    marks = dict.fromkeys([*(state.checkpoints or ()), mark(checkpoint)])
    state.checkpoints = list(marks)[-KEPT - 1 :]
    state.write(folder, durable=True)
    write_checkpoint(folder, checkpoint)


def own_checkpoint(folder: Store, state: State) -> Checkpoint | None:
    """The latest that is whole, with its curve."""
    for name in checkpoint_names(folder):
        checkpoint = read_checkpoint(_OneFile(folder, name))
        if checkpoint is None or not _is_own(checkpoint, folder, state):
            continue
        if checkpoint.rows is None:
            rows = migrate.checkpoint_curve(checkpoint.timesteps, read_metrics(folder))
            return checkpoint._replace(rows=rows)
        return checkpoint
    return None


def last_checkpoint(folder: Store, state: State) -> Checkpoint | None:
    """The one that ended the training."""
    checkpoint = own_checkpoint(folder, state)
    return checkpoint if checkpoint and checkpoint.complete else None


def mark(checkpoint: Checkpoint) -> str:
    """No two trainings take the same time to the nanosecond."""
    return f"{checkpoint.timesteps} steps in {checkpoint.seconds!r} s"


def _is_own(checkpoint: Checkpoint, folder: Store, state: State) -> bool:
    if state.checkpoints is not None:
        return mark(checkpoint) in state.checkpoints
    curve = read_metrics(folder)
    return migrate.is_own_checkpoint(checkpoint._asdict(), curve, state.spent)


class _OneFile(Store):
    def __init__(self, folder: Store, name: str) -> None:
        vars(self).update(vars(folder))
        self._name = name

    def names(self, folder: str = "") -> list[str]:
        return [self._name]
