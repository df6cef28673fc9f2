"""The MuJoCo stages as ordinary Gymnasium environments, single and batched."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from trex_rl.envs.camera import Camera
from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.overlay import Overlay
from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Streams
from trex_rl.errors import BadInputError


def _make_task(stage: str, num_envs: int, changes: dict[str, Any]) -> LeggedEnv:
    streams = Streams(np.random.default_rng().spawn(num_envs))
    task = Stage.bundled(stage, **changes).make(streams)
    assert isinstance(task, LeggedEnv)
    task.weights |= changes.get("reward", {})  # Also over the Go1's published ones.
    return task


class SingleEnv(gymnasium.Env):
    """One robot, set up as its stage is evaluated. Keywords replace the stage's settings."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 100}

    def __init__(self, stage: str, render_mode: str | None = None, **changes: Any) -> None:
        self.task = _make_task(stage, 1, changes)
        self.observation_space = self.task.observation_space
        self.action_space = self.task.action_space
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": round(1 / self.task.dt)}
        self.model = self.task.spec.compile()
        self._data = mujoco.MjData(self.model)
        self._stale = True
        self._camera: Camera | None = None

    @property
    def data(self) -> mujoco.MjData:
        """The current state with all derived fields. What is written here enters the next step."""
        if self._stale:
            state = self.task.sim.state[0]
            mujoco.mj_setState(self.model, self._data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
            mujoco.mj_forward(self.model, self._data)
            self._data.qacc_warmstart[:] = self.task.sim.qacc_warmstart[0]
            self._stale = False
        return self._data

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.task.streams.reseed(0, self.np_random)
        self.task.reset(np.arange(1))
        self._refresh()
        return self.task.observe()[0], {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._stale:
            state = self.task.sim.state[0]
            mujoco.mj_getState(self.model, self._data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
        outcome = self.task.step(np.asarray(action)[None])
        self._refresh()
        info = {f"reward/{name}": float(value[0]) for name, value in outcome.terms.items()}
        reward, terminated = float(outcome.rewards[0]), bool(outcome.terminated[0])
        # The time limit is left to Gymnasium's wrapper, so that `max_episode_steps` works.
        return self.task.observe()[0], reward, terminated, False, info

    def render(self) -> Any:
        self._camera = self._camera or Camera(self.model, self.task.root_body)
        return self._camera.shoot(self.data, self.task.overlay())

    def close(self) -> None:
        if self._camera:
            self._camera.close()
            self._camera = None

    def _refresh(self) -> None:
        # Once someone holds `data` it has to follow every step; until then that is wasted work.
        held, self._stale = not self._stale, True
        if held:
            _ = self.data


class BatchedEnv(VectorEnv):
    """Many robots in one `Batch`. One that has ended restarts on its next step."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": ["rgb_array"]}

    def __init__(
        self,
        stage: str,
        num_envs: int = 1,
        max_episode_steps: int = 1000,
        render_mode: str | None = None,
        **changes: Any,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise BadInputError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}.")
        self.task = _make_task(stage, num_envs, changes)
        self.task.max_steps = max_episode_steps
        self.num_envs, self.render_mode = num_envs, render_mode
        self.metadata = {**self.metadata, "render_fps": round(1 / self.task.dt)}
        self.single_observation_space = self.task.observation_space
        self.single_action_space = self.task.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended = np.zeros(num_envs, bool)
        self._camera: Camera | None = None

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """With `options={"reset_mask": mask}`, the other robots go on as they were."""
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise BadInputError(f"reset_mask must be {self.num_envs} booleans, not {mask!r}.")
        ids, generators = np.flatnonzero(mask), self._seeded(seed)
        for index in ids.tolist():
            self.task.streams.reseed(index, generators[index])
        if len(ids):
            self.task.reset(ids)
        self._ended[ids] = False
        return self.task.observe(), {}

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        live = ~self._ended
        outcome = self.task.step(np.asarray(actions), live)
        if self._ended.any():
            self.task.reset(np.flatnonzero(self._ended))
        terminated, truncated = outcome.terminated & live, outcome.truncated & live
        self._ended = terminated | truncated
        info = {f"reward/{name}": value * live for name, value in outcome.terms.items()}
        info |= {f"_{key}": live for key in info}
        return self.task.observe(), outcome.rewards * live, terminated, truncated, info

    def render(self) -> Any:
        """A frame of each robot."""
        if self._camera is None:
            self._model = self.task.spec.compile()
            self._camera = Camera(self._model, self.task.root_body)
        data, frames = mujoco.MjData(self._model), []
        for index, state in enumerate(self.task.sim.state):
            mujoco.mj_setState(self._model, data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
            mujoco.mj_fwdPosition(self._model, data)
            frames.append(self._camera.shoot(data, Overlay() if index else self.task.overlay()))
        return tuple(frames)

    def close_extras(self, **_: Any) -> None:
        if self._camera:
            self._camera.close()
            self._camera = None

    def _seeded(self, seed: int | Sequence[int | None] | None) -> list[np.random.Generator]:
        """Each robot's generator after this seed."""
        current = self.task.streams.generators
        if seed is None:
            return current
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            return self.np_random.spawn(self.num_envs)
        if len(seed) != self.num_envs:
            raise BadInputError(f"seed must be one number or {self.num_envs}, not {len(seed)}.")
        return [
            kept if each is None else np.random.default_rng(each)
            for each, kept in zip(seed, current, strict=True)
        ]
