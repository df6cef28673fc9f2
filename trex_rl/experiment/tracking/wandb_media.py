"""Trials' videos and policies, and the comparison table, as W&B's objects."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import wandb

from trex_rl.experiment.storage.results import VIDEO, Result, setting_labels, whole_file
from trex_rl.files.store import Store
from trex_rl.training.policies import POLICY

SUMMARY_VIDEOS = 100
NAME_LETTERS = 128
"""The most that W&B takes for a name. Ours are cut at the front, since they end in a digest."""


class Media:
    """A missing or damaged file gives None. The client needs a path, so remote files are copied."""

    def __init__(self, copies: Path) -> None:
        self._copies = copies

    def video(self, result: Result, name: str) -> wandb.Video | None:
        file = self._local_file(result, name)
        return wandb.Video(file, format="mp4") if file else None

    def policy(self, result: Result) -> wandb.Artifact | None:
        if not (file := self._local_file(result, POLICY)):
            return None
        name = re.sub(r"[^A-Za-z0-9]", "-", result.record.id)[-NAME_LETTERS:]
        artifact = wandb.Artifact(name, type="model", metadata={"command": result.record.command})
        artifact.add_file(file, name=POLICY, skip_cache=True, policy="immutable")
        return artifact

    def comparison(self, results: Sequence[Result]) -> wandb.Table:
        labels = setting_labels(results)
        names = list(dict.fromkeys(name for result in results for name in result.metrics))
        table = wandb.Table(
            columns=["trial", "algorithm", "stage", "seed", "setting", "status", *names, "video"]
        )
        videos = 0
        for result in results:
            record, video = result.record, None
            if videos < SUMMARY_VIDEOS and result.status == "done":
                video = self.video(result, VIDEO)
                videos += video is not None
            asked = [record.id, record.algorithm, record.stage, record.seed, labels[record.setting]]
            table.add_data(*asked, result.status, *map(result.metrics.get, names), video)
        return table

    def drop_copies(self) -> None:
        """After a run has finished. `Run.log` has copied the videos of those still open."""
        shutil.rmtree(self._copies, ignore_errors=True)

    def _local_file(self, result: Result, name: str) -> str | None:
        if not (content := whole_file(result.folder, result.state, name)):
            return None
        if result.folder.local:
            return str(result.folder.local / name)
        copy = Store(self._copies / result.record.id)
        copy.write(name, content)
        return f"{copy.root}/{name}"
