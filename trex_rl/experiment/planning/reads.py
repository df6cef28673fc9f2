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
from typing import Any, Literal, NamedTuple

from trex_rl.config.schema import Config
from trex_rl.envs.gym.child import Child, ChildError
from trex_rl.envs.stage import Stage
from trex_rl.files.paths import PACKAGE
from trex_rl.runtime.user_code import is_own, is_reference
from trex_rl.runtime.user_data import data_name, import_folders, is_hidden
from trex_rl.training.preflight import check_environment, check_own_agent, check_own_code

PATIENCE = 60
MAX_IDLE_RUNS = 3
"""Code that reads nothing with this many choices of whole numbers is not run with more."""
SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/usr/share/", "/usr/lib/")
# Compiled libraries open these without Python's knowing, so they go by their being named.
_NAMED_FILE = re.compile(r"""["']([^"'\n]+\.(?:xml|urdf|mjb|mjz|onnx|safetensors|h5|hdf5))["']""")
_ASSET = re.compile(r"""\b(file|meshdir|texturedir|assetdir)(?:name)?\s*=\s*["']([^"']+)["']""")


class Read(NamedTuple):
    source: str
    """The user's source file that reads it."""
    file: Path
    evaluated: bool
    """Evaluation reads it too, so it decides how scores are measured."""


Reads = frozenset[Read]


class _Event(NamedTuple):
    kind: Literal["read", "write", "list"]
    source: str
    path: str
    evaluated: bool


class ReadsFinder:
    def __init__(self) -> None:
        self._found: dict[str, Reads] = {}
        self._idle_runs = Counter[str]()

    def find(self, config: Config, sources: Mapping[str, bytes], output: str) -> Reads:
        evaluated, trained = _own_settings(config)
        settings = _blanked([evaluated, trained], "parse_float")  # A fraction names no file.
        if settings not in self._found:
            words = _blanked([evaluated, trained], "parse_float", "parse_int")
            reads = {*_named(sources, evaluated, True), *_named(sources, trained, False)}
            if self._idle_runs[words] < MAX_IDLE_RUNS:
                reads |= set(_opened(_watch(config), sources))
            folder = Path(output).expanduser().absolute()
            if not any(each.is_relative_to(folder) for each in import_folders(sources)):
                reads = {read for read in reads if not read.file.is_relative_to(folder)}
            self._found[settings] = frozenset(reads)
            self._idle_runs[words] += not reads
        return self._found[settings]


def _own_settings(config: Config) -> tuple[list[Any], list[Any]]:
    """Those that the user's code gets in evaluation, and those that only training adds."""
    stage = config.stage
    evaluated, trained = list[Any]([config.modules, stage.weighted_terms]), list[Any]()
    if stage.task_modules:
        keys = (stage.model_extra or {}) | {"model": None, "clip": None}  # Those are packed apart.
        evaluated += [stage.task, keys, stage.tests]
        trained.append(stage.training)
    if is_reference(config.algorithm.name):
        trained.append(config.algorithm.model_dump(mode="json"))
    return evaluated, trained


def _blanked(settings: list[Any], *parsers: str) -> str:
    """As text, without the numbers that these of `json.loads`'s parsers get."""
    blanks: dict[str, Any] = dict.fromkeys(parsers, lambda _: None)
    return json.dumps(json.loads(json.dumps(settings, default=str), **blanks))


def _named(sources: Mapping[str, bytes], settings: list[Any], evaluated: bool) -> Iterator[Read]:
    folders, spelt = import_folders(sources), json.dumps(settings, default=str, ensure_ascii=False)
    for source, content in sources.items():
        places = [*(folder / Path(source).parent for folder in folders), *folders]
        for name in _NAMED_FILE.findall(content.decode(errors="replace") + spelt):
            if file := _first_file(name, places):
                yield from (Read(source, each, evaluated) for each in _with_assets(file))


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


def _opened(events: list[_Event], sources: Mapping[str, bytes]) -> Iterator[Read]:
    """What the code itself writes is a log or a cache, and no input."""
    written = {Path(event.path) for event in events if event.kind == "write"}
    listed = {Path(event.path) for event in events if event.kind == "list"}
    for event in {event for event in events if event.kind == "read"}:
        path = Path(event.path)
        # From a folder that it has listed, it may pick any other such file later.
        alike = path.parent.glob(f"*{path.suffix}") if path.parent in listed and path.suffix else ()
        for file in {path, *alike} - written:
            name = data_name(file, sources)
            foreign = name.startswith(SYSTEM_FOLDERS) or (os.path.isabs(name) and is_hidden(file))
            if file.is_file() and is_own(file) and not foreign and name not in sources:
                yield Read(data_name(Path(event.source), sources), file, event.evaluated)


def _watch(config: Config) -> list[_Event]:
    """The events go to a file, which outlasts a crash. The checks of a plan report any fault."""
    with tempfile.NamedTemporaryFile("r") as log:
        watcher = Child(partial(_Watcher, log.name), quiet=True)
        with closing(watcher), suppress(ChildError, TimeoutError):
            watcher.answer()
            watcher.ask("run", pickle.dumps(config))
            watcher.answer(PATIENCE)
        return [_Event(*json.loads(line)) for line in log]


class _Watcher:
    def __init__(self, log: str) -> None:
        self._log = os.open(log, os.O_WRONLY | os.O_APPEND)
        self._evaluating = True
        sys.addaudithook(self._note)

    def run(self, pickled: bytes) -> None:
        config: Config = pickle.loads(pickled)  # This may import the user's modules.
        stage = config.stage
        if (stage.model_extra or {}).get("separate_processes"):
            stage = stage.model_copy(update={"separate_processes": False})
        for module in config.modules:
            with suppress(Exception):
                importlib.import_module(module)
        for variant in (stage, *stage.variants().values()):
            _try_out(variant.model_copy(update={"training": {}}))
        self._evaluating = False
        if stage.training:
            _try_out(stage)
        if is_reference(config.algorithm.name):
            with suppress(Exception):
                check_own_agent(config)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir") or isinstance(arguments[0], int):
            return
        if source := _reader(sys._getframe().f_back):
            kind = "list"
            if event == "open":
                kind = "write" if arguments[2] & (os.O_WRONLY | os.O_RDWR) else "read"
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))
            os.write(self._log, f"{json.dumps([kind, source, path, self._evaluating])}\n".encode())


def _try_out(stage: Stage) -> None:
    for check in (check_own_code, check_environment, Stage.env_spec):
        with suppress(Exception):
            check(stage)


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
