"""Applies overrides to a config, each only within its scope."""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from trex_rl.agents.settings import settings_class
from trex_rl.config.limits import check_interpolations
from trex_rl.config.overrides import Override
from trex_rl.config.schema import INCIDENTAL, Config
from trex_rl.envs.stage import TASKS, Stage, task_class
from trex_rl.errors import BadInputError, unknown
from trex_rl.runtime.user_code import is_reference

Key = tuple[str, ...]
_BUDGET, _STAGES_BUDGET = ("timesteps",), ("stage", "timesteps")


@dataclass(frozen=True, eq=False)
class Scoped:
    """An override, with the config key it sets and the trials it is for."""

    override: Override
    path: Key
    algorithm: str | None = None
    stage: str | None = None

    @classmethod
    def resolve(
        cls, override: Override, algorithms: Collection[str], stages: Collection[str]
    ) -> "Scoped":
        """`ppo.lr` is `algorithm.lr` for PPO; `hunting.timesteps` is `timesteps` for hunting."""
        path, scopes = override.key.split("."), {}
        group = None
        while len(path) > 1 and path[0] not in Config.model_fields:
            found = "algorithm" if path[0] in algorithms else "stage" if path[0] in stages else None
            if found is None or found in scopes:
                break
            group, scopes[found] = found, path.pop(0)
        if path[0] not in Config.model_fields:
            if group is None:
                raise BadInputError(unknown("key", path[0], [*Config.model_fields, "sweep"]))
            path.insert(0, group)
        return cls(override, tuple(path), **scopes)

    @property
    def key(self) -> str:
        return self.override.key

    @property
    def incidental(self) -> bool:
        return self.path[0] in INCIDENTAL

    @property
    def precision(self) -> int:
        return (self.algorithm is not None) + (self.stage is not None)

    def reaches(self, algorithm: str, *stages: str) -> bool:
        return self.algorithm in (None, algorithm) and self.stage in (None, *stages)

    def writes(self, value: Any) -> set[Key]:
        """The keys that it replaces with this value. A dict is merged, key by key."""
        if isinstance(value, dict) and self.override.action != "~":
            return {(*self.path, key) for key in value}
        return {_BUDGET if self.path == _STAGES_BUDGET else self.path}

    def outranks(self, earlier: "Scoped") -> bool:
        """Whether it reaches all the trials that an earlier override does, and wins in them."""
        return (
            self.algorithm in (None, earlier.algorithm)
            and self.stage in (None, earlier.stage)
            and (self.precision == earlier.precision or self.override.file != earlier.override.file)
        )


def by_precedence(overrides: Sequence[Scoped]) -> list[Scoped]:
    """Weakest first, without those that are wholly replaced.

    The command line wins over a file, and a file over the one before. Within either, the narrower
    scope wins wherever it stands, and then the later override.
    """
    kept: list[Scoped] = []
    for _, of_one_source in groupby(overrides, lambda scoped: scoped.override.file):
        kept += sorted(of_one_source, key=lambda scoped: scoped.precision)
    written = {each: list(map(each.writes, each.override.choices or [None])) for each in kept}
    always = {each: set.intersection(*keys) for each, keys in written.items()}

    def is_replaced(earlier: Scoped, later: Sequence[Scoped]) -> bool:
        keys = set().union(*written[earlier])
        taken = set().union(*(always[each] for each in later if each.outranks(earlier)))
        return bool(keys) and all(_is_within(key, taken) for key in keys)

    return [each for index, each in enumerate(kept) if not is_replaced(each, kept[index + 1 :])]


def in_effect(changes: Mapping[Scoped, Any]) -> dict[Scoped, Any]:
    """Without what these values replace in one another, so that they can stand on one line."""
    if not any(isinstance(value, dict) for value in changes.values()):
        return dict(changes)
    kept: dict[Scoped, Any] = {}
    for scoped, value in reversed(list(changes.items())):
        later = (each.writes(given) for each, given in kept.items() if each.outranks(scoped))
        taken, keys = set().union(*later), scoped.writes(value)
        left = {key for key in keys if not _is_within(key, taken)}
        if left == keys:
            kept[scoped] = value
        elif left:
            kept[scoped] = {key: item for key, item in value.items() if (*scoped.path, key) in left}
    return dict(reversed(kept.items()))


def _is_within(key: Key, others: set[Key]) -> bool:
    return any(key[: depth + 1] in others for depth in range(len(key)))


def configure(
    base: Mapping[str, Any], changes: Mapping[Scoped, Any], budgets: dict[str, int]
) -> Config:
    """`budgets` remembers those that follow from a body, which takes a while to work out."""
    values = copy.deepcopy(dict(base))
    # These decide which other keys there are.
    shaping = (("algorithm", "name"), ("stage", "task"), ("stage", "terms"))
    for scoped, value in sorted(changes.items(), key=lambda item: item[0].path[:2] not in shaping):
        if scoped.path == shaping[0]:
            _check_family(values["algorithm"]["name"], scoped.key, str(value))
        _apply(values, scoped, copy.deepcopy(value))
        if scoped.path == _STAGES_BUDGET:
            values["timesteps"] = None
    if "${" in (text := repr(values)) or "'???'" in text:
        try:
            check_interpolations(values)
            resolved: Any = OmegaConf.to_container(
                OmegaConf.create(values), resolve=True, throw_on_missing=True
            )
        except RecursionError:
            raise BadInputError("An interpolation refers to what holds it.") from None
        except OmegaConfBaseException as error:
            raise BadInputError(str(error).splitlines()[0]) from None
        values = resolved
    if values.get("timesteps") is None and isinstance(values.get("stage"), dict):
        values["timesteps"] = values["stage"].get("timesteps") or _usual_timesteps(
            values["stage"], budgets
        )
    return Config.parse(values)


def _usual_timesteps(values: Mapping[str, Any], budgets: dict[str, int]) -> int:
    stage = Stage.parse(values, "stage.")
    settings = stage.task_settings()
    deciding = {"model", "terrain", "clip", "clip_fps", *stage.task_class.policy_keys}
    key = stage.task + settings.model_dump_json(include=deciding)
    if key not in budgets:
        budgets[key] = stage.task_class.usual_timesteps(settings)
    return budgets[key]


def _check_family(base: str, key: str, name: str) -> None:
    own, other = settings_class(name).family, settings_class(base).family
    if own and own != other:
        raise BadInputError(
            f"{key}={name} is a kind of {own}, so it cannot take the settings of {base}. Use "
            f"algorithm={own}, or in a mixed sweep, {own}.name={name}."
        )


def _apply(values: dict[str, Any], scoped: Scoped, value: Any) -> None:
    holder, action = values, scoped.override.action
    for depth, name in enumerate(scoped.path):
        if not isinstance(holder, dict):
            raise BadInputError(
                f"{scoped.key}: {'.'.join(scoped.path[:depth])} has no keys below it."
            )
        last = depth == len(scoped.path) - 1
        if name not in holder and "+" not in action:
            _check_known(values, scoped, depth, holder)
        if not last:
            if holder.get(name) is None:
                holder[name] = {}
            holder = holder[name]
        elif action == "~":
            if value is not None and holder.get(name) != value:
                raise BadInputError(
                    f"Cannot delete {scoped.key}: it is {holder.get(name)}, not {value}."
                )
            holder.pop(name, None)
        elif isinstance(value, dict) and isinstance(holder.get(name), dict):
            holder[name].update(value)
        else:
            holder[name] = value


def _check_known(
    values: dict[str, Any], scoped: Scoped, depth: int, holder: dict[str, Any]
) -> None:
    """Refuse a key that the config lacks, unless its task or stage has a use for it."""
    above, name = scoped.path[:depth], scoped.path[depth]
    valid, kind = set(holder), "key"
    named = values["stage"].get("task")
    task = task_class(named) if is_reference(named) else TASKS.get(named)
    if above == ("algorithm",):
        valid |= set(settings_class(str(holder.get("name"))).model_fields)
    if above == ("stage",):
        valid |= {key for key, field in Stage.model_fields.items() if not field.exclude}
    if task and above in (("stage", "reward"), ("stage", "initial_reward")):
        own = task.scoring(values["stage"]).term_names
        valid, kind = {*own, *values["stage"].get("terms", ())}, "reward term"
    elif task and above in (("stage",), ("stage", "training")):
        valid |= set(task.settings_class.model_fields) - {"env_function"}
    elif task and above[0] == "stage" and (group := task.settings_class.group(above[-1])):
        valid |= set(group.model_fields)
    elif above[:2] in [("stage", key) for key in ("gate", "env_kwargs", "terms", "sensor_noise")]:
        return
    if name in valid:
        return
    message = unknown(f"{'.'.join(above)} {kind}", name, valid)
    if above[0] in ("algorithm", "stage"):
        owner = values[above[0]].get("name")
        example = "ppo.clip=0.1" if above[0] == "algorithm" else "hunting.reward.bite=50"
        message = f"{scoped.key} does not apply to {owner}. {message}"
        if getattr(scoped, above[0]) is None:
            message += f" In a mixed sweep, scope an override, like {example}."
    raise BadInputError(message)
