"""The user's own code, named as `module:name`: importing it, and finding its files."""

import ast
import importlib
import importlib.util
import json
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from trex_rl.errors import BadInputError, unknown
from trex_rl.files.digests import digest
from trex_rl.files.paths import PACKAGE

Base = TypeVar("Base")
_ENTRY_POINT = re.compile(r"(\w+(?:\.\w+)*):\w+")


def import_from_current_folder() -> None:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def is_reference(text: Any) -> bool:
    return isinstance(text, str) and ":" in text


def modules_of(references: Iterable[Any]) -> tuple[str, ...]:
    """Values that are no references are left out."""
    return tuple(text.partition(":")[0] for text in references if is_reference(text))


def load_reference(reference: str, key: str) -> Any:
    """`key` is the setting that holds the reference."""
    module_name, _, name = reference.partition(":")
    if not (module_name and name) or module_name.endswith(".py") or "/" in module_name:
        raise BadInputError(f"{key}={reference}: write module:name, such as my_code:my_function.")
    with blamed_on(f"{key}={reference}"):
        module = importlib.import_module(module_name)
    if not hasattr(module, name):
        if module_name == "__main__":
            raise BadInputError(
                f"{key}={reference}: a sweep's workers cannot import from a script or a notebook. "
                "Move it into a module."
            )
        own = (each for each, value in vars(module).items() if _is_from(value, module_name))
        raise BadInputError(f"{key}={reference}: {unknown('name', name, own)}")
    return getattr(module, name)


def load_class(reference: str, key: str, base: type[Base]) -> type[Base]:
    found = load_reference(reference, key)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise BadInputError(
            f"{key}={reference} must be a subclass of {base.__module__}.{base.__name__}."
        )
    return found


@contextmanager
def blamed_on(source: str) -> Iterator[None]:
    """Turns whatever the user's code raises into bad input, with the last line of theirs."""
    try:
        yield
    except BadInputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if is_own(Path(frame.filename))]
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        raise BadInputError(f"{source} failed{place}: {type(error).__name__}: {error}") from error


def own_files(modules: Iterable[str]) -> dict[str, bytes]:
    """The source of these modules and of all that they import, apart from installed libraries.

    By path below the folder that they are imported from.
    """
    files: dict[str, bytes] = {}
    waiting, seen = list(modules), {""}
    while waiting:
        if (module := waiting.pop()) in seen:
            continue
        seen.add(module)
        waiting.append(module.rpartition(".")[0])
        if source := _source(module):
            path, files[source[0]] = source
            waiting += _imports(files[path], path)
    return dict(sorted(files.items()))


def code_digest(files: Mapping[str, bytes], data: Mapping[str, str] | None = None) -> str | None:
    """The same whichever line endings the files were saved with. `data` holds digests by path."""
    texts = {path: content.decode("latin-1").splitlines() for path, content in files.items()}
    return digest([texts, data] if data else texts, 16) if files else None


def check_code_is(expected: str | None, modules: tuple[str, ...]) -> None:
    """For a rollout worker, whose learner has the code that counts."""
    if loaded_code_digest(modules) != expected:
        raise BadInputError(
            f"The code of {', '.join(modules)} has changed since the sweep began, or differs on "
            "this node. Run the command again."
        )


def loaded_code_digest(modules: tuple[str, ...]) -> str | None:
    return code_digest(loaded_files(modules))


@cache
def loaded_files(modules: tuple[str, ...]) -> dict[str, bytes]:
    """Cached, as imports are: a process goes on with the code that it first saw."""
    return own_files(modules)


def missing_code(trial: Path) -> str:
    """Where a sweep has kept a trial's modules, if they cannot be imported here."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        output = trial.resolve().parents[1]
        record = json.loads((output / "sweep.json").read_bytes())["trials"][trial.resolve().name]
        copy = output / "code" / record["user_code"]
        names = {file.relative_to(copy).parts[0].removesuffix(".py") for file in copy.rglob("*.py")}
        if gone := sorted(name for name in names if not own_location(name)):
            return f"A copy of {', '.join(gone)} is in {copy}. Run the command from that folder."
    return ""


def own_location(top_module: str) -> Path | None:
    """The file or folder of a top-level module, unless it is an installed library."""
    spec = None
    with suppress(ValueError):  # A script, or a module that was made at run time.
        spec = importlib.util.find_spec(top_module)
    if spec is None or not (spec.has_location or spec.submodule_search_locations):
        return None
    location = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))
    return location if is_own(location) else None


def _source(module: str) -> tuple[str, bytes] | None:
    top = own_location(module.partition(".")[0])
    stem = module.replace(".", "/")
    for path in (f"{stem}/__init__.py", f"{stem}.py"):
        if top and (top.parent / path).is_file():
            return path, (top.parent / path).read_bytes()
    return None


def _imports(source: bytes, path: str) -> Iterator[str]:
    """Also the modules of entry points, by which Gymnasium environments are registered."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # Importing it reports that, if it is ever imported.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.split("/")[: -node.level] if node.level else []
            base = [*package, node.module] if node.module else package
            yield from (".".join([*base, alias.name]) for alias in node.names)
        elif isinstance(node, ast.Constant) and (named := _ENTRY_POINT.fullmatch(str(node.value))):
            yield named[1]


def is_own(location: Path) -> bool:
    libraries = (PACKAGE, Path(sysconfig.get_path("stdlib")))
    installed = {"site-packages", "dist-packages"} & set(location.parts)
    return location.exists() and not (installed or any(map(location.is_relative_to, libraries)))


def _is_from(value: Any, module: str) -> bool:
    return callable(value) and getattr(value, "__module__", None) == module
