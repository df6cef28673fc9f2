"""A finished trial is trained again in a folder inside its own, and stays until that is done."""

from trex_rl.experiment.storage.checkpoints import last_checkpoint
from trex_rl.experiment.storage.records import REPLACEMENT, State
from trex_rl.experiment.storage.results import EPISODES, EVALUATION, VIDEO, VIDEOS
from trex_rl.files.store import Store
from trex_rl.training.checkpoints import checkpoint_names, write_checkpoint


def promote(folder: Store) -> None:
    """Moves a finished replacement into the trial's folder. It can be cut short and repeated.

    Between the first write of the state and the last, readers are sent to the replacement.
    """
    new = folder / REPLACEMENT
    old_state, state = State.read(folder), State.read(new)
    old_state.replaced = True
    old_state.write(folder, durable=True)
    for name in (*old_state.digests, *checkpoint_names(folder), VIDEO, VIDEOS):
        folder.remove(name)
    videos = [f"{VIDEOS}/{name}" for name in new.names(VIDEOS)]
    for name in filter(new.exists, (*state.digests, EVALUATION, EPISODES, *videos)):
        folder.write(name, new.read(name), durable=True)
    if checkpoint := last_checkpoint(new, state):
        write_checkpoint(folder, checkpoint)
    state.write(folder, durable=True)
    folder.remove(REPLACEMENT)
