"""What a command asks for: its overrides parsed, and composed with the config files."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Glob

from trex_rl.agents.settings import settings_class
from trex_rl.config.files import read_sweep, with_files_read
from trex_rl.config.groups import GROUPS, Groups
from trex_rl.config.hydra_keys import asks_for_multirun, without_hydra_keys
from trex_rl.config.overrides import Override, Range, parse_override
from trex_rl.config.schema import SWEEP_WIDE, Config
from trex_rl.config.scopes import Scoped, by_precedence, configure, in_effect
from trex_rl.envs.stage import bundled_task
from trex_rl.errors import BadInputError
from trex_rl.files.digests import digest
from trex_rl.files.paths import SWEEPS
from trex_rl.runtime.ray_startup import cluster_address
from trex_rl.runtime.user_code import import_from_current_folder, is_reference

Choices = Mapping[Scoped, Any]
"""A value for overrides that vary. One that is left out keeps the config's own."""
JUDGING_KEYS = ("gate", "objective", "goal", "tests")


class Request:
    """Holds everything read from the config files, so that it can give configs on another node."""

    def __init__(
        self, arguments: Sequence[str], config_dirs: Sequence[Path] = (), sweep: str | None = None
    ) -> None:
        self.budgets: dict[str, int] = {}
        import_from_current_folder()
        self.arguments, self.sweep = list(arguments), sweep
        groups = Groups(config_dirs)
        self.config_dirs = groups.config_dirs
        overrides = self._parse(arguments, sweep)
        self._compose(groups, {override.key: override for override in overrides})
        scoped = [
            Scoped.resolve(override, groups.options["algorithm"], groups.options["stage"])
            for override in overrides
            if override.key not in (*GROUPS, "seed")
        ]
        self.overrides = [each for each in by_precedence(scoped) if self._applies(each)]
        self.varying = [each for each in self.overrides if each.override.varies]
        self.is_search = any(isinstance(each.override.values, Range) for each in self.varying)

        # More seeds or more draws belong in the same folder; anything else is another question.
        unnamed = {"sweep", "seed", "resources", *(each.key for each in scoped if each.incidental)}
        first = self._output_name(arguments, unnamed)
        # So do other tests, gates and extensions of the same trainings, unless they have a folder.
        unnamed |= {each.key for each in self.overrides if self._keeps_training(each)}
        self.default_output = (
            first if Path(first).is_dir() else self._output_name(arguments, unnamed)
        )

    @property
    def several(self) -> bool:
        return bool(self.varying) or max(map(len, (self.algorithms, self.stages, self.seeds))) > 1

    def only_config(self) -> Config:
        if self.several:
            axes = {"algorithm": self.algorithms, "stage": self.stages, "seed": self.seeds}
            keys = [key for key, values in axes.items() if len(values) > 1]
            key = (keys or [each.key for each in self.varying])[0]
            raise BadInputError(f"{key} takes one value here. Only a sweep takes several.")
        return self.config(self.algorithms[0], self.stages[0], self.seeds[0], {})

    def config(self, algorithm: str, stage: str, seed: Any, choices: Choices) -> Config:
        own = self.values(choices, algorithm, stage)
        return configure(self._bases[algorithm, stage], {self._seed: seed, **own}, self.budgets)

    def values(self, choices: Choices, algorithm: str, *stages: str) -> Choices:
        """Of the overrides that reach this algorithm in any of these stages."""
        chosen = {
            each: choices[each] if each.override.varies else each.override.value
            for each in self.overrides
            if each.reaches(algorithm, *stages) and (each in choices or not each.override.varies)
        }
        return in_effect(chosen)

    def varying_for(self, algorithm: str, stage: str) -> list[Scoped]:
        return [each for each in self.varying if each.reaches(algorithm, *self.lineages[stage])]

    def _output_name(self, arguments: Sequence[str], unnamed: set[str]) -> str:
        pairs = zip(arguments, self._keys, strict=True)
        naming = sorted(text for text, key in pairs if key not in unnamed)
        return f"runs/{self.name}" + (f"-{digest(naming, 6)}" if naming else "")

    def _keeps_training(self, scoped: Scoped) -> bool:
        """Whether the override leaves what is learnt within the budget as it is."""
        group, key = (*scoped.path, "")[:2]
        if group != "stage":
            return group == "extend_to"
        trained = {each.path[2:3] for each in self.overrides if each.path[1:2] == ("training",)}
        return key in JUDGING_KEYS or all(
            key in (base["stage"].get("training") or ()) or (key,) in trained
            for (algorithm, stage), base in self._bases.items()
            if scoped.reaches(algorithm, stage)
        )

    def _parse(self, arguments: Sequence[str], sweep: str | None) -> list[Override]:
        """Weakest first: the sweep file, experiment files, then the command's own."""
        typed = [parse_override(argument) for argument in arguments]
        self._keys = [override.key for override in typed]
        for override in typed:
            if override.key == "sweep":
                sweep = override.value
        self.name = Path(str(sweep)).stem if sweep else "train"
        overrides = [
            *(read_sweep(str(sweep), self.config_dirs) if sweep else ()),
            *with_files_read([each for each in typed if each.key != "sweep"], self.config_dirs),
        ]
        self.files = list(dict.fromkeys(each.file for each in overrides if each.file))
        self.multirun = asks_for_multirun(overrides)
        return without_hydra_keys(overrides)

    def _compose(self, groups: Groups, last: Mapping[str, Override]) -> None:
        for key in (*GROUPS, "seed"):
            if key in last and last[key].action == "~":
                raise BadInputError(f"~{key}: every trial has one. Choose it with {key}=...")
        self.algorithms = _axis(groups, "algorithm", last, "ppo")
        self.stages = _axis(groups, "stage", last, "balance")
        usual = "cluster" if cluster_address() else "laptop"
        self.resources = str(last["resources"].value) if "resources" in last else usual
        self._bases = {
            (algorithm, stage): groups.compose(algorithm, stage, self.resources)
            for algorithm, stage in product(self.algorithms, self.stages)
        }
        self.lineages = {stage: self._lineage(groups, stage) for stage in self.stages}
        seed = next(iter(self._bases.values()))["seed"]
        self._seed = Scoped(last.get("seed", Override("seed", (seed,))), ("seed",))
        if not isinstance(self._seed.override.values, tuple):
            raise BadInputError("Seeds are repeats, not settings to search: use seed=range(N).")
        self.seeds = self._seed.override.values

    def _lineage(self, groups: Groups, stage: str) -> list[str]:
        """The stage after those of its ancestors that are part of the command."""
        chain: list[str] = []
        name: str | None = stage
        while name:
            if name in chain:
                raise BadInputError(f"Stage {name} is its own ancestor.")
            chain.insert(0, name)
            base = self._bases.get((self.algorithms[0], name)) or groups.compose(
                "ppo", name, "laptop"
            )
            name = base["stage"].get("parent")
        return [name for name in chain if name in self.stages]

    def _applies(self, scoped: Scoped) -> bool:
        """Refuses what cannot be meant. A file may name trials that the command left out."""
        override, key = scoped.override, ".".join(scoped.path)
        if isinstance(override.values, Glob):
            raise BadInputError(f"{scoped.key}: glob() is for algorithm and stage.")
        if key in (*GROUPS, "seed", "stage.name", "stage.parent"):
            raise BadInputError(f"{scoped.key} cannot be overridden: {key} shapes the plan itself.")
        if scoped.path[0] in SWEEP_WIDE and (override.varies or scoped.precision):
            raise BadInputError(f"{scoped.key}: {key} has one value for the whole sweep.")
        if scoped.incidental and override.varies:
            raise BadInputError(
                f"{scoped.key} does not change what is learnt, so it cannot be swept."
            )
        used = any(scoped.reaches(algorithm, *self.stages) for algorithm in self.algorithms)
        if not used and not override.file:
            raise BadInputError(
                f"{scoped.key} applies to nothing in this sweep, which has "
                f"algorithm={','.join(self.algorithms)} stage={','.join(self.stages)}."
            )
        return used


def _axis(groups: Groups, group: str, last: Mapping[str, Override], default: str) -> list[str]:
    chosen = last.get(group)
    if chosen is None or (chosen.file and chosen.file.parent == SWEEPS):
        chosen = _implied_choice(group, last) or chosen
    values = chosen.values if chosen else (default,)
    if isinstance(values, Glob):
        values = tuple(values.filter(groups.options[group])) or ("glob()",)
    names = values if isinstance(values, tuple) else ("interval()",)
    return list(dict.fromkeys(groups.check(group, name) for name in names))


def _implied_choice(group: str, last: Mapping[str, Override]) -> Override | None:
    """The user's own agent or task brings the file of the bundled one that it extends."""
    named = last.get("algorithm.name" if group == "algorithm" else "stage.task")
    own = next(filter(is_reference, named.choices), None) if named else None
    if own is None:
        return None
    if group == "algorithm":
        family = settings_class(own).family
        return Override(group, (family,)) if family else None
    return Override(group, (bundled_task(own) or "custom",))
