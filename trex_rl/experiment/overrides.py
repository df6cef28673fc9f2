"""Hydra's override grammar, from the command line and from sweep files."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import (
    ChoiceSweep,
    Glob,
    IntervalSweep,
    Quote,
    QuotedString,
    RangeSweep,
)
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from trex_rl.errors import BadInputError, unknown
from trex_rl.paths import SWEEPS

MAX_TRIALS = 10_000
AXES = ("algorithm", "stage", "seed")
_PATH_KEYS = ("output", "init_from", "sweep", "model")
_PARSER = OverridesParser.create()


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
    """As typed, with any aim: `ppo.hunting.timesteps`."""
    values: tuple[Any, ...] | Range | Glob
    action: Literal["", "+", "++", "~"] = ""
    file: Path | None = None
    """The sweep file that it stands in; None on the command line."""

    @property
    def varies(self) -> bool:
        return not isinstance(self.values, tuple) or len(self.values) > 1

    def spelt(self, value: Any) -> str:
        """The override that sets one value."""
        return f"~{self.key}" if self.action == "~" else f"{self.action}{self.key}={spell(value)}"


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
    is_path = key.rpartition(".")[2] in _PATH_KEYS
    try:
        parsed = _PARSER.parse_override(text)
    except HydraException as error:
        if is_path and typed:  # Hydra would want spaces, accents and the like quoted twice.
            return Override(key, (typed,), file=file)
        cause = str(error).splitlines()[0]
        raise BadInputError(
            f"Cannot read the override {text!r}: {cause}. Write KEY=VALUE, KEY=A,B or KEY=range(3)."
        ) from None
    action = text[: len(text) - len(text.lstrip("+~"))]
    value = parsed._value
    values: tuple[Any, ...] | Range | Glob
    if isinstance(value, IntervalSweep):
        values = _range(value, text)
    elif isinstance(value, Glob):
        values = value
    elif isinstance(value, ChoiceSweep | RangeSweep):
        values = tuple(islice(parsed.sweep_iterator(_plain), MAX_TRIALS + 1))
    else:
        values = (_plain(value),)
    if not values:
        raise BadInputError(f"{text} gives no values.")
    return Override(parsed.key_or_group, values, action, file)  # type: ignore[arg-type]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _range(interval: IntervalSweep, text: str) -> Range:
    low: Any = interval.start
    high: Any = interval.end
    log = "log" in interval.tags
    if strange := interval.tags - {"log"}:
        raise BadInputError(f"{text}: {unknown('tag', min(strange), ['log'])}")
    if not low < high or (log and low <= 0):
        raise BadInputError(f"{text}: a range needs low < high, and low > 0 if it is logarithmic.")
    return Range(low, high, log, whole=isinstance(low, int) and isinstance(high, int))


def sweep_files(config_dirs: Sequence[Path]) -> dict[str, Path]:
    """By name; the user's hide the bundled ones."""
    folders = [SWEEPS, *(folder / name for folder in config_dirs for name in ("sweep", "sweeps"))]
    return {file.stem: file for folder in folders for file in sorted(folder.glob("*.yaml"))}


def read_sweep(
    name: str, config_dirs: Sequence[Path], within: tuple[Path, ...] = ()
) -> list[Override]:
    """The overrides of a named sweep or a YAML file, after those of its `defaults`."""
    named = sweep_files(config_dirs)
    file = named.get(name, Path(name).expanduser())
    if not file.is_file():
        raise BadInputError(unknown("sweep", name, named))
    if file in within:
        raise BadInputError(f"{file} includes itself through its defaults.")
    try:
        content = OmegaConf.to_container(OmegaConf.load(file))
    except (yaml.YAMLError, OmegaConfBaseException, OSError, UnicodeError) as error:
        raise BadInputError(f"Cannot read {file} as UTF-8 YAML: {error}") from None
    if not content or not isinstance(content, dict):
        raise BadInputError(f"{file} should hold lines of KEY: VALUE.")
    bases = content.pop("defaults", None) or []
    found = [
        override
        for base in (bases if isinstance(bases, list) else [bases])
        if base != "_self_"
        for override in read_sweep(str(base), config_dirs, (*within, file))
    ]
    for path, value in _flatten(content):
        key = path.removeprefix("hydra.sweeper.params.")
        if key in AXES and isinstance(value, list):
            value = ",".join(map(str, value))
        text = f"{key}={value if isinstance(value, str) else spell(value)}"
        found.append(parse_override(text, file))
    return found


def _flatten(content: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in content.items():
        if isinstance(value, Mapping) and value:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
