"""Any Gymnasium environment with continuous actions, as a batch of copies."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Annotated, Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from pydantic import BeforeValidator, Field

from trex_rl.envs.gym.child import Child
from trex_rl.envs.gym.env_copy import OLD_INTERFACE, Description, EnvCopy
from trex_rl.envs.gym.global_random import global_random_kept
from trex_rl.envs.streams import Streams
from trex_rl.envs.task import Outcome, Task
from trex_rl.errors import BadInputError
from trex_rl.heartbeat import beat
from trex_rl.settings import Count, Settings

MAX_PROCESSES = 1024
ONE_PER_PROCESS = {
    False: "Give each copy a process of its own with stage.separate_processes=true.",
    True: "Each copy has a process of its own, but also needs its own port, file or licence.",
}
"""Advice, by `separate_processes`."""


def _as_keys(given: Any) -> list[str]:
    return [str(key) for key in (given if isinstance(given, list | tuple) else [given])]


class GymSettings(Settings):
    env_id: str
    env_kwargs: dict[str, Any] = {}
    max_episode_steps: Count | None = None
    separate_processes: bool = False
    ignored_observations: Annotated[list[str], BeforeValidator(_as_keys)] = []
    env_function: Callable[[], Any] | None = Field(None, exclude=True)


def make_env(settings: GymSettings, **options: Any) -> gymnasium.Env:
    try:
        if settings.env_function:
            env, limit = settings.env_function(), settings.max_episode_steps
            if not isinstance(env, gymnasium.Env):
                old = f". {OLD_INTERFACE}" * hasattr(env, "step")
                raise TypeError(f"it gave {type(env).__name__}, not a Gymnasium environment{old}")
            return gymnasium.wrappers.TimeLimit(env, limit) if limit else env
        return gymnasium.make(
            settings.env_id,
            max_episode_steps=settings.max_episode_steps,
            disable_env_checker=True,
            **{**settings.env_kwargs, **options},
        )
    except Exception as error:  # The constructor is the user's code and may raise anything.
        raise BadInputError(f"Cannot make stage.env_id={settings.env_id}: {error}") from error


class GymTask(Task):
    settings: GymSettings
    settings_class = GymSettings
    known_units = False

    def __init__(
        self,
        settings: GymSettings,
        weights: Mapping[str, float],
        streams: Streams,
        threads: int = 1,
    ) -> None:
        super().__init__(settings, weights, streams, threads)
        if settings.separate_processes and self.num_envs > MAX_PROCESSES:
            raise BadInputError(
                f"stage.separate_processes would start {self.num_envs:,} processes. The limit is "
                f"{MAX_PROCESSES:,}, so lower algorithm.num_envs."
            )
        self._copies: list[Any] = []
        self._isolated: Callable[[], Any] = global_random_kept
        try:
            self._make_copies()
        except BaseException:
            self.close()
            raise
        first: Description = self._call("describe", {0: ()})[0]
        if first.is_gymnasiums or settings.separate_processes:
            self._isolated = nullcontext
        self.observation_space = Box(-np.inf, np.inf, (first.observations,), np.float32)
        low, high = first.actions.low, first.actions.high
        self.action_space = Box(low.ravel().astype(np.float32), high.ravel().astype(np.float32))
        self.dt, self.max_steps = first.dt, first.max_steps or settings.max_episode_steps
        self._observations = np.zeros((self.num_envs, first.observations), np.float32)

    @property
    def envs(self) -> list[gymnasium.Env]:
        """Those in this process."""
        return [copy.env for copy in self._copies if isinstance(copy, EnvCopy)]

    def reset(self, ids: np.ndarray) -> None:
        seeds = {index: (int(self.streams.generators[index].integers(2**32)),) for index in ids}
        for index, seen in zip(ids, self._call("reset", seeds), strict=True):
            self._observations[index] = seen

    def step(self, actions: np.ndarray, active: np.ndarray | None = None) -> Outcome:
        ids = np.arange(self.num_envs) if active is None else np.flatnonzero(active)
        results = np.zeros((self.num_envs, 5))
        steps = self._call("step", {index: (actions[index],) for index in ids.tolist()})
        for index, step in zip(ids, steps, strict=True):
            self._observations[index], results[index] = step[0], step[1:]
        rewards, successes = results[:, 0], results[:, 4]
        terminated, truncated, blown_up = results[:, 1:4].T > 0
        return Outcome(
            rewards, terminated, truncated & ~terminated, blown_up, {}, success=successes
        )

    def observe(self) -> np.ndarray:
        return self._observations.copy()

    def warnings(self) -> list[str]:
        """About the first copy, as it is now."""
        return list(self._call("warnings", {0: ()})[0])

    def close(self) -> None:
        copies, self._copies = self._copies, []
        for copy in copies if self.settings.separate_processes else ():
            copy.dismiss()
        for copy in copies:
            copy.close()

    def _make_copies(self) -> None:
        settings, name = self.settings, self.settings.env_id
        make = partial(EnvCopy, partial(make_env, settings), name, settings.ignored_observations)
        # From the streams' offspring, which leaves the episodes' seeds as they are.
        seeds = [int(each.spawn(1)[0].integers(2**32)) for each in self.streams.generators]
        for index, seed in enumerate(seeds):
            try:
                if settings.separate_processes:
                    if index < 2:  # The first starts alone, which tells what a failure means.
                        together = seeds[1:] if index else seeds[:1]
                        self._copies.extend(Child(partial(make, each)) for each in together)
                    self._copies[index].answer()
                else:
                    with global_random_kept():
                        self._copies.append(make(seed))
            except BadInputError as error:
                if not index:
                    raise
                advice = ONE_PER_PROCESS[settings.separate_processes]
                raise BadInputError(
                    f"{str(error).rstrip('.')}. Another copy of it was made before. {advice}"
                ) from error
            beat()
        if len({id(env.unwrapped) for env in self.envs}) < len(self.envs):
            raise BadInputError(
                "env must make a new environment at each call, as env=lambda: MyEnv() does."
            )

    def _call(self, method: str, arguments: Mapping[int, Iterable[Any]]) -> list[Any]:
        """Of the copies that `arguments` has a row for."""
        results = []
        if apart := self.settings.separate_processes:
            for index, row in arguments.items():
                self._copies[index].ask(method, *row)
        with self._isolated():
            for index, row in arguments.items():
                copy = self._copies[index]
                results.append(copy.answer() if apart else getattr(copy, method)(*row))
                beat()
        return results
