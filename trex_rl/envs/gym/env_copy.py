"""One copy of a Gymnasium environment, held to Gymnasium's interface."""

import copy
import inspect
import math
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import gymnasium
import mujoco
import numpy as np
from gymnasium.spaces import Box

from trex_rl.envs.blow_ups import Watched
from trex_rl.envs.gym.global_random import GlobalRandom
from trex_rl.envs.gym.spaces import Flattener, action_warnings, checked_actions
from trex_rl.errors import BadInputError

SUCCESS_KEYS = ("is_success", "success")
USUAL_FRAME_RATE = 30
OLD_INTERFACE = (
    "Code for the old Gym interface, before version 0.26, needs updating, or wrapping in "
    "Shimmy's GymV21CompatibilityV0."
)
_CALLERS = (__name__, "gymnasium.core", "gymnasium.wrappers.common")
_MUST_RETURN = {
    "reset": (2, "(observation, info)"),
    "step": (5, "(observation, reward, terminated, truncated, info)"),
}


class Description(NamedTuple):
    observations: int
    actions: Box
    dt: float
    max_steps: int | None
    is_gymnasiums: bool
    """All of its code is Gymnasium's own, which draws no global random numbers."""


class Step(NamedTuple):
    observation: np.ndarray
    reward: float
    terminated: bool
    truncated: bool
    blown_up: bool
    success: float


class EnvCopy:
    def __init__(
        self, make: Callable[[], gymnasium.Env], name: str, ignored: Sequence[str], seed: int
    ) -> None:
        self._name, self._random = name, GlobalRandom()
        self._random.seed(seed)
        self.env = env = make()
        try:
            self._actions = checked_actions(self._space("action_space"), name)
            self._flatten = Flattener(self._space("observation_space"), ignored, name)
        except BadInputError:
            env.close()
            raise
        self._is_gymnasiums = all(
            type(layer).__module__.startswith("gymnasium.") for layer in _layers(env)
        )
        for key in ("action_space", "observation_space"):
            with suppress(AttributeError):  # A class's spaces would share their generators.
                setattr(env.unwrapped, key, copy.deepcopy(getattr(env.unwrapped, key)))
        self._simulations: list[Watched] = []
        self._success = math.nan

    def describe(self) -> Description:
        env = self.env
        rate = (env.metadata or {}).get("render_fps")
        dt = 1 / (float(rate) if isinstance(rate, Real) and float(rate) > 0 else USUAL_FRAME_RATE)
        max_steps = env.spec.max_episode_steps if env.spec else None
        return Description(self._flatten.size, self._actions, dt, max_steps, self._is_gymnasiums)

    def reset(self, seed: int) -> np.ndarray:
        if not self._is_gymnasiums:
            self._seed_everything(seed)
        self._raw, info = self._call("reset", seed=seed)
        if isinstance(info, Real | np.ndarray):  # Half of a bare observation.
            raise self._breach("reset", "it returns the observation alone")
        self._find_simulations()
        self._seen, self._success = self._flatten(self._raw), math.nan
        return self._seen

    def step(self, action: np.ndarray) -> Step:
        if not self._is_gymnasiums:
            self._random.take_over()
        shaped = action.reshape(self._actions.shape).astype(self._actions.dtype)
        raw, reward, terminated, truncated, info = self._call("step", shaped)
        if any(each.has_blown_up() for each in self._simulations):
            # Cut short, not terminated: where every step costs, an end would be worth seeking.
            return Step(self._seen, 0, False, True, True, self._success * 0)
        self._raw, self._seen = raw, self._flatten(raw)
        for key in SUCCESS_KEYS if isinstance(info, Mapping) else ():
            if info.get(key) is not None:
                self._success = float(np.all(info[key]))
                break
        ends = bool(self._one("terminated", terminated)), bool(self._one("truncated", truncated))
        return Step(self._seen, self._one("reward", reward), *ends, False, self._success)

    def warnings(self) -> list[str]:
        """About its spaces, and the latest observation."""
        return [*action_warnings(self._actions), *self._flatten.warnings(self._raw)]

    def close(self) -> None:
        self.env.close()

    def _space(self, key: str) -> gymnasium.Space:
        space = getattr(self.env, key, None)
        if not isinstance(space, gymnasium.Space):
            raise BadInputError(f"{self._name} needs an {key} from gymnasium.spaces, not {space}.")
        return space

    def _seed_everything(self, seed: int) -> None:
        env = self.env.unwrapped
        self._random.seed(seed)
        env.np_random = np.random.default_rng(seed)  # In case `reset` does not pass the seed on.
        for offset, key in enumerate(("action_space", "observation_space"), 1):
            if isinstance(space := getattr(env, key, None), gymnasium.Space):
                space.seed(seed + offset)

    def _call(self, method: str, *arguments: Any, **options: Any) -> Sequence[Any]:
        try:
            result = getattr(self.env, method)(*arguments, **options)
        except (TypeError, ValueError) as error:
            if _is_about_the_interface(error):
                raise self._breach(method, str(error)) from None
            raise
        if not isinstance(result, tuple | list):
            raise self._breach(method, f"it returns one {type(result).__name__}")
        if len(result) != _MUST_RETURN[method][0]:
            raise self._breach(method, f"it returns {len(result)} values")
        return result

    def _breach(self, method: str, cause: str) -> BadInputError:
        refuses = method == "reset" and not all(map(_takes_seed_and_options, _layers(self.env)))
        takes = "take seed and options, and " if refuses else ""
        return BadInputError(
            f"{self._name}: {method} must {takes}return {_MUST_RETURN[method][1]}; {cause}. "
            f"{OLD_INTERFACE}"
        )

    def _one(self, what: str, value: Any) -> float:
        try:
            return float(value.item() if isinstance(value, np.ndarray) else value)
        except (TypeError, ValueError):
            if isinstance(value, list | tuple) and len(value) == 1:
                return self._one(what, value[0])
            if value is None and what != "reward":
                return False
            raise BadInputError(
                f"{self._name}: step must give one number as its {what}, not {value!r}."
            ) from None

    def _find_simulations(self) -> None:
        """After each reset, which may have built a new one."""
        known = {id(each.data): each for each in self._simulations}
        self._simulations = [
            known.get(id(data)) or Watched(data)
            for data in vars(self.env.unwrapped).values()
            if isinstance(data, mujoco.MjData)
        ]
        for each in self._simulations:
            each.forget()


def _layers(env: gymnasium.Env) -> Iterator[gymnasium.Env]:
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from _layers(env.env)


def _is_about_the_interface(error: Exception) -> bool:
    """It arose in calling the user's method or in unpacking its result, not within the method."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__name__") in _CALLERS


def _takes_seed_and_options(env: gymnasium.Env) -> bool:
    try:
        inspect.signature(env.reset).bind(seed=0, options=None)
    except TypeError:
        return False
    return True
