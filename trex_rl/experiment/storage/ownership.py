"""One writer per trial. A worker can outlive its node or its driver, and must not write then.

A worker never writes to a file's real name. It stages the content under a name of its own attempt,
checks that it still owns the folder, and has the store move that into place. Whoever takes the
folder changes the owner first and then deletes what is staged. So a stale worker either fails the
check or finds nothing to move, however long it was held up in between.
"""

from contextlib import suppress

from trex_rl.files.store import PARTIAL, Store

OWNER = ".owner"


class SupersededError(RuntimeError):
    """The folder belongs to a later attempt, or this node does not see the driver's files."""


def hand_over(folder: Store, token: str) -> None:
    """From here on, only the attempt with this token can write. An empty one stands for none."""
    folder.write_json(OWNER, token)
    for name in folder.names():
        if name.endswith(PARTIAL):
            folder.remove(name)


class OwnedFolder(Store):
    """A trial's folder as one attempt sees it."""

    def __init__(self, folder: Store, token: str) -> None:
        vars(self).update(vars(folder))
        self._token = token
        self._staged: set[str] = set()

    def check(self) -> None:
        try:
            owner = self.read(OWNER)
        except FileNotFoundError:
            raise SupersededError(
                f"This node does not see {self}. Use a shared folder or an S3 URI as output."
            ) from None
        if f'"{self._token}"'.encode() not in owner:
            raise SupersededError("A later attempt has taken over this trial.")

    def write(self, name: str, content: bytes | str, durable: bool = False) -> None:
        staged = f".{self._token}-{name.replace('/', '-')}{PARTIAL}"
        self._staged.add(staged)
        try:
            self._put(staged, content, durable)
            self.check()
            self._publish(staged, name)
        except OSError:
            self.check()
            raise
        finally:
            if self.local or durable:  # On S3, the next write replaces it for fewer requests.
                self._discard(staged)

    def remove(self, name: str) -> None:
        self.check()
        super().remove(name)

    def close(self) -> None:
        for staged in list(self._staged):
            self._discard(staged)

    def _publish(self, staged: str, name: str) -> None:
        if self.local:
            (self.local / name).parent.mkdir(exist_ok=True)
            (self.local / staged).replace(self.local / name)
        else:
            self._ask(self.files.copy_file, self._path(staged), self._path(name))

    def _discard(self, staged: str) -> None:
        self._staged.discard(staged)
        with suppress(OSError):
            self._ask(self.files.delete_file, self._path(staged))
