"""Hydra's override grammar, from the command line and from sweep files."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import (
    ChoiceSweep,
    Glob,
    IntervalSweep,
    Quote,
    QuotedString,
    RangeSweep,
    Sweep,
)
from hydra.errors import HydraException

from trex_rl.config.limits import check_brackets
from trex_rl.errors import BadInputError, unknown

MAX_TRIALS = 10_000
AXES = ("algorithm", "stage", "seed")
_PATH_KEYS = ("output", "init_from", "sweep", "model", "clip", "dir")
_PARSER = OverridesParser.create()
_BEYOND_ASCII, _ESCAPED = (
    re.compile(r"[^\x00-\x7f]"),
    re.compile(r"_U((?:0[0-9A-F]|10)[0-9A-F]{4})_"),
)


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool
    whole: bool

    def __str__(self) -> str:
        """In Hydra's grammar."""
        text = f"interval({self.low},{self.high})"
        text = f"int({text})" if self.whole else text
        return f"tag(log,{text})" if self.log else text


@dataclass(frozen=True)
class Override:
    key: str
    """As typed, with any scope: `ppo.hunting.timesteps`."""
    values: tuple[Any, ...] | Range | Glob
    action: Literal["", "+", "++", "~"] = ""
    file: Path | None = None
    """The sweep file that it stands in; None on the command line."""

    @property
    def varies(self) -> bool:
        return not isinstance(self.values, tuple) or len(self.values) > 1

    @property
    def value(self) -> Any:
        if self.varies:
            raise BadInputError(f"{self.key} takes one value.")
        return self.choices[0]

    @property
    def choices(self) -> tuple[Any, ...]:
        """None for a range or a glob."""
        return self.values if isinstance(self.values, tuple) else ()

    def spelt(self, value: Any) -> str:
        """The override that sets one value."""
        if self.action == "~" and value is None:
            return f"~{self.key}"
        return f"{self.action}{self.key}={spell(value)}"


def spell(value: Any) -> str:
    """A value in Hydra's grammar."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(spell, value))}]"
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{spell(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str):
        return repr(value) if isinstance(value, float) else json.dumps(value)
    try:
        plain = bool(value) and _PARSER.parse_override(f"key={value}").value() == value
    except HydraException:
        plain = False
    return value if plain else QuotedString(value, quote=Quote.single).with_quotes()


def parse_override(text: str, file: Path | None = None) -> Override:
    key, _, typed = text.partition("=")
    check_brackets(text, f"The override {key[:80]}")
    is_path = key.rpartition(".")[2] in _PATH_KEYS
    try:
        parsed = _PARSER.parse_override(_BEYOND_ASCII.sub(_escape, text))
    except (HydraException, ValueError) as error:
        if is_path and typed:  # Hydra would want brackets and the like quoted twice.
            action, key = _split_action(key)
            return Override(key, (typed,), action, file)
        raise BadInputError(_unreadable(text, error, file)) from None
    # The public accessors turn ranges and globs into text. Hydra is pinned, and a test guards this.
    value = parsed._value
    values: tuple[Any, ...] | Range | Glob
    if isinstance(value, RangeSweep):
        _check_steps(value, text)
    if isinstance(value, IntervalSweep):
        values = _range(value, text)
    elif isinstance(value, Glob):
        values = Glob(_plain(value.include), _plain(value.exclude))
    elif isinstance(value, ChoiceSweep | RangeSweep):
        values = tuple(islice(parsed.sweep_iterator(_plain), MAX_TRIALS + 1))
    else:
        values = (_plain(value),)
    if not values:
        raise BadInputError(f"{text} gives no values.")
    return Override(_plain(parsed.key_or_group), values, _split_action(text)[0], file)


def _split_action(text: str) -> tuple[Any, str]:
    rest = text.lstrip("+~")
    return text.removesuffix(rest), rest


def _escape(letter: re.Match[str]) -> str:
    """Hydra's grammar has no letters beyond ASCII, so they pass through it in disguise."""
    return f"_U{ord(letter[0]):06X}_"


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Sweep | Glob):
        raise BadInputError("A list or a dict cannot hold a sweep. Sweep whole ones: [1,2],[3,4].")
    value = value.text if isinstance(value, QuotedString) else value
    if isinstance(value, str):
        return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value)
    return value


def _unreadable(text: str, error: Exception, file: Path | None) -> str:
    cause = _plain(str(error).splitlines()[0])
    if file is None:
        return (
            f"Cannot read the override {text!r}: {cause}. Write KEY=VALUE, KEY=A,B or KEY=range(3)."
        )
    key, _, value = text.partition("=")
    return (
        f"Cannot read '{key}: {value}' in {file}: {cause}. Write KEY: VALUE, KEY: A,B or "
        "KEY: range(3). Text with brackets or the like needs two pairs of quotes: \"'text'\"."
    )


def _check_steps(steps: RangeSweep, text: str) -> None:
    """Hydra would list every value to shuffle them."""
    ends: Any = steps.start, steps.stop, steps.step
    if not (steps.step and all(abs(end) < math.inf for end in ends)):
        raise BadInputError(f"{text}: a range needs finite ends and a step other than 0.")
    if steps.shuffle and len(list(islice(steps.range(), MAX_TRIALS + 1))) > MAX_TRIALS:
        raise BadInputError(f"{text} has too many values; the limit is {MAX_TRIALS:,} trials.")


def _range(interval: IntervalSweep, text: str) -> Range:
    low: Any = interval.start
    high: Any = interval.end
    log = "log" in interval.tags
    if strange := interval.tags - {"log"}:
        raise BadInputError(f"{text}: {unknown('tag', min(strange), ['log'])}")
    if not -math.inf < low < high < math.inf or (log and low <= 0):
        raise BadInputError(
            f"{text}: a range needs finite ends with low < high, and low > 0 if it is logarithmic."
        )
    return Range(low, high, log, whole=isinstance(low, int) and isinstance(high, int))
