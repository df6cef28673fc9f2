"""Finds the files of a sweep that can go without losing a result or any work still to be done."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pyarrow import fs

from trex_rl.experiment.storage.checkpoints import last_checkpoint
from trex_rl.experiment.storage.results import Result, load_results
from trex_rl.files.store import PARTIAL, Store
from trex_rl.training.checkpoints import checkpoint_names

Kind = Literal["leftovers", "earlier checkpoints", "last checkpoints", "offline W&B runs"]


class Spare(NamedTuple):
    kind: Kind
    folder: Store
    name: str
    size: int


def spare_files(store: Store) -> list[Spare]:
    """Only what is named here is ever offered, so a file of the user's own stays."""
    results = load_results(store, verify=True)
    needed = _needed(results)
    found = [(kind, store, name) for kind, name in _leftovers(store)]
    for result in results:
        spare = [*_leftovers(result.folder), *_checkpoints(result, result.record.id in needed)]
        found += [(kind, result.folder, name) for kind, name in spare]
    runs = (name for name in store.names("wandb") if name.startswith("offline-run-"))
    found += [("offline W&B runs", store / "wandb", name) for name in runs]
    return [Spare(kind, folder, name, size_of(folder / name)) for kind, folder, name in found]


def size_of(place: Store) -> int:
    """The bytes of a file, or of all in a folder. A link counts for nothing."""
    if place.local:
        files = [place.local, *place.local.rglob("*")]
        return sum(
            each.stat().st_size for each in files if each.is_file() and not each.is_symlink()
        )
    below = place.files.get_file_info(fs.FileSelector(place.root, True, recursive=True))
    return sum(info.size or 0 for info in below or [place.files.get_file_info(place.root)])


def _needed(results: Sequence[Result]) -> set[str | None]:
    """The trials that another has yet to start from, or may have to again."""
    open_ = (
        each.record
        for each in results
        if each.status not in ("done", "pruned") or each.damage or each.is_outdated
    )
    return {key for each in open_ for key in (each.parent, each.continues, each.trained_as)}


def _leftovers(folder: Store) -> Iterator[tuple[Kind, str]]:
    for name in folder.names():
        if name.startswith(".") and name.endswith(PARTIAL):
            yield "leftovers", name


def _checkpoints(result: Result, needed: bool) -> Iterator[tuple[Kind, str]]:
    """None of a trial that may resume, or whose files must be rebuilt from one."""
    names = checkpoint_names(result.folder)
    if result.status != "done" or result.damage or not names:
        return
    last = last_checkpoint(result.folder, result.state)
    if last is None:  # The last is damaged, so an earlier one saves work.
        return
    own = next(name for name in names if f"{last.timesteps:012d}" in name)
    for name in names:
        if name < own:
            yield "earlier checkpoints", name
        elif name == own and not needed:
            yield "last checkpoints", name
