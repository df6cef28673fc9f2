"""Finds the data files that the user's code reads, by watching a short run of it.

The run has a new process, so that no file hides behind an import or a cache of an earlier one.
"""

import importlib
import json
import os
import pickle
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from trex_rl.config.schema import Config
from trex_rl.envs.gym.child import Child, ChildError
from trex_rl.files.paths import PACKAGE
from trex_rl.runtime.user_code import is_own, is_reference
from trex_rl.runtime.user_data import data_name, import_folders, is_hidden
from trex_rl.training.preflight import check_environment, check_own_agent, check_own_code

PATIENCE = 120
MAX_IDLE_RUNS = 3
"""Code that reads nothing under this many settings is not run under more."""
SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/usr/share/", "/usr/lib/")
# Compiled libraries open these without Python's knowing, so they go by their being named.
_NAMED_FILE = re.compile(r"""["']([^"'\n]+\.(?:xml|urdf|mjb|mjz|onnx|safetensors|h5|hdf5))["']""")
_ASSET = re.compile(r"""\b(file|meshdir|texturedir|assetdir)(?:name)?\s*=\s*["']([^"']+)["']""")


class Read(NamedTuple):
    source: str
    """The user's source file that reads it."""
    file: Path


Reads = frozenset[Read]
Events = list[list[str]]
"""For each: `read`, `write` or `list`, the source file that did it, and the path."""


class ReadsFinder:
    def __init__(self) -> None:
        self._found: dict[str, Reads] = {}
        self._idle_runs = Counter[tuple[str, ...]]()

    def find(self, config: Config, sources: Mapping[str, bytes], output: str) -> Reads:
        settings = _own_settings(config)
        if settings not in self._found:
            reads = set(_named(sources, settings))
            if self._idle_runs[config.modules] < MAX_IDLE_RUNS:
                reads |= set(_opened(_watch(config), sources))
            others = filter(None, [output, config.stage.model_file])
            left_out = [Path(path).expanduser().absolute() for path in others]
            self._found[settings] = frozenset(
                read for read in reads if not any(map(read.file.is_relative_to, left_out))
            )
            self._idle_runs[config.modules] += not self._found[settings]
        return self._found[settings]


def _own_settings(config: Config) -> str:
    """Those that the user's code gets and that can choose a file. A fraction is taken not to."""
    stage, own = config.stage, list[Any]([config.modules, config.stage.weighted_terms])
    if stage.task_modules:
        keys = (stage.model_extra or {}) | {"model": None}  # A body is packed apart.
        own += [stage.task, keys, stage.training, stage.tests]
    if is_reference(config.algorithm.name):
        own.append(config.algorithm.model_dump(mode="json"))
    return json.dumps(json.loads(json.dumps(own, default=str), parse_float=lambda _: None))


def _named(sources: Mapping[str, bytes], settings: str) -> Iterator[Read]:
    folders = import_folders(sources)
    for source, content in sources.items():
        places = [*(folder / Path(source).parent for folder in folders), *folders]
        for name in _NAMED_FILE.findall(content.decode(errors="replace") + settings):
            if file := _first_file(name, places):
                yield from (Read(source, each) for each in _with_assets(file))


def _with_assets(model: Path) -> list[Path]:
    """A model's file, with the files and meshes that it includes."""
    files, folders = [model], [model.parent]
    for file in files:
        if file.suffix in (".xml", ".urdf"):
            named = _ASSET.findall(file.read_text(errors="replace"))
            folders += [model.parent / name for key, name in named if key != "file"]
            found = {_first_file(name, [*folders, file.parent]) for _, name in named}
            files += [each for each in found if each and each not in files]
    return files


def _first_file(name: str, folders: list[Path]) -> Path | None:
    files = (Path(os.path.abspath(folder / name)) for folder in folders)
    return next(filter(os.path.isfile, files), None)


def _opened(events: Events, sources: Mapping[str, bytes]) -> Iterator[Read]:
    """What the code itself writes is a log or a cache, and no input."""
    written = {path for kind, _, path in events if kind == "write"}
    listed = {Path(path) for kind, _, path in events if kind == "list"}
    for source, path in {(source, path) for kind, source, path in events if kind == "read"}:
        files = [Path(path)]
        if files[0].parent in listed and files[0].suffix:  # It may pick any of them later.
            files = list(files[0].parent.glob(f"*{files[0].suffix}"))
        for file in files:
            name = data_name(file, sources)
            foreign = name.startswith(SYSTEM_FOLDERS) or (os.path.isabs(name) and is_hidden(file))
            if (
                file.is_file()
                and is_own(file)
                and not (foreign or name in sources or str(file) in written)
            ):
                yield Read(data_name(Path(source), sources), file)


def _watch(config: Config) -> Events:
    """The events go to a file, which outlasts a crash. The checks of a plan report any fault."""
    with tempfile.NamedTemporaryFile("r") as log:
        watcher = Child(partial(_Watcher, log.name), quiet=True)
        with closing(watcher), suppress(ChildError, TimeoutError):
            watcher.answer()
            watcher.ask("run", pickle.dumps(config))
            watcher.answer(PATIENCE)
        return [json.loads(line) for line in log]


class _Watcher:
    def __init__(self, log: str) -> None:
        self._log = os.open(log, os.O_WRONLY | os.O_APPEND)
        sys.addaudithook(self._note)

    def run(self, pickled: bytes) -> None:
        config: Config = pickle.loads(pickled)  # This may import the user's modules.
        stage = config.stage
        if (stage.model_extra or {}).get("separate_processes"):
            stage = stage.model_copy(update={"separate_processes": False})
        steps = [partial(importlib.import_module, module) for module in config.modules]
        checks = [partial(check_own_code, stage), partial(check_environment, stage), stage.env_spec]
        if is_reference(config.algorithm.name):
            checks.append(partial(check_own_agent, config))
        for step in (*steps, *checks):
            with suppress(Exception):
                step()

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir") or isinstance(arguments[0], int):
            return
        if source := _reader(sys._getframe().f_back):
            kind = "list"
            if event == "open":
                kind = "write" if arguments[2] & (os.O_WRONLY | os.O_RDWR) else "read"
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))
            os.write(self._log, f"{json.dumps([kind, source, path])}\n".encode())


def _reader(frame: FrameType | None) -> str | None:
    """The user's file on whose behalf a file is opened, unless trex-rl or an import opens it."""
    while frame:
        name = frame.f_code.co_filename
        if name.startswith("<frozen importlib") or Path(name).is_relative_to(PACKAGE):
            return None
        if is_own(Path(name)):
            return name
        frame = frame.f_back
    return None
