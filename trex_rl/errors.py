"""Errors that are reported as a message, without a traceback."""

import difflib
import errno
from collections.abc import Iterable


class BadInputError(ValueError):
    """Something the user gave cannot be used. The command exits with status 2."""


class DivergedError(RuntimeError):
    """Training produced numbers that are not finite."""


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """Word a complaint about a name, with the nearest and all valid ones."""
    valid = sorted(choices)
    nearest = difflib.get_close_matches(name, valid, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"Unknown {kind} '{name}'.{hint} Valid choices: {', '.join(valid) or 'none'}."
