"""`trex-rl resume` finishes a sweep from its output alone."""

import json
import shutil
import subprocess
import sys
from itertools import count

import pytest
from helpers import QUICK, ROOT, lines, plan, rows, run
from in_process import Ran, Resumed

from trex_rl.config.schema import Config
from trex_rl.envs.robots.model_file import DEFAULT_MODEL
from trex_rl.experiment.execution import trial_run
from trex_rl.experiment.storage.records import Manifest
from trex_rl.experiment.storage.results import load_results
from trex_rl.experiment.storage.versions import driver_versions
from trex_rl.files import migrate
from trex_rl.files.store import Store

RELEASED = ROOT / "tests/released"


def at_report(number):
    seen = count(1)
    return lambda state: next(seen) == number


def stored(tmp_path, release):
    output = shutil.copytree(RELEASED / release, tmp_path / "stored")
    (unfinished,) = (each for each in load_results(Store(output)) if each.status != "done")
    return output, unfinished


@pytest.mark.parametrize("release", ["format-1", pytest.param("18e4230", marks=pytest.mark.system)])
def test_a_sweep_of_an_earlier_release_is_finished_and_its_results_are_untouched(tmp_path, release):
    output, unfinished = stored(tmp_path, release)
    others = (file for file in output.glob("trials/*/*") if unfinished.record.id not in file.parts)
    before = {file: file.read_bytes() for file in others if file.is_file()}
    curve, saved = lines(unfinished.folder.local), {"format-1": 640, "18e4230": 1472}[release]
    resumed = Resumed(output)
    assert resumed.steps == unfinished.record.budget - saved
    assert {result.status for result in load_results(Store(output), verify=True)} == {"done"}
    assert {file: file.read_bytes() for file in before} == before
    assert lines(unfinished.folder.local)[: len(curve)] == curve
    assert len(resumed.results[-1].state.codes) == 2


def test_a_trial_that_an_earlier_release_never_began_is_named_or_takes_another_seeds_config(
    cli, tmp_path
):
    output, unfinished = stored(tmp_path, "format-1")
    shutil.rmtree(unfinished.folder.local)
    refusal = cli("resume", output, expect=2).err
    assert f"1 trial cannot go on ({unfinished.record.id}). They never began" in refusal

    content = json.loads((output / "sweep.json").read_text())
    key, record = next(iter(content["trials"].items()))
    second = key.replace("-s0-", "-s1-")
    content["trials"][second] = record | {"id": second, "seed": 1}
    (output / "sweep.json").write_text(json.dumps(content))
    (result,) = Resumed(output).results
    assert (result.record.id, result.status) == (second, "done")
    assert result.metrics != load_results(Store(output))[0].metrics


@pytest.mark.system
def test_a_moved_sweep_finishes_as_it_would_have_without_its_files(cli, tmp_path):
    body = shutil.copytree(DEFAULT_MODEL.parent, tmp_path / "robots") / DEFAULT_MODEL.name
    walk = ["stage=walk", f"stage.model={body}", "timesteps=64"]
    start = Ran(tmp_path / "start", *walk).results[0].folder
    (tmp_path / "mine.yaml").write_text("algorithm.lr: 1e-3,1e-2\nextend_to: 128\n")
    command = [*walk, f"sweep={tmp_path / 'mine.yaml'}", f"init_from={start.location}"]
    whole = Ran(tmp_path / "whole", *command).results
    Ran(tmp_path / "stopped", *command, stop=at_report(1))
    output = (tmp_path / "stopped").rename(tmp_path / "moved")
    shutil.rmtree(tmp_path / "start")
    shutil.rmtree(body.parent)
    (tmp_path / "mine.yaml").unlink()
    assert "this carries on: trex-rl resume moved" in cli("status", output).out
    resumed = Resumed(output, "checkpoint_every=5").results
    assert [(r.record.id, r.metrics) for r in resumed] == [(r.record.id, r.metrics) for r in whole]
    assert "Nothing in moved is left to do" in cli("resume", output).out


def test_every_planned_config_is_stored_whole_and_small():
    trials = plan(
        "seed=range(8)", "algorithm.lr=0.1,0.2", "algorithm.hidden=[4],[4,4]", sweep="default"
    )
    manifest = Manifest(name="test", code="")
    for trial in trials:
        manifest.add(trial.record, trial.config)
    configs = Manifest.model_validate_json(manifest.model_dump_json()).configs
    assert all(
        Config.parse(migrate.config(configs.get(trial.record.id))) == trial.config
        for trial in trials
    )
    assert len(configs.model_dump_json()) < 400 * len(trials)


def test_a_search_draws_on_by_its_command_and_without_it_finishes_what_it_began(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(trial_run, "SLICE_SECONDS", 1e-4)
    file = tmp_path / "mine.yaml"
    file.write_text("algorithm.lr: interval(1e-4,1e-2)\n")
    command = [*QUICK, f"sweep={file}", "search={trials:3,rungs:1,confirm:1,confirm_seeds:1}"]

    def outcomes(output):
        return [(each.record.id, each.status) for each in load_results(Store(output))]

    Ran(tmp_path / "whole", *command)
    Ran(tmp_path / "stopped", *command, stop=at_report(2))
    orphan = shutil.copytree(tmp_path / "stopped", tmp_path / "orphan")
    Resumed(tmp_path / "stopped")
    assert outcomes(tmp_path / "stopped") == outcomes(tmp_path / "whole")
    file.unlink()
    assert "cannot draw or confirm more" in Resumed(orphan).planner.search_problem
    assert outcomes(orphan) == [(outcomes(tmp_path / "whole")[0][0], "done")]


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("algorithm.lr=0.1", "takes one value for resources"),
        ("resources.cpus=1,2", "takes one value for resources"),
        ("resources.cpu=1", "resources.cpu"),
        ("resources.cpus=9999", "needs 9999 CPUs"),
    ],
)
def test_a_resume_refuses_what_would_change_a_result_or_cannot_run(cli, tmp_path, override, cause):
    output, _ = stored(tmp_path, "format-1")
    assert cause in cli("resume", output, override, expect=2).err
    assert "not a sweep's output" in cli("resume", "nowhere", expect=2).err


def test_a_trial_notes_its_libraries_and_the_users_commit(smoke, tmp_path, monkeypatch):
    (versions,) = load_results(Store(smoke[0]))[0].state.versions
    assert {"trex-rl", "python", "mujoco", "torch", "ray"} <= versions.keys()
    monkeypatch.chdir(tmp_path)
    assert "commit" not in driver_versions()

    def git(*words):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    (tmp_path / "mine.py").write_text("a = 1")
    git("init")
    git("add", ".")
    git("commit", "-m", "Begin")
    assert driver_versions()["commit"] == git("rev-parse", "HEAD")
    (tmp_path / "mine.py").write_text("a = 22")
    assert driver_versions()["commit"] == git("rev-parse", "HEAD") + "-dirty"


DIES_AT_SHUTDOWN = """
import os, sys, threading, ray
from trex_rl.cli.main import main

def shutdown(*arguments, real=ray.shutdown, **options):
    threads = [each.name for each in threading.enumerate()]
    own = [name for name in threads if name.startswith("ThreadPool") or "(loop)" in name]
    assert len(own) == 1, own  # That of the log, which never calls Ray.
    real()
    os._exit(7)

ray.shutdown = shutdown
main(sys.argv[4:])
"""


@pytest.mark.system
def test_the_command_writes_its_results_before_rays_shutdown_can_end_it(tmp_path):
    output, _ = stored(tmp_path, "format-1")
    (output / "results.csv").unlink()
    printed = run("resume", output, prefix=[sys.executable, "-c", DIES_AT_SHUTDOWN], expect=7)
    assert [row["status"] for row in rows(output)] == ["done", "done"]
    assert (output / "report.html").exists()
    assert "Report:" in printed.stdout
