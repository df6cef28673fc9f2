"""A folder, local or behind a URI, whose files appear whole or not at all."""

import hashlib
import json
import os
import posixpath
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import tenacity

from trex_rl.errors import BadInputError
from trex_rl.heartbeat import beat

# S3 clients ask the cloud's metadata address for credentials; a user who wants that sets "false".
os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")

from pyarrow import fs

FORMAT = 2
"""Of all that is stored. A change to the files raises it, and needs a migration."""
PARTIAL = ".partial"
PATIENCE = 120
"""Seconds for which a request is repeated while an object store is busy or out of reach."""

Answer = TypeVar("Answer")
# pyarrow has one class for all of S3's errors, so only the text tells them apart.
_BUSY = re.compile(
    r"AWS Error (SLOW_DOWN|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|THROTTLING|REQUEST_TIMEOUT)"
    r"|HTTP status (5\d\d|429)"
)
_UNREACHED = "AWS Error NETWORK_CONNECTION"


class _ChangedError(OSError):
    """The file was replaced while it was read."""


class Store:
    def __init__(self, location: str | Path) -> None:
        text = str(location)
        self.files: fs.FileSystem
        if "://" in text:
            # Without this option, the smallest write is a multipart upload of three requests.
            option = "allow_delayed_open=true" if text.startswith("s3://") else ""
            uri = f"{text}{'&' if '?' in text else '?'}{option}" if option else text
            try:
                self.files, self.root = fs.FileSystem.from_uri(uri)
            except (ValueError, OSError) as error:
                raise BadInputError(f"Cannot open {text}: {error}") from None
        else:
            self.files, self.root = (
                fs.LocalFileSystem(),
                Path(text).expanduser().resolve().as_posix(),
            )
        self.root = self.root.rstrip("/")
        self.local = Path(self.root) if isinstance(self.files, fs.LocalFileSystem) else None
        self.location = str(self.local or text)
        """What opens the same store on another node."""
        self._answered: set[bool] = set()
        """Holds True once the server has answered. The folders below this one share it."""

    def __str__(self) -> str:
        """For people: short, and without the credentials that a URI may hold."""
        if self.local:
            inside = self.local.is_relative_to(Path.cwd())
            return str(self.local.relative_to(Path.cwd()) if inside else self.local)
        return re.sub(r"://[^/]*@", "://", self.location)

    def __truediv__(self, name: str) -> "Store":
        child = object.__new__(Store)
        child.files, child.root = self.files, posixpath.join(self.root, name)
        child.local, child._answered = self.local and self.local / name, self._answered
        base, mark, query = (
            self.location.partition("?") if not self.local else (self.location, "", "")
        )
        child.location = f"{base.rstrip('/')}/{name}{mark}{query}"
        return child

    @property
    def name(self) -> str:
        return posixpath.basename(self.root)

    def exists(self, name: str = "") -> bool:
        return bool(self._info(name).type != fs.FileType.NotFound)

    def modified(self, name: str) -> float | None:
        """When the file was last written, by the store's own clock. None if it is missing."""
        nanoseconds = self._info(name).mtime_ns
        return None if nanoseconds is None else nanoseconds / 1e9

    def now(self) -> float:
        """By the store's own clock, which costs a write."""
        name = f".clock-{uuid.uuid4().hex}"
        self.write(name, "now")
        try:
            return self.modified(name) or 0
        finally:
            self.remove(name)

    def names(self, folder: str = "") -> list[str]:
        selector = fs.FileSelector(self._path(folder), allow_not_found=True)
        return sorted(info.base_name for info in self._ask(self.files.get_file_info, selector))

    def read(self, name: str) -> bytes:
        return self._ask(self._read, self._path(name))

    def read_json(self, name: str) -> Any:
        """None if the file is missing."""
        try:
            return json.loads(self.read(name))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, name: str, content: bytes | str, durable: bool = False) -> None:
        """With `durable`, the file also survives a power cut."""
        if not self.local:  # An object store shows an upload only once it is complete.
            self._put(name, content, durable)
            return
        (self.local / name).parent.mkdir(parents=True, exist_ok=True)
        partial = posixpath.join(posixpath.dirname(name), f".{uuid.uuid4().hex}{PARTIAL}")
        try:
            self._put(partial, content, durable)
            (self.local / partial).replace(self.local / name)
        finally:
            (self.local / partial).unlink(missing_ok=True)

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, json.dumps(value, indent=1, allow_nan=False) + "\n", durable=True)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            kind = self._info(name).type
            if kind == fs.FileType.Directory:
                self._ask(self.files.delete_dir, self._path(name))
            elif kind != fs.FileType.NotFound:
                self._ask(self.files.delete_file, self._path(name))

    def _path(self, name: str) -> str:
        return posixpath.join(self.root, name).rstrip("/")

    def _info(self, name: str) -> fs.FileInfo:
        return self._ask(self.files.get_file_info, self._path(name))

    def _read(self, path: str) -> bytes:
        """pyarrow asks an object store for the size and then for that many bytes.

        If the file is replaced in between, those are a part of the new one.
        """
        with self.files.open_input_file(path) as file:
            version, content = file.metadata(), bytes(file.read())
        checksum = not self.local and hashlib.md5(content, usedforsecurity=False).hexdigest()
        if not checksum or version.get("ETag") == f'"{checksum}"'.encode():
            return content
        with self.files.open_input_file(path) as file:  # A large or encrypted file has another tag.
            if file.metadata() != version:
                raise _ChangedError(f"{path} keeps changing")
        return content

    def _put(self, name: str, content: bytes | str, durable: bool) -> None:
        data = content.encode() if isinstance(content, str) else content

        def upload() -> None:
            with self.files.open_output_stream(self._path(name), compression=None) as stream:
                stream.write(data)

        if not self.local:
            self._ask(upload)
            return
        with (self.local / name).open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())

    def _ask(self, request: Callable[..., Answer], *arguments: Any) -> Answer:
        if self.local:
            return request(*arguments)
        answer = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._will_pass),
            wait=tenacity.wait_random_exponential(0.1, max=5),
            stop=tenacity.stop_after_delay(PATIENCE),
            before=lambda _: beat(),
            reraise=True,
        )(request, *arguments)
        self._answered.add(True)
        return answer

    def _will_pass(self, error: BaseException) -> bool:
        """A server that has never answered is more likely a wrong address than an outage."""
        unreached = _UNREACHED in str(error) and self._answered
        return isinstance(error, _ChangedError) or bool(unreached or _BUSY.search(str(error)))
