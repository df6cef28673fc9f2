"""Sweeps from Python: running one, and reading what it left."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pandas

from trex_rl.config.overrides import spell
from trex_rl.errors import BadInputError, unknown
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.experiment.storage.records import read_metrics
from trex_rl.experiment.storage.results import Result, load_results, swept_keys
from trex_rl.files.store import Store
from trex_rl.report.comparison import compare
from trex_rl.report.table import results_rows, swept_column
from trex_rl.training.policies import read_policy


class TrialResult:
    def __init__(self, result: Result) -> None:
        record = result.record
        self.id, self.algorithm, self.stage, self.seed = (
            record.id, record.algorithm, record.stage, record.seed,
        )  # fmt: skip
        self.status: str = result.status
        self.metrics = result.metrics
        """Of the final evaluation."""
        self.overrides = record.values
        self.folder = result.folder.location

    def __repr__(self) -> str:
        return f"<TrialResult {self.id}, {self.status}>"

    @cached_property
    def policy(self) -> OnnxPolicy:
        """Call it with one observation, or with a row for each robot."""
        return OnnxPolicy(read_policy(self.folder, self.stage), self.id)


class SweepResult:
    """A sweep's output, as it was when this first read it."""

    def __init__(self, output: str | Path) -> None:
        self._store = Store(output)
        self.output = self._store.location

    def __repr__(self) -> str:
        return f"<SweepResult {self._store}>"

    @property
    def trials(self) -> list[TrialResult]:
        return [TrialResult(result) for result in self._results]

    @cached_property
    def table(self) -> pandas.DataFrame:
        """What `results.csv` holds."""
        header, *rows = results_rows(self._results)
        table = pandas.DataFrame(rows, columns=header)
        metrics = header[header.index("episode_return") : -1]
        return table.astype(dict.fromkeys(metrics, float))

    def curves(self) -> pandas.DataFrame:
        """A row for each line of each trial's `metrics.jsonl`."""
        named = ["trial", "algorithm", "stage", "seed"]
        named += map(swept_column, swept_keys(self._results))
        rows = [
            trial | line
            for trial, result in zip(
                self.table[named].to_dict("records"), self._results, strict=True
            )
            for line in read_metrics(result.folder)
        ]
        table = pandas.DataFrame(rows, columns=None if rows else [*named, "timesteps"])
        empty = [name for name in table if name not in named and table[name].isna().all()]
        return table.astype(dict.fromkeys(empty, float))

    def best(self, stage: str | None = None) -> TrialResult:
        """The best seed of the setting that leads the stage, by default of the last stage.

        Passing the gate comes before the score, among settings and among seeds.
        """
        stages = list(dict.fromkeys(result.record.stage for result in self._results))
        comparisons = compare(self._results)
        stage = stage or stages[-1]
        named = [each for each in comparisons if stage in (each.stage, each.title)]
        if not named:
            raise BadInputError(unknown("stage", stage, stages))
        if len(named) > 1:
            titles = ", ".join(repr(each.title) for each in named)
            raise BadInputError(f"{stage} was tested in several ways. Name one of {titles}.")
        (comparison,) = named
        if comparison.leader is None:
            raise BadInputError(f"{stage} has no best trial. {comparison.verdict}")
        return TrialResult(comparison.leader.best_first()[0])

    @cached_property
    def _results(self) -> list[Result]:
        return load_results(self._store, verify=True)


def load(output: str | Path) -> SweepResult:
    """A sweep's folder or URI, finished or not. No code of the user's is run."""
    result = SweepResult(output)
    _ = result.table  # Bad input is refused here, not at first use.
    return result


def sweep(*arguments: str, output: str | Path | None = None) -> SweepResult:
    """Runs `trex-rl sweep` with these arguments. Trials that fail are in the table, as `failed`.

    The driver gets a process of its own, because it starts and stops Ray, takes over signals
    and redirects output. It also sees the user's modules as they are now, not as first imported.
    """
    if output is not None:
        arguments = (*arguments, f"output={spell(str(output))}")
    with tempfile.TemporaryDirectory() as folder:
        receipt = Path(folder, "output")
        status, complaints = _run(["sweep", f"--receipt={receipt}", *map(str, arguments)])
        if status == 2:
            # An option that does not exist is refused before there is a receipt.
            refusal = receipt.read_text(encoding="utf-8") if receipt.exists() else complaints
            raise BadInputError(refusal.strip())
        print(complaints, end="", file=sys.stderr)
        if not receipt.exists() or status not in (0, 1):
            raise RuntimeError(f"The sweep ended with status {status}. {complaints}".strip())
        return SweepResult(receipt.read_text(encoding="utf-8"))


def _run(arguments: Sequence[str]) -> tuple[int, str]:
    """Passes on what the command prints. Returns its status and what it wrote to stderr."""
    environment = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "PYTHONUTF8": "1"}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as complaints:
        with subprocess.Popen(
            [sys.executable, "-m", "trex_rl", *arguments],
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
            encoding="utf-8",
        ) as driver:
            try:
                for line in driver.stdout or ():
                    print(line, end="", flush=True)
            except BaseException:
                driver.terminate()  # Its trials save first.
                driver.communicate()
                raise
        complaints.seek(0)
        return driver.returncode, complaints.read()
