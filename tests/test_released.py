"""The two promises, against what tests/support/recording.py recorded from the first release."""

import json
import platform
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import recording
from helpers import lines, rows, run

RELEASED = Path(__file__).with_name("released")
STAGES, IDS = (json.loads((RELEASED / f"{name}.json").read_text()) for name in ("stages", "ids"))


@pytest.mark.parametrize("stage", STAGES)
def test_environments_repeat_their_trajectories(stage):
    if stage == "go1" and (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("contacts on rough ground amplify another platform's last digit at once")
    found = recording.batched_trajectory(STAGES[stage])
    found["gymnasium"] = recording.gymnasium_trajectory(stage)
    with np.load(RELEASED / "trajectories.npz") as recorded:
        assert {f"{stage}/{part}" for part in found} == {
            name for name in recorded if name.startswith(stage)
        }
        for part, values in found.items():
            if (stage, part) == ("go1", "surprised"):
                continue  # The release marked a new command a step early.
            expected = recorded[f"{stage}/{part}"]
            np.testing.assert_allclose(values, expected, rtol=1e-4, atol=1e-4, err_msg=part)


@pytest.mark.parametrize("sweep", IDS)
def test_trials_keep_their_ids(sweep):
    """A bundled sweep whose recipe has changed since is read from its released file."""
    pinned = RELEASED / "sweeps" / f"{sweep}-1.yaml"
    assert recording.trial_ids(str(pinned) if pinned.exists() else sweep) == IDS[sweep]


def test_a_stored_sweep_opens_and_its_unfinished_trial_resumes(cli, tmp_path):
    output = shutil.copytree(RELEASED / "format-1", tmp_path / "stored")
    finished, unfinished = sorted((output / "trials").iterdir())
    assert "1 done, 1 unfinished" in cli("status", output).out
    stored = json.loads((finished / "eval.json").read_text())
    assert json.loads(cli("eval", finished, "--json").out) == pytest.approx(
        stored | {"blow_up_rate": 0}, rel=1e-3
    )
    policy, curve = (finished / "policy.onnx").read_bytes(), lines(unfinished)

    run("sweep", f"sweep={RELEASED / 'sweep.yaml'}", f"output={output}")
    assert [(row["trial"], row["status"], row["timesteps"]) for row in rows(output)] == [
        (finished.name, "done", "256"),
        (unfinished.name, "done", "2048"),
    ]
    assert (finished / "policy.onnx").read_bytes() == policy
    assert lines(unfinished)[: len(curve)] == curve
    assert lines(unfinished)[-1]["learner/replay_rows"] == 2048
