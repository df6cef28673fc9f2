"""A user's command takes the place of those that a task draws."""

import numpy as np
import pytest

from trex_rl.envs.stage import Stage
from trex_rl.evaluation.playback import Player
from trex_rl.evaluation.video import Scene
from trex_rl.training.policies import read_policy


@pytest.mark.parametrize(("name", "speed"), [("locomotion", 2), ("go1", 0.8)])
def test_the_robot_takes_the_speed_and_the_turn_that_it_is_steered_to(name, speed):
    player = Player(Scene(Stage.bundled(name), read_policy("pretrained", name)))
    task, command, seen = player.task, np.array([speed, 0, -0.2]), []
    low, high = task.steering()
    assert ((low <= command) & (command <= high)).all()
    task.steer(command)
    while player.seconds < 9:
        player.advance()
        assert not player.cause
        seen.append((task.forward_velocity()[0], task.gyro[0, 2]))
    assert np.mean(seen[len(seen) // 2 :], 0) == pytest.approx([speed, -0.2], rel=0.3)
