"""Puts what `Trainer.save` gives into a folder: whole or not at all, and over no file of another's.

The files are first written to a hidden folder, the config last. From then on, and until they have
all been copied into place, readers take that folder. An interrupted save therefore leaves either
the earlier one or itself.
"""

import re
from collections.abc import Mapping
from contextlib import suppress

from trex_rl.errors import BadInputError
from trex_rl.files.store import Store
from trex_rl.training.checkpoints import checkpoint_names
from trex_rl.training.configs import CONFIG, MODEL, SPACES, is_function_stage, read_trial_config
from trex_rl.training.policies import POLICY, STAGED

_DEPLOY, _ABOUT_DEPLOY = "deploy", "deploy/policy.json"
_DEPLOYED = (POLICY, "policy.json", "examples.json", "robot.mjz", "drive.py")


def write_save(folder: Store, files: Mapping[str, bytes]) -> None:
    _check_is_no_sweeps(folder)
    _finish_interrupted(folder)
    _check_is_free(folder, files, _earlier_save(folder) if checkpoint_names(folder) else [])
    try:
        for name in sorted(files, key=lambda name: name == CONFIG):
            (folder / STAGED).write(name, files[name], durable=True)
        _move_in(folder, files)
    except KeyboardInterrupt:
        _finish_interrupted(folder)
        raise


def _finish_interrupted(folder: Store) -> None:
    staged = folder / STAGED
    if staged.exists(CONFIG):
        names = [name for name in staged.names() if name != _DEPLOY]
        names += [f"{_DEPLOY}/{name}" for name in staged.names(_DEPLOY)]
        files = {name: staged.read(name) for name in names}
        _check_is_free(folder, files, _earlier_save(folder))
        _move_in(folder, files)
    folder.remove(STAGED)


def _move_in(folder: Store, files: Mapping[str, bytes]) -> None:
    """The two files that tell whose the others are go last, and come first."""
    telling = (CONFIG, _ABOUT_DEPLOY)
    for name in sorted(_earlier_save(folder), key=lambda name: name in telling):
        folder.remove(name)
    for name in sorted(files, key=lambda name: (name != CONFIG, name not in telling)):
        folder.write(name, files[name], durable=True)
    (folder / STAGED).remove(CONFIG)
    folder.remove(STAGED)


def _earlier_save(folder: Store) -> list[str]:
    """The names of its files, ending with the config. None if that is not one of ours."""
    try:
        stage = read_trial_config(folder)["stage"]
        names = [POLICY, *checkpoint_names(folder)]
        names += [MODEL] if stage.get("model") else []
        names += [SPACES] if is_function_stage(stage) else []
    except (OSError, BadInputError, KeyError, AttributeError):
        return []
    with suppress(OSError, ValueError, TypeError):
        if {"control_period", "start_pose"} <= set(folder.read_json(_ABOUT_DEPLOY)):
            names += [f"{_DEPLOY}/{name}" for name in _DEPLOYED]
    return [*names, CONFIG]


def _check_is_free(folder: Store, files: Mapping[str, bytes], earlier: list[str]) -> None:
    """A checkpoint of another's counts too, since it would be read as this save's."""
    taken = [name for name in [*files, *checkpoint_names(folder)] if folder.exists(name)]
    if folder.local and _ABOUT_DEPLOY in files and (folder.local / _DEPLOY).is_file():
        taken.append(_DEPLOY)
    if foreign := [name for name in taken if name not in earlier]:
        raise BadInputError(
            f"{folder / foreign[0]} is not part of an earlier save, so it is not replaced. "
            "Save into another folder."
        )


def _check_is_no_sweeps(folder: Store) -> None:
    if folder.local and any(path.is_file() for path in (folder.local, *folder.local.parents)):
        raise BadInputError(f"Cannot save into {folder}, because a file has that name.")
    above = re.sub(r"/trials/[^/?]+(?=\?|/?$)", "", folder.location)
    is_trial = folder.exists("state.json") and folder.exists("metrics.jsonl")
    if is_trial or Store(above).exists("sweep.json"):
        raise BadInputError(f"{folder} belongs to a sweep. Save into another folder.")
