"""A W&B workspace for one sweep."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import wandb
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces

from trex_rl.config.schema import WandbSettings
from trex_rl.evaluation.metrics import EIGHT
from trex_rl.experiment.storage.records import read_metrics
from trex_rl.experiment.storage.results import VIDEO, Result, swept_keys
from trex_rl.experiment.tracking.logged import final_row, stage_copy
from trex_rl.experiment.tracking.wandb_client import destination
from trex_rl.experiment.tracking.wandb_runs import config_key
from trex_rl.files.store import Store

SHOWN_RUNS = 100
"""In a panel. W&B's default of 10 would leave out whole stages."""


def build_workspace(
    store: Store, results: Sequence[Result], entity: str, project: str
) -> workspaces.Workspace:
    stages = dict.fromkeys(result.record.stage for result in results)
    keys = swept_keys(results)
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name=_without_symbols(f"trex-rl {store.name}"),
        sections=[
            _section(stage, [each for each in results if each.record.stage == stage], keys)
            for stage in stages
        ],
        settings=workspaces.WorkspaceSettings(x_axis="timesteps", max_runs=SHOWN_RUNS),
        # As an object, Config("sweep") would be renamed to "Sweep", the title of W&B's own field.
        runset_settings=workspaces.RunsetSettings(
            filters=f'Config("sweep") == {_literal(store.name)}'
        ),
    )


def save_workspace(store: Store, results: Sequence[Result], settings: WandbSettings) -> str:
    """Its address."""
    entity = destination(settings).entity or wandb.Api().default_entity
    return str(build_workspace(store, results, str(entity), settings.project).save().url)


def _section(stage: str, members: Sequence[Result], keys: Sequence[str]) -> workspaces.Section:
    """Panels cannot filter runs, so each stage's read the copies that runs log under its name."""
    objective = members[0].record.objective
    names = ["episode_return", "episode_length", f"eval/{objective}"]
    names = [name for name in names if _may_log(members, name)]
    names += [
        f"eval/{name}"
        for name in EIGHT
        if any(each.metrics.get(name) is not None for each in members)
    ]
    shown: list[Any] = [
        panels.LinePlot(
            title=name,
            x="timesteps",
            y=[stage_copy(stage, name)],
            groupby="algorithm.name",
            groupby_aggfunc="mean",
            groupby_rangefunc="minmax",
        )
        for name in dict.fromkeys(names)
    ]
    done = [each for each in members if each.status == "done"]
    if not done or any(each.folder.exists(VIDEO) for each in done):
        shown.append(panels.MediaBrowser(media_keys=[stage_copy(stage, "video")]))
    columns: list[Any] = [panels.Config("algorithm.name")]
    for key in keys:
        if records := [each.record for each in members if key in each.record.values]:
            # A key that differs only between commands was no axis of either.
            group = "swept" if all(key in record.swept for record in records) else "overrides"
            columns.append(panels.Config(f"{group}.{config_key(key)}"))
    columns.append(panels.SummaryMetric(stage_copy(stage, f"eval/{objective}")))
    axes = [panels.ParallelCoordinatesPlotColumn(column) for column in columns]
    shown.append(panels.ParallelCoordinatesPlot(columns=axes))
    return workspaces.Section(name=stage, panels=shown, is_open=True)


def _may_log(members: Sequence[Result], name: str) -> bool:
    """Whether one of the trials has a value of it, or can still get one."""
    return any(
        each.status == "unfinished"
        or any(row.get(name) is not None for row in [final_row(each), *read_metrics(each.folder)])
        for each in members
    )


def _without_symbols(name: str) -> str:
    """The library takes every symbol in a workspace's name for an emoji, even = and +."""
    refused = ("So", "Sk", "Sm", "Sc", "Cs")
    return "".join(" " if unicodedata.category(letter) in refused else letter for letter in name)


def _literal(text: str) -> str:
    """With every letter escaped: the library rewrites =, < and > even inside a filter's strings."""
    return "'" + "".join(f"\\U{ord(letter):08x}" for letter in text) + "'"
