"""A file that lets trials run. Taking it away stops them, on any node and without Ray."""

import uuid
from contextlib import suppress

from trex_rl.files.store import Store

PREFIX = ".permit-"


class Permit:
    def __init__(self, store: Store) -> None:
        self._store, self.name = store, ""

    def grant(self) -> None:
        for name in self._store.names():  # Trials that have outlived an earlier driver stop too.
            if name.startswith(PREFIX):
                self._store.remove(name)
        self.name = f"{PREFIX}{uuid.uuid4().hex}"
        self._store.write(self.name, "Trials run for as long as this file is here.\n")

    def withdraw(self) -> None:
        name, self.name = self.name, ""
        if name:
            with suppress(OSError):
                self._store.remove(name)
