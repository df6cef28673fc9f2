"""One driver per output. A dead driver's lock is no obstacle.

The lease says who is running, and its age by the store's own clock says whether that one lives.
The right to run is the claim: a file named for one driver, written once and deleted by the next.
A driver that was held up can overwrite the lease, but it cannot get its claim back.
"""

import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from trex_rl.errors import BadInputError
from trex_rl.files.store import Store
from trex_rl.runtime.processes import find_process, repeating

LEASE = "driver.json"
CLAIM = ".driver-"
HEARTBEAT = 5
STALE = 30
"""Seconds of silence after which a driver on another machine counts as dead."""


def live_driver(store: Store) -> str | None:
    """Who is running this sweep, if anyone."""
    lease = _lease(store)
    if lease is None:
        return None
    if lease["host"] == socket.gethostname():
        alive = find_process(lease["pid"], lease["started"]) is not None
    else:
        try:
            now = store.now()
        except OSError:  # Someone who may only read the output can still ask for its status.
            now = time.time()
        alive = now - (store.modified(LEASE) or 0) < STALE
    return f"process {lease['pid']} on {lease['host']}" if alive else None


@contextmanager
def driver_lock(store: Store) -> Iterator[threading.Event]:
    """Gives an event that is set if another driver takes over, having found this one silent."""
    claim, lost = f"{CLAIM}{uuid.uuid4().hex}", threading.Event()
    own = psutil.Process()
    lease = {"host": socket.gethostname(), "pid": os.getpid(), "started": own.create_time()}

    def renew() -> None:
        store.write_json(LEASE, {**lease, "beat": time.time()})

    def beat() -> None:
        with suppress(OSError):
            if store.exists(claim):
                renew()
            else:
                lost.set()

    # In this order, so that whoever sees a claim also sees the lease of the one that made it.
    earlier = _claims(store)
    _wait_out_other_driver(store)
    renew()
    _claim(store, claim, earlier)
    try:
        renew()
        with repeating(beat, HEARTBEAT):
            yield lost
    finally:
        with suppress(OSError):  # What is left behind goes stale.
            if store.exists(claim):
                store.remove(LEASE)
                store.remove(claim)


def _claim(store: Store, claim: str, earlier: set[str]) -> None:
    """Of two drivers that start together, at least one sees the other. The lower name stays."""
    for name in earlier:
        store.remove(name)
    store.write(claim, "claim")
    deadline = time.monotonic() + HEARTBEAT
    while rivals := _claims(store) - {claim}:
        if min(rivals) < claim or time.monotonic() > deadline:
            store.remove(claim)
            raise _taken(store, "another process")
        time.sleep(0.1)


def _claims(store: Store) -> set[str]:
    return {name for name in store.names() if name.startswith(CLAIM)}


def _lease(store: Store) -> dict[str, Any] | None:
    """A damaged one holds nobody up."""
    with suppress(ValueError):
        lease = store.read_json(LEASE)
        if isinstance(lease, dict) and {"host", "pid", "started"} <= lease.keys():
            return lease
    return None


def _wait_out_other_driver(store: Store) -> None:
    """A lease from another machine is alive if it is renewed before it goes stale."""
    first = _lease(store)
    while other := live_driver(store):
        if first is None or first["host"] == socket.gethostname() or _lease(store) != first:
            raise _taken(store, other)
        time.sleep(1)


def _taken(store: Store, other: str) -> BadInputError:
    return BadInputError(f"{store} is in use by {other}. Wait for it, or choose another output.")
