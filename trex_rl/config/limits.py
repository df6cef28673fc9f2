"""Bounds on what a config may grow to as it is read. A little YAML can stand for gigabytes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from trex_rl.errors import BadInputError

MAX_DEPTH = 20
"""Of lists and dicts, of brackets, of interpolations, and of files that include others."""
MAX_VALUES = 20_000
MAX_CHARACTERS = 200_000
MAX_FILES = 200
MAX_OVERRIDES = 2_000
MAX_INTERPOLATIONS = 200

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_UNRESOLVED = "${_unresolved_}"


@dataclass
class _Size:
    values: int = 1
    characters: int = 0
    depth: int = 0

    def include(self, part: "_Size") -> None:
        self.values += part.values
        self.characters += part.characters
        self.depth = max(self.depth, part.depth + 1)


class Includes:
    """Follows files that name others in their `defaults`."""

    def __init__(self) -> None:
        self.open: list[Path] = []
        self._count = 0

    def enter(self, file: Path) -> None:
        self._count += 1
        if file in self.open:
            raise BadInputError(f"{file} includes itself through its defaults.")
        if len(self.open) >= MAX_DEPTH or self._count > MAX_FILES:
            raise BadInputError(
                f"{file} is included too often or too deep. The limits are {MAX_FILES} files, "
                f"{MAX_DEPTH} deep."
            )
        self.open.append(file)

    def leave(self) -> None:
        self.open.pop()


def read_yaml_text(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_CHARACTERS + 1)
        check_yaml(text, str(file))
    except (yaml.YAMLError, OSError, UnicodeError) as error:
        raise BadInputError(f"Cannot read {file} as UTF-8 YAML: {error}") from None
    return text


def check_yaml(text: str, source: str) -> None:
    """Measures the document with its aliases written out, without building it."""
    _check(_Size(characters=len(text)), source)
    anchors: dict[str | None, _Size] = {}
    stack: list[tuple[str | None, _Size]] = [(None, _Size())]
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append((event.anchor, _Size()))
            _check(_Size(depth=len(stack) - 1), source)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, size = stack.pop()
        elif isinstance(event, yaml.ScalarEvent):
            check_brackets(event.value, source)
            anchor, size = event.anchor, _Size(characters=len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == name for name, _ in stack):
                raise BadInputError(f"{source}: the alias *{event.anchor} stands inside itself.")
            anchor, size = None, anchors.get(event.anchor, _Size())
        else:
            continue
        anchors[anchor] = size
        stack[-1][1].include(size)
        _check(stack[-1][1], source)


def check_brackets(text: str, source: str) -> None:
    """The parsers of Hydra and OmegaConf recurse at each."""
    depth = 0
    _check(_Size(text.count(","), len(text)), source)
    for bracket in re.findall(r"[][{}()]", text):
        depth = depth + 1 if bracket in "[{(" else max(0, depth - 1)
        _check(_Size(depth=depth), source)


def check_interpolations(values: dict[str, Any]) -> None:
    """Resolves them one level at a time, and measures each level before the next multiplies it.

    One that never resolves is left for OmegaConf to explain.
    """
    pending = dict(_interpolations(values))
    if sum(text.count("${") for text in pending.values()) > MAX_INTERPOLATIONS:
        raise BadInputError(f"A config may hold up to {MAX_INTERPOLATIONS} interpolations.")
    config, total = OmegaConf.create(values), _Size()
    for path in pending:
        _holder(config, path)[path[-1]] = _UNRESOLVED
    for _ in range(MAX_DEPTH + 1):
        resolved = {}
        for path, text in pending.items():
            holder = _holder(config, path)
            holder[path[-1]] = text
            try:
                value = holder[path[-1]]
                if OmegaConf.is_config(value):
                    value = OmegaConf.to_container(value, resolve=True)
            except (OmegaConfBaseException, RecursionError):
                continue
            finally:
                holder[path[-1]] = _UNRESOLVED
            resolved[path] = value
            total.include(_size_of(value))
            _check(total, f"What {'.'.join(map(str, path))} interpolates")
        if not resolved:
            return
        for path, value in resolved.items():
            _holder(config, path)[path[-1]] = value
            del pending[path]
    _check(_Size(depth=MAX_DEPTH + 1), "A chain of interpolations")


def _interpolations(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _interpolations(item, (*path, key))
    elif isinstance(value, str) and "${" in value:
        yield path, value


def _holder(config: Any, path: tuple[Any, ...]) -> Any:
    for key in path[:-1]:
        config = config[key]
    return config


def _size_of(value: Any) -> _Size:
    if not isinstance(value, dict | list):
        return _Size(characters=len(str(value)))
    size = _Size()
    for item in value.values() if isinstance(value, dict) else value:
        size.include(_size_of(item))
    return size


def _check(size: _Size, source: str) -> None:
    if size.depth > MAX_DEPTH:
        raise BadInputError(f"{source} is nested too deep. The limit is {MAX_DEPTH} levels.")
    if size.values > MAX_VALUES or size.characters > MAX_CHARACTERS:
        raise BadInputError(
            f"{source} is too large once it is written out. The limits are {MAX_VALUES:,} values "
            f"and {MAX_CHARACTERS:,} characters."
        )
