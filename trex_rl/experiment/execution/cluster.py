"""Connects to Ray, and checks before any trial that a cluster can do the work."""

import gc
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from trex_rl.config.schema import Resources
from trex_rl.errors import BadInputError
from trex_rl.experiment.execution.capacity import slots_on
from trex_rl.experiment.execution.shipping import runtime_env
from trex_rl.files.store import Store
from trex_rl.runtime.processes import repeating
from trex_rl.runtime.ray_startup import has_fixed_size, start_local_ray
from trex_rl.runtime.user_data import copy_data

PROBE_SECONDS = 120
LOOK_SECONDS = 2
LOST_SECONDS = 30
"""Without an answer from the head. After 60, Ray would end the driver without a word."""


@contextmanager
def connection(
    address: str | None, modules: Iterable[str], data: Mapping[str, Path] | None = None
) -> Iterator[None]:
    """`modules` are the user's own, and `data` the files that travel with them."""
    with tempfile.TemporaryDirectory() as name:
        try:
            if address is None:
                start_local_ray()
            else:
                environment = runtime_env(Path(name), modules)
                copy_data(data or {}, Path(name))
                _join(address, environment)
            yield
        finally:
            gc.collect()  # Freeing a handle calls Ray, from whichever thread collects it.
            ray.shutdown()


def _join(address: str, environment: dict[str, object] | None) -> None:
    try:
        ray.init(address, runtime_env=environment)
    except Exception as error:  # Refusals come as connection, runtime and authentication errors.
        raise BadInputError(
            f"Cannot join the cluster at RAY_ADDRESS={address}: {error}\nIf it wants a token, set "
            "RAY_AUTH_MODE=token and RAY_AUTH_TOKEN. From outside it, use http://HOST:8265."
        ) from None


def describe(resources: Resources) -> str:
    learner = f"{resources.cpus} CPU" + (f" and {resources.gpus:g} GPU" if resources.gpus else "")
    return f"{learner} on one node" + (
        f", and {resources.env_runners} more for rollout workers" if resources.env_runners else ""
    )


def check_fits(resources: Resources, say: Callable[[str], None]) -> None:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if slots_on(nodes, resources):
        return
    if has_fixed_size():
        cpus, gpus = ([node.get(kind, 0) for node in nodes] for kind in ("CPU", "GPU"))
        raise BadInputError(
            f"A trial needs {describe(resources)}. The cluster has {sum(cpus):g} CPUs and "
            f"{sum(gpus):g} GPUs, at most {max(cpus):g} CPUs a node, and cannot grow to fit it."
        )
    say(f"Waiting for the autoscaler: a trial needs {describe(resources)}.")


@contextmanager
def watching(
    on_nodes: Callable[[list[dict[str, float]]], None], on_loss: Callable[[], None]
) -> Iterator[None]:
    """Tells of the living nodes' resources, and of the death of the head or of this node's Ray.

    Either death leaves calls to Ray hanging, so one thread asks and another keeps the time.
    """
    own, answered, missed = ray.get_runtime_context().get_node_id(), threading.Event(), 0

    def ask() -> None:
        with suppress(ray.exceptions.RayError):
            alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
            on_nodes(list(alive.values()))
            answered.set()
            if own not in alive:
                on_loss()

    def count() -> None:
        nonlocal missed
        # Turns are counted, not seconds, because a driver that was suspended has missed nothing.
        missed = 0 if answered.is_set() else missed + 1
        answered.clear()
        if missed * LOOK_SECONDS >= LOST_SECONDS:
            on_loss()

    ask()
    with repeating(count, LOOK_SECONDS), repeating(ask, LOOK_SECONDS):
        yield


def check_storage(store: Store) -> None:
    """Every node that can run a trial must read what the driver writes, and write back."""
    name = f".probe-{uuid.uuid4().hex}"
    store.write(f"{name}/driver", "probe")
    probe: Any = ray.remote(num_cpus=0, max_retries=0)(_probe)
    asked = {
        probe.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote((store / name).location): node
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("CPU")
    }
    try:
        answered, _ = (
            ray.wait(list(asked), num_returns=len(asked), timeout=PROBE_SECONDS)
            if asked
            else ([], [])
        )
        for answer, node in asked.items():
            problem = _problem(answer) if answer in answered else f"no answer in {PROBE_SECONDS} s"
            if problem:
                raise BadInputError(
                    f"Node {node['NodeManagerHostname']} ({node['NodeManagerAddress']}) cannot use "
                    f"output={store}: {problem}. "
                    "Use a folder that all nodes share, or an S3 URI."
                )
    finally:
        store.remove(name)


def _probe(location: str) -> str:
    try:
        folder = Store(location)
        folder.read("driver")
        folder.write(uuid.uuid4().hex, "probe")
    except FileNotFoundError:
        return "it does not see the driver's files"
    except (OSError, BadInputError) as error:
        return str(error)
    return ""


def _problem(answer: ray.ObjectRef) -> str:
    try:
        return str(ray.get(answer))
    except (
        ray.exceptions.TaskUnschedulableError,
        ray.exceptions.NodeDiedError,
        ray.exceptions.WorkerCrashedError,
    ):
        return ""  # The node has just gone, which a sweep survives.
    except ray.exceptions.RayError as error:
        return str(error).strip().splitlines()[-1]
