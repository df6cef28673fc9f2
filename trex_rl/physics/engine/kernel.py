"""A model's compiled engine, which is kept on disk so that it is traced and compiled only once."""

import hashlib
import io
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from trex_rl.physics.engine import native
from trex_rl.physics.engine.coverage import refuse_uncovered
from trex_rl.physics.engine.step import trace_steps

MOST_FILES = 200
_SEAL_SIZE = hashlib.sha256().digest_size


class Kernel(NamedTuple):
    code: np.ndarray
    constants: np.ndarray
    read_rows: np.ndarray
    written_rows: np.ndarray
    sizes: np.ndarray
    """The rows of a batch's memory, and the vectors of its scratch."""


def kernel_for(
    model: mujoco.MjModel, processor: native.Processor, friction_everywhere: bool = False
) -> Kernel:
    """Friction loss is compiled for the joints that have some, or else for all."""
    key = _key(model, processor, friction_everywhere)
    if kernel := _read(key):
        return kernel
    refuse_uncovered(model)
    memory = trace_steps(model, processor.lanes, friction_everywhere)
    kernel = Kernel(
        np.frombuffer(native.machine_code(memory.program, processor), np.uint8),
        np.array(memory.program.constants, np.float32),
        np.array(sorted(memory.read_rows)),
        np.array(sorted(memory.written_rows)),
        np.array([memory.size, memory.program.scratch_size]),
    )
    with suppress(OSError, RuntimeError):  # Without a cache, the next start is only slower.
        _write(key, kernel)
    return kernel


def cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "trex-rl" / "physics"


def _key(model: mujoco.MjModel, processor: native.Processor, friction_everywhere: bool) -> str:
    saved = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, saved)
    key = hashlib.sha256(saved.data)
    key.update(repr((_source(), mujoco.__version__, processor, friction_everywhere)).encode())
    return key.hexdigest()


@cache
def _source() -> str:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _seal(key: str, content: bytes) -> bytes:
    """It covers the key, so a sound file of another model or CPU fails it too."""
    return hashlib.sha256(key.encode() + content).digest()


def _read(key: str) -> Kernel | None:
    try:
        with open(cache_folder() / key, "rb") as file:
            if os.fstat(file.fileno()).st_uid != os.getuid():  # It is code, and anyone can seal.
                return None
            seal, content = file.read(_SEAL_SIZE), file.read()
    except (OSError, RuntimeError):  # The latter without a home.
        return None
    if seal != _seal(key, content):
        return None
    with suppress(OSError):
        os.utime(cache_folder() / key)
    stream = io.BytesIO(content)
    return Kernel(*(np.load(stream) for _ in Kernel._fields))


def _write(key: str, kernel: Kernel) -> None:
    stream, folder = io.BytesIO(), cache_folder()
    for array in kernel:
        np.save(stream, array)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=folder)
    try:
        with open(handle, "wb") as file:
            file.write(_seal(key, stream.getvalue()) + stream.getvalue())
        os.replace(draft, folder / key)
    finally:
        Path(draft).unlink(missing_ok=True)
    for unused in sorted(folder.iterdir(), key=os.path.getmtime)[:-MOST_FILES]:
        unused.unlink()
