"""Asks W&B's client how the user has set it up, and how its uploads are going."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import psutil
import wandb

from trex_rl.config.schema import WandbSettings
from trex_rl.errors import BadInputError
from trex_rl.runtime.processes import descendants

os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
os.environ.setdefault("WANDB_SILENT", "true")

LOOK_SECONDS = 0.2


@dataclass(frozen=True)
class Destination:
    mode: Literal["online", "offline", "disabled"]
    server: str = ""
    """Empty for the hosted service."""
    entity: str | None = None
    project: str = ""

    def __str__(self) -> str:
        online = self.mode == "online"
        return f"{self.server}/{self.entity or ''}/{self.project}" if online else self.mode


def has_key() -> bool:
    """Whether the client finds a key or an identity token. It neither prompts nor connects."""
    wandb.setup(wandb.Settings(mode="online", silent=True))
    try:
        return bool(wandb.login(prompt=False, verify=False))
    except wandb.Error as error:
        raise BadInputError(f"W&B refuses its login: {error}") from None


def require_key() -> None:
    if not has_key():
        wandb.teardown()
        raise BadInputError("There is no W&B key. Run `wandb login`, or set WANDB_API_KEY.")


def chosen_mode(settings: WandbSettings) -> str:
    """`auto` unless the sweep's settings, or else the client's, say more."""
    if settings.mode != "auto":
        return settings.mode
    mode = wandb.setup().settings.mode
    return {"offline": "offline", "dryrun": "offline", "disabled": "disabled"}.get(mode, "auto")


def destination(settings: WandbSettings) -> Destination:
    mode, client = chosen_mode(settings), wandb.setup().settings
    if mode == "disabled":
        return Destination("disabled")
    if mode == "online":
        require_key()
    online = mode != "offline" and has_key()
    server = "" if client.base_url == wandb.Settings().base_url else client.base_url
    entity = settings.entity or client.entity
    return Destination("online" if online else "offline", server, entity, settings.project)


def run_settings(timeout: float) -> wandb.Settings:
    """The run stands for a trial elsewhere, so nothing about this process belongs in it."""
    return wandb.Settings(
        console="off",
        disable_git=True,
        save_code=False,
        symlink=False,
        x_disable_meta=True,
        x_disable_stats=True,
        x_save_requirements=False,
        init_timeout=timeout,
        stop_fn=lambda: None,  # W&B's stop button would interrupt all the other runs.
    )


def until_silent(work: Callable[[], object], timeout: float, run: wandb.Run | None = None) -> None:
    """Does the work for as long as the run's uploads advance. The client has only deadlines."""
    done: Future[object] = Future()

    def do_work() -> None:
        try:
            done.set_result(work())
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=do_work, daemon=True).start()
    # A request that is repeated goes through the same states again, so only a new one counts.
    seen: set[object] = set()
    heard = time.monotonic()
    while not wait([done], LOOK_SECONDS).done:
        if run and (state := _upload_state(run)) not in seen:
            seen.add(state)
            heard = time.monotonic()
        if time.monotonic() - heard > timeout:
            raise TimeoutError(f"the server was silent for {timeout:g} s (wandb.timeout)")
    done.result()


def abandon() -> None:
    """Ends the client's service, which would otherwise hold up Python's exit for its server."""
    for process in descendants():
        with suppress(psutil.NoSuchProcess):
            if process.name() == "wandb-core":
                process.kill()
    with suppress(Exception, SystemExit):  # It misses its service, and passes on the exit status.
        wandb.teardown()


def _upload_state(run: wandb.Run) -> object:
    """The client tells this only to its progress bar. It is pinned, and a test guards the name."""
    assert run._interface
    try:
        answer = run._interface.deliver_poll_exit().wait_or(timeout=LOOK_SECONDS)
    except Exception:  # It is busy, or the run has just finished.
        return None
    status = answer.response.poll_exit_response
    return status.pusher_stats.uploaded_bytes, *_steps(status.operation_stats.operations)


def _steps(operations: Iterable[Any]) -> Iterator[tuple[str, str]]:
    for operation in operations:
        yield operation.desc, operation.progress
        yield from _steps(operation.subtasks)
