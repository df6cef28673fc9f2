"""How many trials can run at a time, asked before a sweep starts."""

import logging
import math
import os
from collections.abc import Collection, Iterable

from trex_rl.config.schema import Resources
from trex_rl.experiment.execution.machine import CONNECT_SECONDS, check_address, is_dashboard
from trex_rl.runtime.ray_startup import QUIET, keep_ray_local, local_cpus


def slots(requests: Collection[Resources], address: str | None) -> int | None:
    """None if a cluster does not tell, or has no workers yet, and no limit is set."""
    nodes = _nodes(address) if address else [{"CPU": local_cpus(), "GPU": math.inf}]
    # Counting this machine's GPUs would load Ray or torch, so only its cores limit the plan.
    fitting = min(slots_on(nodes, resources) for resources in requests)
    limits = [fitting, *(resources.max_concurrent for resources in requests)]
    return min(filter(None, limits), default=None)


def slots_on(nodes: Iterable[dict[str, float]], resources: Resources) -> int:
    """How many such trials these nodes can run at once."""
    learners, cpus = 0.0, 0.0
    for node in nodes:
        by_gpu = node.get("GPU", 0) / resources.gpus + 1e-6 if resources.gpus else math.inf
        learners += int(min(node.get("CPU", 0) / resources.cpus, by_gpu))
        cpus += node.get("CPU", 0)
    return int(min(learners, cpus // resources.total_cpus))


def _nodes(address: str) -> list[dict[str, float]]:
    os.environ.update(QUIET)
    if address.startswith(("127.0.0.1:", "localhost:")):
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
