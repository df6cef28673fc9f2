import mujoco
import numpy as np
import pytest
from helpers import config, streams

from trex_rl.errors import BadInputError

COARSE = ["control_period=0.04", "timestep=0.01", "solver=pgs", "solver_iterations=6"]


@pytest.mark.parametrize("stage", ["balance", "locomotion", "hunting", "walk"])
def test_coarse_training_keeps_the_seconds_of_an_episode_and_the_evaluation(stage):
    usual = config(f"stage={stage}")
    coarse = config(f"stage={stage}", *(f"+stage.training.{each}" for each in COARSE))
    fine, task = (each.stage.make(streams(2), training=True) for each in (usual, coarse))
    task.reset(np.arange(2))
    task.step(np.zeros((2, task.model.nu)))
    assert task.sim.time.ravel() == pytest.approx([0.04, 0.04])
    assert (task.substeps, task.model.opt.iterations) == (4, 6)
    assert task.model.opt.solver == mujoco.mjtSolver.mjSOL_PGS
    assert task.max_steps * task.dt == pytest.approx(fine.max_steps * fine.dt)
    assert coarse.identity()["evaluated"] == usual.identity()["evaluated"]
    assert coarse.stage.make(streams(1)).dt == usual.stage.make(streams(1)).dt


def test_a_control_period_must_be_whole_physics_steps():
    with pytest.raises(BadInputError, match="whole number of physics steps"):
        config("+stage.training.control_period=0.012")
