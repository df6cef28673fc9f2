"""Refuses a model file that is far larger than any robot's, before it can stall the program."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from xml.parsers import expat

import mujoco

from trex_rl.errors import BadInputError

MAX_DEPTH = 200
"""Of XML elements, and of a chain of links."""
MAX_JOINTS, MAX_BODIES, MAX_ELEMENTS, MAX_INCLUDES = 500, 2000, 100_000, 200
MAX_FILE_MB, MAX_MESH_MB = 20, 30
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
"""MuJoCo allows dashes in them that XML does not."""
_COUNTED = {"joint": "joints", "body": "bodies", "link": "bodies"}
_LIMITS = {
    "joints": MAX_JOINTS, "bodies": MAX_BODIES, "elements": MAX_ELEMENTS, "files": MAX_INCLUDES,
}  # fmt: skip


def check_limit(file: Path, what: str, count: float, limit: int) -> None:
    if count > limit:
        raise BadInputError(f"{file} is past the limit of {limit:,} {what}.")


def check_text(file: Path) -> None:
    """With the files that it includes, and with what `<replicate>` would make of it."""
    _Scan(file).read(file)


def check_spec(spec: mujoco.MjSpec, file: Path) -> None:
    check_limit(file, "bodies", len(spec.bodies), MAX_BODIES)
    check_limit(file, "joints", len(spec.joints), MAX_JOINTS)
    for mesh in spec.meshes:
        check_mesh(Path(spec.modelfiledir, spec.meshdir, mesh.file))


def check_mesh(mesh: Path) -> None:
    if mesh.is_file() and (size := mesh.stat().st_size / 1e6) > MAX_MESH_MB:
        raise BadInputError(
            f"The mesh {mesh} has {size:.0f} MB, and the limit is {MAX_MESH_MB} MB. Only its "
            "convex hull collides, so export it more coarsely, or put a simple shape in its place."
        )


class _Scan:
    def __init__(self, file: Path) -> None:
        self._file, self._counts = file, Counter[str]()
        self._open = [("", 1)]
        """The tag of each open element, and the copies that are made of its content."""

    def read(self, file: Path) -> None:
        self._count("files", 1)
        check_limit(file, "MB", file.stat().st_size / 1e6, MAX_FILE_MB)
        parser, depth = expat.ParserCreate(), len(self._open)
        parser.StartElementHandler = lambda tag, attributes: self._start(file, tag, attributes)
        parser.EndElementHandler = lambda _: self._open.pop()
        parser.EntityDeclHandler = self._refuse_entity
        # The real reader names the faults of syntax.
        with suppress(expat.ExpatError):
            parser.Parse(_COMMENT.sub("", file.read_text("utf-8-sig", "replace")).lstrip(), True)
        del self._open[depth:]

    def _start(self, file: Path, tag: str, attributes: dict[str, str]) -> None:
        parent, copies = self._open[-1]
        self._count("elements", copies)
        if tag in _COUNTED and parent in ("robot", "worldbody", "body", "frame", "replicate"):
            self._count(_COUNTED[tag], copies * (attributes.get("type") != "fixed"))
        if tag == "replicate" and (count := attributes.get("count", "").strip()).isdecimal():
            copies *= int(count)
        self._open.append((tag, copies))
        check_limit(self._file, "nested elements", len(self._open) - 1, MAX_DEPTH)
        if tag in ("include", "model") and (name := attributes.get("file")):
            places = (folder / name for folder in (self._file.parent, file.parent))
            if included := next((place for place in places if place.is_file()), None):
                self.read(included)

    def _count(self, what: str, more: int) -> None:
        self._counts[what] += more
        check_limit(self._file, what, self._counts[what], _LIMITS[what])

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise BadInputError(
            f"{self._file} declares the XML entity {name}, and the limit is none. "
            "Write its text in its place."
        )
