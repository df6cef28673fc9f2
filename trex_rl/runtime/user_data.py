"""The data files that the user's own code reads: their names, their digests and their places."""

import hashlib
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from trex_rl.runtime.user_code import code_digest, loaded_files, own_location

MAX_TRAVELLING_BYTES = 50 * 2**20


def import_folders(sources: Iterable[str]) -> list[Path]:
    """Where these source files are imported from, and then the current folder."""
    tops = (own_location(Path(Path(path).parts[0]).stem) for path in sources)
    return list(dict.fromkeys([*(top.parent for top in tops if top), Path.cwd()]))


def data_name(file: Path, sources: Iterable[str]) -> str:
    """Its path from the code that reads it, or its whole path if it lies elsewhere."""
    inside = (folder for folder in import_folders(sources) if file.is_relative_to(folder))
    folder = next(inside, None)
    return (file.relative_to(folder) if folder else file).as_posix()


def find_data(name: str, sources: Iterable[str]) -> Path | None:
    return next(filter(Path.is_file, (folder / name for folder in import_folders(sources))), None)


def data_digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]


def is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def travels(name: str, file: Path) -> bool:
    """A hidden file, such as `.env`, may hold secrets."""
    beside = not (Path(name).is_absolute() or is_hidden(Path(name)))
    return beside and file.stat().st_size <= MAX_TRAVELLING_BYTES


def copy_data(data: Mapping[str, Path], folder: Path) -> None:
    for name, file in data.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)


def has_changed(modules: tuple[str, ...], expected: str | None, data: Mapping[str, str]) -> bool:
    """Whether this process sees other code or data than a trial was planned with."""
    sources = loaded_files(modules)
    files = {name: find_data(name, sources) for name in data}
    found = {name: data_digest(file) if file else "" for name, file in files.items()}
    return code_digest(sources, found) != expected
