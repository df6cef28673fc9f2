"""Reads a user's MJCF and checks it for the mistakes that waste a training run."""

import hashlib
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import mujoco
import numpy as np

from trex_rl.envs.geometry import GRAVITY
from trex_rl.envs.robots.actuators import actuators
from trex_rl.envs.robots.floor_pairs import dissolve_floor_pairs
from trex_rl.envs.robots.limits import check_spec, check_text
from trex_rl.envs.robots.measuring import (
    body_extent,
    body_size,
    fixed_geoms,
    landed,
    overlaps,
    own_geoms,
    root_joint,
    starting_pose,
)
from trex_rl.envs.robots.named import named_model
from trex_rl.envs.robots.notes import Notes
from trex_rl.envs.robots.proportions import check_mesh_scales, inertia_warnings
from trex_rl.envs.robots.urdf import is_urdf, read_urdf
from trex_rl.errors import BadInputError

DEFAULT_MODEL = Path(__file__).with_name("walker.xml")
MODEL_ENDINGS = (".xml", ".urdf", ".mjz")
UNPACKED = "stored-model.mjz"
"""It is gone by the time that a video is drawn, so its meshes are read into memory."""
ARCHIVE_FORMAT = b"trex-rl 2"
"""The comment of a packed model. Format 1 has none."""
TOLERATED_DEPTH = 0.01
"""Overlap up to this share of the body's size is a soft contact, not a mistake."""
TOLERATED_SINKING = 0.1
"""The same for the floor, which training lifts the body out of anyway."""
PLAUSIBLE_STRENGTH = (0.02, 5.0)
"""The strongest motor over the body's weight times half its size. Real robots have 0.5 to 2."""
BENT = 0.2
"""Radians between a joint and its servo's target that make a body lurch."""
_GROUND = (mujoco.mjtGeom.mjGEOM_PLANE, mujoco.mjtGeom.mjGEOM_HFIELD)


def read_model(path: str | None) -> mujoco.MjSpec:
    """The file as it is. Includes and meshes are found beside it."""
    file = Path(path).expanduser() if path else DEFAULT_MODEL
    if path and not file.is_file() and (named := named_model(path)):
        return named
    if not file.is_file():
        raise BadInputError(f"The model file {file} does not exist.")
    try:
        if not zipfile.is_zipfile(file):
            check_text(file)
        name, in_memory = str(file.resolve()), {}
        if Path(name).suffix not in MODEL_ENDINGS:  # MuJoCo goes by the ending, and by its case.
            name += ".xml"
            in_memory[name] = file.read_bytes()
        if file.name == UNPACKED:
            spec = _read_stored(file)
        elif is_urdf(file):
            spec = read_urdf(file)
        else:
            spec = mujoco.MjSpec.from_file(name, in_memory or None)
        check_spec(spec, file)
        spec.compile()
    except BadInputError:
        raise
    except (ValueError, OSError) as error:
        raise BadInputError(f"Cannot load {file}: {' '.join(str(error).split())}") from None
    return spec


def _read_stored(file: Path) -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_zip(str(file))
    with zipfile.ZipFile(file) as archive:
        if not archive.comment:
            Notes(format_1=True).write(spec)
    return spec


def load_body(path: str | None) -> mujoco.MjSpec:
    """A model that can be trained, with a floor and a light added if it has none."""
    spec = read_model(path)
    # Sleeping saves time only in bodies at rest, and a batch of robots cannot do it.
    spec.option.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    model = spec.compile()
    if mujoco.mjtJoint.mjJNT_FREE not in model.jnt_type:
        raise BadInputError(f"{path} has no free root: add <freejoint/> to its top body.")
    if not model.nu:
        raise BadInputError(f"{path} has no actuators, so there is nothing to learn.")
    if model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_ACTUATION):
        raise BadInputError(f'{path} turns its actuators off: remove <flag actuation="disable"/>.')
    check_mesh_scales(spec, model)
    if dissolve_floor_pairs(spec, model):
        model = spec.compile()
    if not np.isin(model.geom_type[fixed_geoms(model)], _GROUND).any():
        height = min(0, found[1]) if (found := landed(model)) else 0  # Not above a box or a mesh.
        spec.worldbody.add_geom(
            type=_GROUND[0], pos=[0, 0, height], size=[0, 0, 1], contype=0x7FFF, conaffinity=0x7FFF
        )
    if not model.nlight:
        spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, pos=[0, 0, 5])
    return spec


def pack_model(path: str, others: Mapping[str, bytes] | None = None) -> tuple[str, bytes]:
    """A digest of the content, and one archive with the model, its assets and the other files."""
    packed, digest = BytesIO(archive_of(read_model(path))), hashlib.sha256()
    with zipfile.ZipFile(packed, "a") as files:
        for name, content in (others or {}).items():
            files.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        for name in sorted(files.namelist()):
            digest.update(files.read(name))
    return digest.hexdigest()[:16], packed.getvalue()


def archive_of(spec: mujoco.MjSpec) -> bytes:
    """The content of an `.mjz` file, without timestamps."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model.mjz"
        spec.encode(str(file), spec.compile())
        with zipfile.ZipFile(file) as stamped, zipfile.ZipFile(packed := BytesIO(), "w") as archive:
            archive.comment = ARCHIVE_FORMAT
            for name in stamped.namelist():
                archive.writestr(zipfile.ZipInfo(name), stamped.read(name), zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()


@contextmanager
def unpacked_model(archive: bytes | None) -> Iterator[str | None]:
    """A path at which MuJoCo can read what `pack_model` made."""
    if archive is None:
        yield None
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / UNPACKED
        file.write_bytes(archive)
        yield str(file)


def floor_height(model: mujoco.MjModel, path: str | None) -> float:
    """Where the body starts."""
    if found := landed(model):
        return found[1]
    if not model.opt.gravity.any():
        return 0.0
    raise BadInputError(
        f"{path} would fall through the floor: none of its geoms collides with any ground below "
        "it. Two geoms collide if the contype of one shares a bit with the conaffinity of the "
        "other, and contacts are not disabled."
    )


def model_warnings(path: str | None) -> list[str]:
    model = load_body(path).compile()
    floor_height(model, path)
    data = starting_pose(model)
    return [
        *Notes.of(model).doubts,
        *inertia_warnings(model, data),
        *_contact_warnings(model, data),
        *_motor_warnings(model, data),
        *_keyframe_warnings(model, data),
    ]


def _contact_warnings(model: mujoco.MjModel, data: mujoco.MjData) -> Iterator[str]:
    size, (in_floor, in_itself) = body_size(model, data), overlaps(model, data)
    if in_floor.max(initial=0) > TOLERATED_SINKING * size:
        yield (
            f"The body starts {in_floor.max():.2f} m inside the floor. "
            "Training lifts it out; raise the root body to mend the file."
        )
    elif found := landed(model):
        sunk = found[1] - found[0].geom_xpos[own_geoms(model), 2].min()
        if sunk > 2 * TOLERATED_SINKING * size:
            yield (
                f"Its lowest parts pass {sunk:.2f} m through the floor before any geom collides. "
                "Look at the contype and conaffinity of its feet."
            )
    if len(deep := in_itself[in_itself > TOLERATED_DEPTH * size]):
        yield (
            f"The body overlaps itself at {len(deep)} contacts, up to {deep.max():.2f} m "
            "deep, which will throw it about. Move the parts, or exclude those contacts."
        )


def _motor_warnings(model: mujoco.MjModel, data: mujoco.MjData) -> Iterator[str]:
    every, extent = actuators(model), body_extent(model, data)
    known = [torque for each in every if (torque := each.peak_torque()) is not None]
    torque, size = max(known, default=0), max(extent[2], extent.max() / 2)
    mass = model.body_subtreemass[model.jnt_bodyid[root_joint(model)]]
    gravity = float(np.linalg.norm(model.opt.gravity)) or GRAVITY
    weakest, strongest = np.multiply(PLAUSIBLE_STRENGTH, mass * gravity * size / 2)
    if torque > strongest or (torque < weakest and len(known) == len(every)):
        yield (
            f"The strongest motor gives {torque:,.4g} N·m, implausibly "
            f"{'much' if torque > strongest else 'little'} for {mass:,.4g} kg and {size:.2g} m. "
            "A motor's torque is its gear times its control; ctrlrange is not a range of angles."
        )
    motors = [each for each in every if each.is_motor and each.joint is not None]
    if names := [each.name for each in motors if each.control_ranges().prod() >= 0]:
        yield f"These joints' motors push one way only: {', '.join(names)}."


def _keyframe_warnings(model: mujoco.MjModel, data: mujoco.MjData) -> Iterator[str]:
    bent = (
        each.takes_position and abs(data.actuator_length[each.output]) > BENT
        for each in actuators(model)
    )
    if model.nkey and not data.ctrl.any() and any(bent):
        yield (
            "Its first keyframe has a pose but no ctrl, so the servos pull away from that pose "
            "at each start. Give the keyframe the same angles as ctrl."
        )
