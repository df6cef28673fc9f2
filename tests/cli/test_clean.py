import re
import shutil

import pytest
from in_process import Ran

from trex_rl.experiment.execution import trial_run
from trex_rl.experiment.storage.lock import driver_lock
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store
from trex_rl.report.wording import disk_size

SWEEP = [
    "stage=balance,locomotion", "locomotion.episode_steps=20", "balance.push_interval=0.1",
    "checkpoint_every=1e-9", "seed=0,1",
]  # fmt: skip


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """Seed 0's chain is done. Seed 1's first stage is, and its second was killed halfway."""
    output, ended = tmp_path_factory.mktemp("stopped"), []

    def stop(state):
        ended.append(state.status == "done")
        return sum(ended) == 3 and state.timesteps == 128

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trial_run, "SLICE_SECONDS", 1e-4)
        Ran(output, *SWEEP, stop=stop)
    (output / "wandb/offline-run-1").mkdir(parents=True)
    (output / "wandb/offline-run-1/log").write_text("a view")
    (output / "wandb/offline-run-1/link").symlink_to(output / "trials")
    (output / ".cut-short.partial").write_text("half")
    (output / "my notes.txt").write_text("mine")
    return output


@pytest.fixture
def output(stopped, tmp_path):
    return shutil.copytree(stopped, tmp_path / "sweep", symlinks=True)


def contents(output):
    return {file: file.read_bytes() for file in output.rglob("*") if file.is_file()}


def checkpoints(output):
    return [len(list(folder.glob("checkpoint-*"))) for folder in sorted(output.glob("trials/*"))]


@pytest.mark.parametrize(("options", "left"), [([], [1, 1, 1, 2]), (["--all"], [0, 1, 0, 2])])
@pytest.mark.system
def test_it_frees_what_it_lists_and_the_sweep_carries_on(cli, output, options, left):
    before = contents(output)
    listed = cli("clean", output, *options).out
    assert (contents(output), checkpoints(output)) == (before, [2, 2, 2, 2])

    printed = cli("clean", output, *options, "--yes").out
    after = contents(output)
    assert after.items() <= before.items()
    gone = before.keys() - after.keys()
    assert all(re.search(r"checkpoint-|\.partial|offline-run", str(file)) for file in gone)
    freed = disk_size(sum(len(before[file]) for file in gone))
    assert f"To free {freed}:" in listed
    assert f"Freed {freed}." in printed
    assert checkpoints(output) == left
    assert "Nothing to remove" in cli("clean", output, *options).out
    assert not any(result.damage for result in load_results(Store(output), verify=True))
    ran = Ran(output, *SWEEP)
    assert (ran.steps, {result.status for result in ran.results}) == (128, {"done"})


@pytest.mark.parametrize("damaged", ["policy.onnx", "checkpoint-000000000256.safetensors"])
def test_a_damaged_trial_keeps_what_can_rebuild_it(cli, output, damaged):
    (file,) = output.glob(f"trials/*locomotion-s0*/{damaged}")
    file.write_bytes(b"")
    cli("clean", output, "--all", "--yes")
    assert checkpoints(output)[2] == 2


def test_it_refuses_while_a_driver_runs_and_outside_a_sweep(cli, output, tmp_path):
    with driver_lock(Store(output)):
        assert "is in use by" in cli("clean", output, "--yes", expect=2).err
    assert checkpoints(output) == [2, 2, 2, 2]
    assert "not a sweep's output" in cli("clean", "nowhere", "--yes", expect=2).err
    assert not (tmp_path / "nowhere").exists()
