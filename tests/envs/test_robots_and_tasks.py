import numpy as np
import pytest
from helpers import streams

from trex_rl.envs.contract import ROBOTS, try_out
from trex_rl.envs.robots.go1.robot import Go1Robot
from trex_rl.envs.robots.trex.robot import TRexRobot
from trex_rl.envs.stage import Stage


@pytest.mark.parametrize("robot", [TRexRobot, Go1Robot])
@pytest.mark.parametrize("name", ["balance", "locomotion", "hunting", "walk", "go1"])
def test_each_robot_stands_in_each_task_and_keeps_its_contract(robot, name):
    stage = Stage.bundled(name)
    crossed = type("Crossed", (stage.task_class,), {"make_robot": lambda self: robot()})
    task = crossed(
        stage.task_settings(), dict.fromkeys(stage.scoring.term_names, 1), streams(ROBOTS)
    )
    task.reset(np.arange(ROBOTS))
    for _ in range(15):
        assert not task.step(np.zeros(task.actions.shape)).terminated.any()
    assert task.position[:, 2] == pytest.approx(robot.standing_height, rel=0.15)
    assert task.feet.down.any(1).all()
    try_out(task)
