"""From overrides to checked trials, each with its parent."""

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Glob

from trex_rl.errors import BadInputError
from trex_rl.evaluation.gates import MIN_EPISODES
from trex_rl.experiment.aims import Aimed, by_precedence, configure
from trex_rl.experiment.config import SWEEP_WIDE, Config
from trex_rl.experiment.groups import GROUPS, Groups
from trex_rl.experiment.inputs import Inputs
from trex_rl.experiment.machine import cluster_address
from trex_rl.experiment.overrides import MAX_TRIALS, Override, Range, parse_override, read_sweep
from trex_rl.experiment.records import Record, digest

Choices = Mapping[Aimed, Any]
"""A value for overrides that vary. One that is left out keeps the config's own."""


@dataclass(frozen=True)
class Trial:
    record: Record
    config: Config
    model: str | None
    """The packed body, and the weights of `init_from`, by their paths in the output."""
    start: str | None
    parent: "Trial | None"


class Planner:
    """Holds everything read from the user's machine, so that it can plan on another."""

    def __init__(
        self, arguments: Sequence[str], config_dirs: Sequence[Path] = (), sweep: str | None = None
    ) -> None:
        groups = Groups(config_dirs)
        typed = [parse_override(argument) for argument in arguments]
        for override in typed:
            if override.key == "sweep":
                sweep = _single(override)
        sweep = sweep and str(sweep)
        from_file = read_sweep(sweep, groups.config_dirs) if sweep else []
        overrides = [*from_file, *(override for override in typed if override.key != "sweep")]
        self.name = Path(sweep).stem if sweep else "train"
        self.inputs = Inputs()
        self._config_dirs = groups.config_dirs

        last = {override.key: override for override in overrides}
        self.algorithms = _group_axis(groups, "algorithm", last, "ppo")
        self.stages = _group_axis(groups, "stage", last, "balance")
        resources = (
            _single(last["resources"])
            if "resources" in last
            else "cluster"
            if cluster_address()
            else "laptop"
        )
        self._bases = {
            (algorithm, stage): groups.compose(algorithm, stage, str(resources))
            for algorithm, stage in product(self.algorithms, self.stages)
        }
        self.lineages = {stage: self._lineage(groups, stage) for stage in self.stages}
        self._seed = Aimed(last.get("seed", Override("seed", (0,))), ("seed",))
        if not isinstance(self._seed.override.values, tuple):
            raise BadInputError("Seeds are repeats, not settings to search: use seed=range(N).")
        self.seeds = self._seed.override.values

        aimed = [
            Aimed.resolve(override, groups.options["algorithm"], groups.options["stage"])
            for override in overrides
            if override.key not in (*GROUPS, "seed")
        ]
        self.overrides = [each for each in by_precedence(aimed) if self._applies(each)]
        self.varying = [each for each in self.overrides if each.override.varies]
        self.is_search = any(isinstance(each.override.values, Range) for each in self.varying)
        self._known: dict[str, Trial] = {}

        # More seeds or more draws belong in the same folder; anything else is another question.
        naming = [
            text
            for text, override in zip(arguments, typed, strict=True)
            if override.key not in ("sweep", "seed", "resources")
            and not any(each.override is override and each.incidental for each in aimed)
        ]
        self.default_output = f"runs/{self.name}" + (
            f"-{digest(sorted(naming), 6)}" if naming else ""
        )

    def grid(self) -> list[Trial]:
        """Every trial of a sweep without ranges, parents first."""
        cells = [
            (algorithm, stage, self.varying_for(algorithm, stage))
            for stage in sorted(self.stages, key=lambda stage: len(self.lineages[stage]))
            for algorithm in self.algorithms
        ]
        check_size(
            len(self.seeds)
            * sum(math.prod(len(_choices(each)) for each in axes) for *_, axes in cells)
        )
        trials = (
            self.trial(algorithm, stage, seed, dict(zip(axes, values, strict=True)))
            for algorithm, stage, axes in cells
            for values in product(*map(_choices, axes))
            for seed in self.seeds
        )
        return list({trial.record.id: trial for trial in trials}.values())

    def known_trials(self) -> list[Trial]:
        return list(self._known.values())

    def varying_for(self, algorithm: str, stage: str) -> list[Aimed]:
        return [each for each in self.varying if each.reaches(algorithm, *self.lineages[stage])]

    def config(self, algorithm: str, stage: str, seed: Any, choices: Choices) -> Config:
        own = {
            each: value for each, value in self._values(choices) if each.reaches(algorithm, stage)
        }
        return configure(self._bases[algorithm, stage], {self._seed: seed, **own})

    def trial(self, algorithm: str, stage: str, seed: Any, choices: Choices) -> Trial:
        lineage = self.lineages[stage]
        values = {
            each: value
            for each, value in self._values(choices)
            if each.reaches(algorithm, *lineage)
        }
        key = repr((algorithm, stage, seed, [(each.key, value) for each, value in values.items()]))
        if key not in self._known:
            parent = self.trial(algorithm, lineage[-2], seed, choices) if len(lineage) > 1 else None
            config = self.config(algorithm, stage, seed, choices)
            self._known[key] = self._build(algorithm, config, parent, values)
        return self._known[key]

    def _build(
        self, algorithm: str, config: Config, parent: Trial | None, values: Choices
    ) -> Trial:
        stage = config.stage
        model, start = self.inputs.model(stage), None
        self.inputs.outline(stage)
        if parent:
            self._check_parent(config, parent.config)
        else:
            start = self.inputs.start(config)
        identity = config.identity()
        setting = digest([identity, model, parent.record.setting if parent else start])
        deciding = {each: value for each, value in values.items() if not each.incidental}
        command = [
            "trex-rl",
            "train",
            "-m",
            *(f"--config-dir={folder}" for folder in self._config_dirs),
            f"algorithm={algorithm}",
            f"stage={','.join(self.lineages[stage.name])}",
            f"seed={config.seed}",
            *(each.override.spelt(value) for each, value in deciding.items()),
            *(["gates=report"] if parent and config.gates == "report" else []),
        ]
        record = Record(
            id=f"{algorithm}-{stage.name}-s{config.seed}-{setting}",
            algorithm=algorithm,
            stage=stage.name,
            seed=config.seed,
            parent=parent and parent.record.id,
            setting=f"{setting}-{algorithm}-{stage.name}",
            budget=config.timesteps,
            values={each.key: value for each, value in deciding.items()},
            swept=[each.key for each in deciding if each.override.varies],
            evaluated=identity["evaluated"],
            reward=identity["reward"],
            objective=stage.objective,
            goal=stage.goal,
            gate=stage.gate,
            gate_blocks=config.gates == "block",
            command=shlex.join(command),
        )
        return Trial(record, config, model, start, parent)

    def _check_parent(self, config: Config, parent: Config) -> None:
        self.inputs.check_inherits(config, self.inputs.shape(parent), f"stage {parent.stage.name}")
        if (
            parent.gates == "block"
            and parent.stage.gate
            and parent.evaluation.episodes < MIN_EPISODES
        ):
            raise BadInputError(
                f"A gate needs evaluation.episodes={MIN_EPISODES} or more. Raise it, or use "
                "gates=report."
            )

    def _values(self, choices: Choices) -> Iterator[tuple[Aimed, Any]]:
        for each in self.overrides:
            if not each.override.varies:
                yield each, _choices(each)[0]
            elif each in choices:
                yield each, choices[each]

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

    def _applies(self, aimed: Aimed) -> bool:
        """Refuses what cannot be meant. A file may aim at trials that the command left out."""
        override, key = aimed.override, ".".join(aimed.path)
        if isinstance(override.values, Glob):
            raise BadInputError(f"{aimed.key}: glob() is for algorithm and stage.")
        if key in (*GROUPS, "seed", "stage.name", "stage.parent", "algorithm.name"):
            raise BadInputError(f"{aimed.key} cannot be overridden: {key} shapes the plan itself.")
        if aimed.path[0] in SWEEP_WIDE and (override.varies or aimed.precision):
            raise BadInputError(f"{aimed.key}: {key} has one value for the whole sweep.")
        if aimed.incidental and override.varies:
            raise BadInputError(
                f"{aimed.key} does not change what is learnt, so it cannot be swept."
            )
        used = any(aimed.reaches(algorithm, *self.stages) for algorithm in self.algorithms)
        if not used and not override.file:
            raise BadInputError(
                f"{aimed.key} aims at nothing in this sweep, which has "
                f"algorithm={','.join(self.algorithms)} stage={','.join(self.stages)}."
            )
        return used


def check_size(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise BadInputError(
            f"This sweep has {trials:,} trials or more; the limit is {MAX_TRIALS:,}."
        )


def _choices(aimed: Aimed) -> tuple[Any, ...]:
    assert isinstance(aimed.override.values, tuple)
    return aimed.override.values


def _single(override: Override) -> Any:
    if not isinstance(override.values, tuple) or override.varies:
        raise BadInputError(f"{override.key} takes one value.")
    return override.values[0]


def _group_axis(
    groups: Groups, group: str, overrides: Mapping[str, Override], default: str
) -> list[str]:
    values = overrides[group].values if group in overrides else (default,)
    if isinstance(values, Glob):
        values = tuple(values.filter(groups.options[group])) or ("glob()",)
    names = values if isinstance(values, tuple) else ("interval()",)
    return list(dict.fromkeys(groups.check(group, name) for name in names))
