"""The files that `eval` writes."""

from collections.abc import Sequence
from pathlib import Path

from trex_rl.cli.terminal import Terminal
from trex_rl.errors import BadInputError
from trex_rl.files.store import Store
from trex_rl.report.own_files import check_replaceable
from trex_rl.report.wording import listed

FIGURES = (".png", ".pdf", ".svg")


def check_output(file: Path | None, option: str, endings: Sequence[str]) -> None:
    """Before any episode is played."""
    if file is None:
        return
    if file.suffix.lower() not in endings:
        raise BadInputError(f"{option} writes {listed(endings, 'or')}, not {file}.")
    if not file.expanduser().parent.is_dir():
        raise BadInputError(f"Cannot write {file}: its folder does not exist.")
    check_replaceable(file.expanduser())


def write_output(terminal: Terminal, file: Path, content: bytes, about: str = "") -> None:
    try:
        Store(file.parent).write(file.name, content)
    except OSError as error:
        raise BadInputError(f"Cannot write {file}: {error}") from None
    terminal.say(f"Wrote {file}{about}")
