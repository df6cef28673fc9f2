"""Tiny Gymnasium tasks with known answers. Sweeps reach them as `stage.env_id=toys:NAME`."""

import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Reach(gymnasium.Env):
    """The best action, within [2, 6], is 4 plus the observation."""

    observation_space = spaces.Box(-1, 1, (1,), np.float32)
    action_space = spaces.Box(2, 6, (1,), np.float32)

    def __init__(self, fault="", pause=0.0, visits=None):
        self.fault, self.pause, self.visits = fault, pause, visits

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.visits:
            open(os.path.join(self.visits, str(os.getpid())), "w").close()
        return self._draw(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        if self.pause and not os.getenv("TOY_HURRIES"):
            time.sleep(self.pause)
        if self.fault == "raise":
            raise OSError("the <b>toy</b> broke")
        reward = np.nan if self.fault == "void" else -abs(float(action[0] - 4 - self.goal[0]))
        return self._draw(), reward, False, False, {}

    def _draw(self):
        self.goal = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.goal


class Count(gymnasium.Env):
    """Observes its step count and its episode's tag, earns the count, and ends at `ends`."""

    observation_space = spaces.Dict(count=spaces.Box(0, 99, (1,)), tag=spaces.Box(0, 1, (1,)))
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def __init__(self, ends=99):
        self.ends = ends

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count, self.tag = 0, self.np_random.random()
        return self._observe(), {}

    def step(self, action):
        self.count += 1
        return self._observe(), float(self.count), self.count == self.ends, False, {}

    def _observe(self):
        return {"count": np.float32([self.count]), "tag": np.float32([self.tag])}


class Unbounded(Reach):
    action_space = spaces.Box(-np.inf, np.inf, (1,), np.float32)


class Pixels(Reach):
    observation_space = spaces.Box(0, 255, (8, 8, 3), np.uint8)


for _toy in (Reach, Count, Unbounded, Pixels):
    gymnasium.register(f"{_toy.__name__}-v0", entry_point=_toy, max_episode_steps=5)
