"""Finds the policy that a user names: a trial's folder, an ONNX file or `pretrained`."""

from pathlib import Path

from trex_rl.errors import BadInputError, unknown
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.files.paths import PRETRAINED
from trex_rl.files.store import Store
from trex_rl.training.configs import CONFIG, MODEL, stored_config

POLICY = "policy.onnx"
STAGED = ".saving"
"""Holds a whole save while its files are copied into the folder above."""


def is_shipped(source: str) -> bool:
    return source.partition(":")[0] == "pretrained"


def trial_folder(source: str) -> Store | None:
    """None if `source` names a file or `pretrained`."""
    if is_shipped(source) or source.lower().endswith(".onnx"):
        return None
    folder = Store(source)
    if (folder / STAGED).exists(CONFIG):
        return folder / STAGED
    if trials := folder.names("trials"):
        example = folder / "trials" / trials[0]
        raise BadInputError(
            f"{source} is a whole sweep. Name one of its trials, such as {example}."
        )
    if not folder.exists(CONFIG):
        raise BadInputError(f"{source} is not a trial's folder, an .onnx file or 'pretrained'.")
    return folder


def read_policy(source: str, stage: str) -> bytes:
    """`stage` picks among the pretrained policies, unless the source is `pretrained:STAGE`."""
    if is_shipped(source):
        stage = source.partition(":")[2] or stage
        shipped = {file.stem: file for file in PRETRAINED.glob("*.onnx")}
        if stage not in shipped:
            raise BadInputError(unknown("pretrained policy", stage, shipped))
        return shipped[stage].read_bytes()
    folder = trial_folder(source)
    try:
        return folder.read(POLICY) if folder else _read_file(source)
    except OSError:
        missing = f"{source} has no {POLICY} yet" if folder else f"{source} does not exist"
        raise BadInputError(f"{missing}.") from None


def trained_joints(source: str, stage: str) -> tuple[str, ...]:
    """What each of a policy's actions drives, or nothing if that is not known."""
    joints, folder = OnnxPolicy(read_policy(source, stage), source).joints, trial_folder(source)
    if joints or not (folder and folder.exists(MODEL)):
        return joints
    return stored_config(folder, None).stage.env_spec().joints  # Format 1's policies do not say.


def _read_file(source: str) -> bytes:
    if "://" not in source:
        return Path(source).expanduser().read_bytes()
    store = Store(source)
    return store.read("")
