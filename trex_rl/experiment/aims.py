"""Applies overrides to a config, each only where it is aimed."""

import copy
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from trex_rl.envs.stage import TASKS, Stage
from trex_rl.errors import BadInputError, unknown
from trex_rl.experiment.config import INCIDENTAL, Config
from trex_rl.experiment.overrides import Override


@dataclass(frozen=True, eq=False)
class Aimed:
    """An override, with the config key it sets and the trials it is for."""

    override: Override
    path: tuple[str, ...]
    algorithm: str | None = None
    stage: str | None = None

    @classmethod
    def resolve(
        cls, override: Override, algorithms: Collection[str], stages: Collection[str]
    ) -> "Aimed":
        """`ppo.lr` is `algorithm.lr` for PPO; `hunting.timesteps` is `timesteps` for hunting."""
        path, aims = override.key.split("."), {}
        group = None
        while len(path) > 1 and path[0] not in Config.model_fields:
            found = "algorithm" if path[0] in algorithms else "stage" if path[0] in stages else None
            if found is None or found in aims:
                break
            group, aims[found] = found, path.pop(0)
        if path[0] not in Config.model_fields:
            if group is None:
                raise BadInputError(unknown("key", path[0], [*Config.model_fields, "sweep"]))
            path.insert(0, group)
        return cls(override, tuple(path), **aims)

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

    def covers(self, other: "Aimed") -> bool:
        budgets = {("timesteps",), ("stage", "timesteps")}
        same_key = self.path == other.path or {self.path, other.path} == budgets
        return (
            same_key
            and self.algorithm in (None, other.algorithm)
            and self.stage in (None, other.stage)
        )


def by_precedence(overrides: Iterable[Aimed]) -> list[Aimed]:
    """Weakest first. A later override replaces those it covers, but on one command line or in
    one file the more precise aim holds wherever it stands."""
    kept: list[Aimed] = []
    for new in overrides:
        kept = [
            old
            for old in kept
            if not new.covers(old)
            or (old.precision > new.precision and old.override.file == new.override.file)
        ]
        kept.append(new)
    return sorted(kept, key=lambda aimed: aimed.precision)


def configure(base: Mapping[str, Any], changes: Mapping[Aimed, Any]) -> Config:
    values = copy.deepcopy(dict(base))
    for aimed, value in changes.items():
        _apply(values, aimed, copy.deepcopy(value))
    if "${" in (text := repr(values)) or "'???'" in text:
        try:
            resolved: Any = OmegaConf.to_container(
                OmegaConf.create(values), resolve=True, throw_on_missing=True
            )
        except OmegaConfBaseException as error:
            raise BadInputError(str(error).splitlines()[0]) from None
        values = resolved
    if values.get("timesteps") is None and isinstance(values.get("stage"), dict):
        values["timesteps"] = values["stage"].get("timesteps")
    return Config.parse(values)


def _apply(values: dict[str, Any], aimed: Aimed, value: Any) -> None:
    holder, action = values, aimed.override.action
    for depth, name in enumerate(aimed.path):
        if not isinstance(holder, dict):
            raise BadInputError(
                f"{aimed.key}: {'.'.join(aimed.path[:depth])} has no keys below it."
            )
        last = depth == len(aimed.path) - 1
        if name not in holder and "+" not in action:
            _check_known(values, aimed, depth, holder)
        if not last:
            holder = holder.setdefault(name, {})
        elif action == "~":
            holder.pop(name, None)
        elif isinstance(value, dict) and isinstance(holder.get(name), dict):
            holder[name].update(value)
        else:
            holder[name] = value


def _check_known(values: dict[str, Any], aimed: Aimed, depth: int, holder: dict[str, Any]) -> None:
    """Refuse a key that the config lacks, unless its task or stage has a use for it."""
    above, name = aimed.path[:depth], aimed.path[depth]
    valid, kind = set(holder), "key"
    task = TASKS.get(values["stage"].get("task"))
    if above == ("stage",):
        valid |= set(Stage.model_fields)
    if task and above in (("stage", "reward"), ("stage", "initial_reward")):
        valid, kind = set(task.term_names), "reward term"
    elif task and above in (("stage",), ("stage", "training")):
        valid |= set(task.settings_class.model_fields)
    elif above[:2] in (("stage", "gate"), ("stage", "env_kwargs")):
        return
    if name in valid:
        return
    message = unknown(f"{'.'.join(above)} {kind}", name, valid)
    if above[0] in ("algorithm", "stage"):
        owner = values[above[0]].get("name")
        example = "ppo.clip=0.1" if above[0] == "algorithm" else "hunting.reward.bite=50"
        message = f"{aimed.key} does not apply to {owner}. {message}"
        if getattr(aimed, above[0]) is None:
            message += f" In a mixed sweep, aim an override like {example}."
    raise BadInputError(message)
