"""Finds out which of the user's files and variables a command uses, by watching it being planned.

Reading the files instead would mean repeating Hydra's rules, and any guess sends too much.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

_opened: ContextVar[set[Path] | None] = ContextVar("opened", default=None)


@contextmanager
def files_opened() -> Iterator[set[Path]]:
    """Collects the files that this thread opens."""
    _listen()
    opened: set[Path] = set()
    token = _opened.set(opened)
    try:
        yield opened
    finally:
        _opened.reset(token)


def read_variables_from(look_up: Callable[[str], str | None]) -> None:
    """From now on, `${oc.env:NAME}` asks `look_up`."""

    def resolve(name: str, *default: Any) -> str | None:
        if (value := look_up(name)) is not None:
            return value
        if not default:
            raise KeyError(f"Environment variable '{name}' not found")
        return None if default[0] is None else str(default[0])

    OmegaConf.register_new_resolver("oc.env", resolve, replace=True)


@cache
def _listen() -> None:
    """Once, since Python cannot remove an audit hook."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        opened = _opened.get() if event == "open" else None
        if opened is not None and not isinstance(arguments[0], int):
            opened.add(Path(os.path.abspath(os.fsdecode(arguments[0]))))

    sys.addaudithook(note)
