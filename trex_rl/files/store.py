"""A folder, local or behind a URI, whose files appear whole or not at all."""

import hashlib
import json
import os
import posixpath
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import tenacity

from trex_rl.errors import BadInputError
from trex_rl.heartbeat import beat

# S3 clients ask the cloud's metadata address for credentials; a user who wants that sets "false".
os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")

from pyarrow import fs

from trex_rl.files.s3 import S3Connection, without_keys

FORMAT = 2
"""Of all that is stored. A change to the files raises it, and needs a migration."""
PARTIAL = ".partial"
REREADS = 20
"""Of a file that is replaced while it is read."""

Answer = TypeVar("Answer")


class _ChangedError(OSError):
    """The file was replaced while it was read."""


class Store:
    def __init__(self, location: str | Path) -> None:
        text = str(location)
        self._files: fs.FileSystem | S3Connection
        self.local: Path | None = None
        try:
            if text.startswith("s3://"):
                self._files = connection = S3Connection(text)
                self.root = connection.path
            else:
                self._open_plainly(text)
        except (ValueError, OSError) as error:
            raise BadInputError(without_keys(f"Cannot open {text}: {error}")) from None
        self.root = self.root.rstrip("/")
        self.location = str(self.local or text)
        """What opens the same store on another node."""

    def __str__(self) -> str:
        """For people: short, and without the credentials that a URI may hold."""
        if self.local:
            inside = self.local.is_relative_to(Path.cwd())
            return str(self.local.relative_to(Path.cwd()) if inside else self.local)
        return without_keys(self.location)

    def __truediv__(self, name: str) -> "Store":
        child = object.__new__(Store)
        child._files, child.root = self._files, posixpath.join(self.root, name)
        child.local = self.local and self.local / name
        base, mark, query = (
            self.location.partition("?") if not self.local else (self.location, "", "")
        )
        child.location = f"{base.rstrip('/')}/{name}{mark}{query}"
        return child

    @property
    def files(self) -> fs.FileSystem:
        return self._files.client if isinstance(self._files, S3Connection) else self._files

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

    def _open_plainly(self, text: str) -> None:
        if "://" in text:
            files, self.root = fs.FileSystem.from_uri(text)
        else:
            files, self.root = fs.LocalFileSystem(), Path(text).expanduser().resolve().as_posix()
        self._files = files
        self.local = Path(self.root) if isinstance(files, fs.LocalFileSystem) else None

    def _path(self, name: str) -> str:
        return posixpath.join(self.root, name).rstrip("/")

    def _info(self, name: str) -> fs.FileInfo:
        return self._ask(self.files.get_file_info, self._path(name))

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(_ChangedError),
        wait=tenacity.wait_random_exponential(0.1, max=5),
        stop=tenacity.stop_after_attempt(REREADS),
        reraise=True,
    )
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
        # The client may repeat a request for minutes. Meanwhile this thread takes signals, and
        # shows that it is alive.
        with ThreadPoolExecutor(1) as thread:
            answer = thread.submit(request, *arguments)
            while not wait([answer], timeout=0.2).done:
                beat()
        beat()
        return answer.result()
