"""Tells an earlier export, which may be replaced, from a file of the user's, which may not."""

from pathlib import Path

from trex_rl.errors import BadInputError
from trex_rl.files.digests import digest

CREATOR = "trex-rl report"
"""What a figure's metadata names."""
MAX_SIZE = 2**30
_SEALS = {".md": "<!-- trex-rl report {} -->\n", ".tex": "% trex-rl report {}\n"}
_PAGE = (b"<!doctype html>", " · trex-rl</title>".encode())
_TABLES = (
    b"stage,rank,setting,objective,interquartile_mean,", b"setting,policies,", b"seconds,reward,",
)  # fmt: skip
_SIGNS: dict[str, tuple[bytes | tuple[bytes, ...], bytes]] = {
    ".csv": (_TABLES, b""),
    ".npz": (b"PK", b"creator.npy"),
    # The start is Matplotlib's own. A paper that includes the figure may keep the creator.
    ".pdf": (b"%PDF-1.4\n%\xac\xdc \xab\xba\n", f"/Creator ({CREATOR})".encode()),
    ".png": (b"\x89PNG", f"tEXtSoftware\0{CREATOR}".encode()),
    ".svg": (
        b'<?xml version="1.0" encoding="utf-8" standalone="no"?>\n<!DOCTYPE svg',
        f"<dc:title>{CREATOR}</dc:title>".encode(),
    ),
}
"""How a file of each kind starts, and what it holds. Any other ending gets the page."""


def sealed(text: str, ending: str) -> str:
    """With a digest in a last comment, since people go on writing in these two kinds."""
    return text + _SEALS[ending].format(digest(text.encode()))


def check_replaceable(file: Path) -> None:
    if not file.exists():
        return
    small = file.is_file() and file.stat().st_size <= MAX_SIZE
    if not (small and _is_export(file.read_bytes(), file.suffix.lower())):
        raise BadInputError(
            f"{file} exists, and is not known as a file that trex-rl wrote, so it stays. "
            "Give another name, or delete it first."
        )


def _is_export(content: bytes, ending: str) -> bool:
    if not content:  # As `mktemp` leaves it. There is nothing to lose.
        return True
    if ending in _SEALS:
        text = content.decode(errors="replace")
        return text == sealed(text[: -len(sealed("", ending))], ending)
    start, sign = _SIGNS.get(ending, _PAGE)
    return content.lstrip().startswith(start) and sign in content
