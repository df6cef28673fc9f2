"""Checks that need no Ray: the address, this machine's size, and the output."""

import socket
import uuid
from collections.abc import Iterable
from urllib.parse import urlsplit

from trex_rl.config.schema import Resources
from trex_rl.errors import BadInputError
from trex_rl.files.store import Store
from trex_rl.runtime.ray_startup import local_cpus

CONNECT_SECONDS = 10


def is_dashboard(address: str) -> bool:
    return address.startswith(("http://", "https://"))


def is_loopback(address: str | None) -> bool:
    return address is None or address.startswith(("127.0.0.1:", "localhost:"))


def check_place(requests: Iterable[Resources], address: str | None) -> None:
    if address:
        check_address(address)
    else:
        _check_fits_here(requests)


def check_address(address: str) -> None:
    """Ray itself would retry a dead address for minutes."""
    if address == "auto":
        return
    if "://" in address and not is_dashboard(address):
        raise BadInputError(
            f"RAY_ADDRESS={address} is not supported. Give the dashboard, http://HOST:8265, "
            "or on one of the cluster's nodes, HOST:6379."
        )
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme, 6379)
        socket.create_connection((parts.hostname, port), CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise BadInputError(f"Nothing answers at RAY_ADDRESS={address}: {error}.") from None


def _check_fits_here(requests: Iterable[Resources]) -> None:
    for resources in requests:
        if resources.total_cpus > local_cpus():
            raise BadInputError(
                f"A trial needs {resources.total_cpus} CPUs (resources.cpus={resources.cpus} and "
                f"resources.env_runners={resources.env_runners}), but this machine has "
                f"{local_cpus()}."
            )
        if resources.gpus:
            import torch  # It takes seconds to load.

            if resources.gpus > torch.cuda.device_count():
                raise BadInputError(
                    f"resources.gpus={resources.gpus:g}, but torch {torch.__version__} finds "
                    f"{torch.cuda.device_count()} CUDA devices on this machine."
                )


def check_writable(store: Store) -> None:
    probe = f".probe-{uuid.uuid4().hex}"
    try:
        store.write(probe, "probe")
        store.remove(probe)
    except OSError as error:
        hint = (
            ""
            if store.local
            else " On a cloud machine with a role, set AWS_EC2_METADATA_DISABLED=false."
        )
        raise BadInputError(
            f"Cannot write to output={store}: {error.strerror or error}.{hint}"
        ) from None
