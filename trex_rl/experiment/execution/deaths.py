"""Finds out why a trial's process ended without a result."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from trex_rl.experiment.planning.trial import Attempt
from trex_rl.experiment.storage.records import State
from trex_rl.files.store import Store
from trex_rl.heartbeat import cause_of_death, was_silent
from trex_rl.runtime.ray_startup import session_folder

ANSWER_SECONDS = 60


class SpentWorkerError(Exception):
    """Carries an attempt's result out of a worker that is not to be used again."""

    def __str__(self) -> str:
        return f"This worker is replaced. {self.args[0].get('error', 'Its memory has grown.')}"


def report_file(token: str) -> Path:
    """Where, on its node, an attempt's stack is written if it crashes or falls silent."""
    return session_folder() / f"stack-{token}.txt"


def carried_result(error: BaseException | None) -> dict[str, Any] | None:
    """The result of an attempt whose process lived to tell it."""
    if not isinstance(error, RayTaskError):
        return None
    if isinstance(error.cause, SpentWorkerError):
        return dict(error.cause.args[0])
    return {"error": f"{type(error.cause).__name__}: {error.cause}"}


def inquest(attempt: Attempt, error: BaseException | None) -> dict[str, Any]:
    """The result of an attempt whose process died. It asks the node, which can take seconds."""
    # Ray itself raises only subclasses. `surviving_memory_kills` makes this one.
    if type(error) is RayActorError:
        return {"error": "Ray ended it because its node ran out of memory."}
    if isinstance(error, RayActorError) and error.actor_init_failed:
        return {"error": f"Its worker could not start: {str(error).strip().splitlines()[-1]}"}
    cause = None
    with suppress(OSError, RayError):
        node = State.read(Store(attempt.output) / attempt.path).node
        cause = _ask(node, attempt.token) if node else ""
    if cause is None:
        return {"error": "Its node was lost."}
    unknown = "Its process died: it was killed, ran out of memory or left without a word."
    return {"error": cause or unknown, "retry": not was_silent(cause)}


def _ask(node: str, token: str) -> str:
    there = NodeAffinitySchedulingStrategy(node, soft=False)
    task: Any = ray.remote(num_cpus=0, max_retries=0)(_read_report)
    answer = task.options(scheduling_strategy=there).remote(token)
    return str(ray.get(answer, timeout=ANSWER_SECONDS))


def _read_report(token: str) -> str:
    file = report_file(token)
    with suppress(FileNotFoundError):
        report = file.read_text(errors="replace")
        file.unlink()
        print(report, end="")  # Ray passes it on to the driver's log.
        return cause_of_death(report)
    return ""
