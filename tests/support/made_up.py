"""Results with chosen scores, for the statistics and the report."""

import asyncio
import json
import threading
from contextlib import contextmanager
from functools import cache

from aiohttp import web
from helpers import plan

from trex_rl.experiment.storage.records import METRICS, Manifest, State
from trex_rl.experiment.storage.results import EVALUATION, Result
from trex_rl.files.digests import digest
from trex_rl.files.store import Store
from trex_rl.report import watch


@cache
def _template():
    return plan()[0].record


def results(name, scores, folder="nowhere", metrics=None, **changes):
    """A score may also be a status, or None for an empty one. Lists in `metrics` go by seed."""
    made = []
    for seed, score in enumerate(scores):
        setting = f"{digest(name)}-{changes.get('stage', 'balance')}"
        record = _template().model_copy(
            update={
                "id": f"{setting}-{changes.get('role', '')}-{seed}",
                "seed": seed,
                "setting": setting,
                "fingerprint": "",
                "values": {"name": name},
                "swept": ["name"],
                "gate": {},
                **changes,
            }
        )
        status = score if isinstance(score, str) else "done"
        state, measured = State(status="unfinished" if status == "running" else status), {}
        if status != "unfinished":
            state.run_id, state.timesteps, state.seconds, state.progress = "run", 1000, 100, 0.5
        if status == "running":
            state.activity = "training"
        if status == "done":
            state.episodes = 30
            measured = {
                key: value[seed] if isinstance(value, list) else value
                for key, value in {record.objective: score, **(metrics or {})}.items()
            }
        made.append(Result(record, Store(folder) / record.path, state, measured))
    return made


def log_curve(result, evaluations=None, pace=10.0):
    """A rising curve of 10 rows, `pace` seconds apart. `evaluations` holds some rows' metrics."""
    rows = [
        {
            "timesteps": 100 * row,
            "seconds": pace * row,
            "episode_return": (result.score or 1) * row / 10,
            "episode_length": 5.0 * row,
            "reward/alive": 1.0,
            "reward/speed": row / 10,
            **{f"eval/{key}": value for key, value in (evaluations or {}).get(row, {}).items()},
        }
        for row in range(1, 11)
    ]
    result.folder.write(METRICS, "".join(json.dumps(row) + "\n" for row in rows))


def stored(folder, *groups):
    """Writes results that were made in this folder as a sweep's files."""
    made, store = [result for group in groups for result in group], Store(folder)
    Manifest(name="made", code="", trials={each.record.id: each.record for each in made}).write(
        store
    )
    for result in (result for result in made if result.state.run_id):
        result.state.write(result.folder)
        result.folder.write_json(EVALUATION, result.metrics)
        if not result.folder.exists(METRICS):
            log_curve(result)
    return store


@contextmanager
def serving(store):
    """The server of `report --watch`, on a thread. Gives its host and port."""
    loop, runner = asyncio.new_event_loop(), web.AppRunner(watch.application([store]))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def wait_for(task):
        asyncio.run_coroutine_threadsafe(task, loop).result()

    try:
        listener = watch.listen(0)
        wait_for(runner.setup())
        wait_for(web.SockSite(runner, listener).start())
        yield listener.getsockname()
    finally:
        wait_for(runner.cleanup())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
