"""How many trials can run at a time."""

import logging
import math
import os
from collections.abc import Collection, Iterable

from trex_rl.config.schema import Resources
from trex_rl.experiment.execution.machine import (
    CONNECT_SECONDS,
    check_address,
    is_dashboard,
    is_loopback,
)
from trex_rl.runtime.ray_startup import QUIET, keep_ray_local, local_cpus

Node = dict[str, float]


def slots(nodes: Collection[Node], requests: Collection[Resources]) -> int:
    """Of the smallest trials. 0 if the nodes fit none."""
    fitting = max(slots_on(nodes, resources) for resources in requests)
    return min(fitting, limit(requests) or fitting)


def limit(requests: Iterable[Resources]) -> int | None:
    return min(filter(None, (resources.max_concurrent for resources in requests)), default=None)


def slots_on(nodes: Iterable[Node], resources: Resources) -> int:
    """How many such trials these nodes can run at once."""
    learners, cpus = 0.0, 0.0
    for node in nodes:
        by_gpu = node.get("GPU", 0) / resources.gpus + 1e-6 if resources.gpus else math.inf
        learners += int(min(node.get("CPU", 0) / resources.cpus, by_gpu))
        cpus += node.get("CPU", 0)
    return int(min(learners, cpus // resources.total_cpus))


def expected_nodes(address: str | None) -> list[Node]:
    """Before a sweep starts. None if a cluster does not tell, or has no workers yet."""
    if address is None:  # Counting this machine's GPUs would load Ray or torch.
        return [{"CPU": local_cpus(), "GPU": math.inf}]
    os.environ.update(QUIET)
    if is_loopback(address):
        keep_ray_local()
    try:
        check_address(address)
        import ray
        from ray.util.state import list_nodes

        if is_dashboard(address):
            listed = list_nodes(address, limit=10_000, timeout=CONNECT_SECONDS)
            nodes = [node.resources_total for node in listed if node.state == "ALIVE"]
        else:
            with ray.init(address, logging_level=logging.ERROR, log_to_driver=False):
                nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    except Exception:  # A plan is shown whatever the cluster's refusal; the real run names it.
        return []
    return nodes
