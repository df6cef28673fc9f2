"""The two promises, against what earlier releases did and stored."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import recording
from helpers import lines, plan, rows, run

RELEASED = Path(__file__).with_name("released")
IDS = json.loads((RELEASED / "ids.json").read_text())


@pytest.mark.parametrize("case", recording.CASES)
def test_stored_policies_see_and_are_paid_what_they_were(case):
    with np.load(RELEASED / "trajectories.npz") as recorded:
        for part, found in recording.trajectory(case, recorded[f"{case}/terms"]).items():
            expected = recorded[f"{case}/{part}"]
            np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3, err_msg=part)


@pytest.mark.parametrize("sweep", IDS)
def test_trials_keep_their_ids(sweep):
    """A bundled sweep whose recipe has changed since is read from its released file."""
    pinned = RELEASED / "sweeps" / f"{sweep}-1.yaml"
    trials = plan(sweep=str(pinned) if pinned.exists() else sweep)
    assert [trial.record.id for trial in trials] == IDS[sweep]


@pytest.mark.system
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
