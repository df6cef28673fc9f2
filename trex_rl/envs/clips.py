"""Reads a motion clip, and checks it against the robot that should follow it."""

import csv
import io
import zipfile
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from trex_rl.envs.geometry import length
from trex_rl.envs.robots.measuring import joint_name, root_joint
from trex_rl.errors import BadInputError

USUAL_FPS = 60
MAX_SECONDS, MAX_BYTES = 600, 100_000_000
UNIT_TOLERANCE = 0.01
RANGE_TOLERANCE = 0.25
"""Radians past a joint's range. A simulated limit is soft, so a recording goes a little past."""
_PACKED = "trex-rl-clip"
_KINDS = mujoco.mjtJoint


class Clip(NamedTuple):
    name: str
    qpos: np.ndarray
    """A row per frame, with quaternions as w, x, y, z."""
    rows: np.ndarray
    """The number by which the user finds each in the file."""
    fps: float | None = None
    """Where the file states it."""
    header: tuple[str, ...] = ()

    def error(self, frame: int, cause: str) -> BadInputError:
        return BadInputError(f"{self.name}, row {self.rows[frame]}: {cause}")


def read_clip(path: str) -> Clip:
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"the limit is {MAX_BYTES // 10**6} MB")
        clip = _read_array(file) if file.suffix.lower() in (".npy", ".npz") else _read_table(file)
    except BadInputError:
        raise
    except (OSError, ValueError, TypeError, EOFError, csv.Error, zipfile.BadZipFile) as error:
        raise BadInputError(f"Cannot read the clip {file}: {error}") from None
    if clip.qpos.ndim != 2 or len(clip.qpos) < 2:
        raise BadInputError(f"{file} needs two or more rows, each with a frame's numbers.")
    for frame, column in np.argwhere(~np.isfinite(clip.qpos))[:1]:
        raise clip.error(frame, f"it holds {clip.qpos[frame, column]}, where a number belongs.")
    return clip


def packed_clip(path: str) -> dict[str, bytes]:
    """Files for the robot's archive. They hold the numbers alone, however those were saved."""
    clip, files = read_clip(path), {}
    for name, values in {"qpos": clip.qpos, "fps": clip.fps}.items():
        if values is not None:
            np.save(content := io.BytesIO(), np.ascontiguousarray(values, float))
            files[f"{_PACKED}/{name}.npy"] = content.getvalue()
    return files


def unpacked_clip(archive: str) -> str:
    """Writes the clip that the robot's archive holds beside it, and returns its path."""
    file = Path(archive).with_name("stored-clip.npz")
    with np.load(archive) as packed:
        own = [Path(name) for name in packed.files if name.startswith(_PACKED)]
        np.savez(file, **{name.name: packed[name.as_posix()] for name in own})
    return str(file)


def fps_of(clip: Clip, stated: float | None) -> float:
    if stated and clip.fps and not np.isclose(stated, clip.fps):
        raise BadInputError(f"{clip.name} says that it has {clip.fps:g} fps. Drop stage.clip_fps.")
    fps = stated or clip.fps or USUAL_FPS
    if (seconds := (len(clip.qpos) - 1) / fps) > MAX_SECONDS:
        raise BadInputError(
            f"{clip.name} lasts {seconds:,.0f} s at {fps:g} fps. The limit is {MAX_SECONDS} s."
        )
    return fps


def check_fits(clip: Clip, model: mujoco.MjModel) -> None:
    if clip.qpos.shape[1] != model.nq:
        raise clip.error(
            0,
            f"it has {clip.qpos.shape[1]} columns, and this robot needs {model.nq}: 3 for the "
            f"root's place, 4 for its quaternion and {model.nq - 7} for the joints.",
        )
    names = [joint_name(model, joint) for joint in range(model.njnt)]
    named = [name for name in clip.header if name in names]
    if named != sorted(named, key=names.index):
        raise BadInputError(
            f"By its header, {clip.name} has the joints in another order than the robot's file."
        )
    for joint, columns in quaternions_of(model).items():
        lengths = length(clip.qpos[:, columns])
        for frame in np.flatnonzero(np.abs(lengths - 1) > UNIT_TOLERANCE)[:1]:
            owner = "the root" if joint == root_joint(model) else names[joint]
            raise clip.error(
                frame, f"the quaternion of {owner} has a length of {lengths[frame]:.3g}, not 1."
            )
    simple = np.flatnonzero(np.isin(model.jnt_type, (_KINDS.mjJNT_HINGE, _KINDS.mjJNT_SLIDE)))
    ranges = np.where(model.jnt_limited[:, None], model.jnt_range, (-2 * np.pi, 2 * np.pi))[simple]
    angles = clip.qpos[:, model.jnt_qposadr[simple]]
    beyond = np.abs(angles - angles.clip(*ranges.T)) > RANGE_TOLERANCE
    for frame, place in np.argwhere(beyond)[:1]:
        in_degrees = np.abs(angles).max() > 2 * np.pi
        raise clip.error(
            frame,
            f"{names[simple[place]]} is at {angles[frame, place]:.3g}, past its range of "
            f"{ranges[place, 0]:.3g} to {ranges[place, 1]:.3g} radians."
            + " The clip seems to be in degrees."
            * int(in_degrees),
        )


def quaternions_of(model: mujoco.MjModel) -> dict[int, slice]:
    """The columns of `qpos`, for each joint that has one."""
    starts = model.jnt_qposadr + 3 * (model.jnt_type == _KINDS.mjJNT_FREE)
    turning = np.isin(model.jnt_type, (_KINDS.mjJNT_FREE, _KINDS.mjJNT_BALL))
    return {int(j): slice(starts[j], starts[j] + 4) for j in np.flatnonzero(turning)}


def _read_array(file: Path) -> Clip:
    stored = io.BytesIO(file.read_bytes())
    content, fps = np.load(stored), None
    if isinstance(content, np.lib.npyio.NpzFile):
        if "qpos" not in content and len(content) != 1:
            raise ValueError(f"it has no array called qpos, only {', '.join(content.files)}")
        if sum(each.file_size for each in zipfile.ZipFile(stored).infolist()) > MAX_BYTES:
            raise ValueError(f"the limit is {MAX_BYTES // 10**6} MB, unpacked")
        fps = float(content["fps"].item()) if "fps" in content else None
        content = content["qpos" if "qpos" in content else content.files[0]]
    if fps is not None and not 0 < fps < np.inf:
        raise ValueError(f"its fps is {fps:g}")
    qpos = np.atleast_1d(content).astype(float)
    return Clip(file.name, qpos, np.arange(len(qpos)) + 1, fps)


def _read_table(file: Path) -> Clip:
    """As the G1's data sets have it: the root's place, its quaternion as x, y, z, w, and angles."""
    lines = csv.reader(line.rstrip(", \t") for line in file.read_text("utf-8-sig").splitlines())
    rows = {number: row for number, row in enumerate(lines, 1) if row}
    numbers, header = list(rows), list[str]()
    for number in numbers[:2]:
        if any(";" in cell or "\t" in cell.strip() for cell in rows[number]):
            raise BadInputError(
                f"{file.name}, row {number}: it has semicolons or tabs between its columns. "
                "Save it with commas between them, and with points in its numbers."
            )
    if rows and _is_header(rows[numbers[0]]):
        header = [cell.strip() for cell in rows.pop(numbers.pop(0))]
    qpos = np.zeros((len(rows), len(rows[numbers[0]]) if rows else 0))
    for values, (number, row) in zip(qpos, rows.items(), strict=True):
        where = f"{file.name}, row {number}"
        if len(row) != len(values):
            raise BadInputError(f"{where}: it has {len(row)} columns, and others {len(values)}.")
        for column, cell in enumerate(row):
            try:
                values[column] = float(cell)
            except ValueError:
                cause = f"column {column + 1} holds {cell[:40]!r}, which is not a number"
                raise BadInputError(f"{where}: {cause}.") from None
    qpos[:, 3:7] = np.roll(qpos[:, 3:7], 1, axis=1)
    return Clip(file.name, qpos, np.array(numbers), header=tuple(header))


def _is_header(row: list[str]) -> bool:
    """Of names, or of the columns' numbers, as pandas writes by default."""
    counts = row == [str(column) for column in range(len(row))]
    return counts or not any(cell.strip().lstrip("+-.")[:1].isdigit() for cell in row)
