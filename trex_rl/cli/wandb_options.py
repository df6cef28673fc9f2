"""What `sync` and `dashboard` share."""

import argparse
from contextlib import suppress
from typing import Any

from trex_rl.config.schema import WandbSettings
from trex_rl.errors import BadInputError, unknown
from trex_rl.experiment.storage.results import Result, load_results
from trex_rl.experiment.tracking.wandb_client import require_key
from trex_rl.files.store import Store
from trex_rl.training.configs import read_trial_config

KEYS = ("wandb.project", "wandb.entity", "wandb.timeout")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="the sweep's folder or URI")
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help=f"{', '.join(KEYS)}, if not the sweep's"
    )


def open_sweep(arguments: argparse.Namespace) -> tuple[Store, list[Result], WandbSettings]:
    store = Store(arguments.output)
    results = load_results(store)
    values = {**_stored_settings(store, results), "mode": "online"}
    for key, _, value in (override.partition("=") for override in arguments.overrides):
        if key not in KEYS:
            raise BadInputError(unknown("key", key, KEYS))
        values[key.removeprefix("wandb.")] = value
    settings = WandbSettings.parse(values, "wandb.")
    require_key()
    return store, results, settings


def _stored_settings(store: Store, results: list[Result]) -> dict[str, Any]:
    started = [result for result in results if result.state.run_id]
    for result in started:
        with suppress(BadInputError, OSError, KeyError, TypeError, ValueError):
            return dict(read_trial_config(result.folder)["wandb"])
    if any(result.state.timesteps for result in started):
        raise BadInputError(f"No trial of {store} has a config.yaml that can be read.")
    raise BadInputError(f"No trial of {store} has started yet.")
