import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trex_rl.files.store import Store
from trex_rl.training.checkpoints import (
    Checkpoint,
    checkpoint_names,
    read_checkpoint,
    write_checkpoint,
)


def save(folder, timesteps):
    write_checkpoint(
        folder,
        Checkpoint({"weights": np.full((4, 4), timesteps, np.float32)}, timesteps, 1.5, False),
    )


@given(place=st.floats(0, 0.999), cut=st.booleans())
def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path_factory, place, cut):
    folder = Store(tmp_path_factory.mktemp("trial"))
    for timesteps in (100, 900, 1000):
        save(folder, timesteps)
    latest, _ = checkpoint_names(folder)
    assert read_checkpoint(folder).timesteps == 1000
    content = bytearray(folder.read(latest))
    at = int(place * len(content))
    content[at] ^= 0x10
    folder.write(latest, bytes(content[:at] if cut else content))
    found = read_checkpoint(folder)
    assert (found.timesteps, found.seconds) == (900, 1.5)
    assert (found.tensors["weights"] == 900).all()

    save(folder, 950)
    assert [int(name[11:23]) for name in checkpoint_names(folder)] == [950, 900]
