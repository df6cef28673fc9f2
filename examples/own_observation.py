"""An observation of your own: the policy also reads which feet touch the ground.

trex-rl train stage=joystick \
    'stage.observations=[gyro,gravity,joint_pos,joint_vel,command,examples.own_observation:contacts]'
"""

import numpy as np

from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.observations import observation


@observation(noise=0.2, mirror="feet")
def contacts(env: LeggedEnv) -> np.ndarray:
    return env.feet.down
