"""From a request to checked trials, each with its parent."""

import math
import shlex
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from trex_rl.config.overrides import MAX_TRIALS
from trex_rl.config.request import Choices, Request
from trex_rl.config.schema import Config
from trex_rl.envs.physics import PhysicsSettings
from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.errors import BadInputError
from trex_rl.evaluation.gates import MIN_EPISODES
from trex_rl.experiment.planning.inputs import Inputs
from trex_rl.experiment.planning.names import SettingNames
from trex_rl.experiment.planning.reads import Reads
from trex_rl.experiment.planning.trial import Trial
from trex_rl.experiment.storage.records import Record
from trex_rl.files.digests import digest
from trex_rl.runtime.user_code import is_reference, modules_of


class Planner(Request):
    """Checks each config that is asked for against its inputs, and makes it a trial."""

    def __init__(
        self, arguments: Sequence[str], config_dirs: Sequence[Path] = (), sweep: str | None = None
    ) -> None:
        super().__init__(arguments, config_dirs, sweep)
        self.inputs = Inputs()
        self._known: dict[str, Trial] = {}
        self._sound_physics: set[tuple[Any, ...]] = set()
        self._names: SettingNames | None = None

    def grid(self) -> list[Trial]:
        """Every trial of a sweep without ranges, parents first."""
        cells = [
            (algorithm, stage, self.varying_for(algorithm, stage))
            for stage in sorted(self.stages, key=lambda stage: len(self.lineages[stage]))
            for algorithm in self.algorithms
        ]
        check_size(
            len(self.seeds)
            * sum(math.prod(len(each.override.choices) for each in axes) for *_, axes in cells)
        )
        trials = (
            self.trial(algorithm, stage, seed, dict(zip(axes, values, strict=True)))
            for algorithm, stage, axes in cells
            for values in product(*(each.override.choices for each in axes))
            for seed in self.seeds
        )
        return list(
            {trial.record.id: trial for last in trials for trial in last.budgets()}.values()
        )

    def known_trials(self) -> list[Trial]:
        return list(self._known.values())

    def trial(self, algorithm: str, stage: str, seed: Any, choices: Choices) -> Trial:
        lineage = self.lineages[stage]
        values = self.values(choices, algorithm, *lineage)
        key = repr((algorithm, stage, seed, [(each.key, value) for each, value in values.items()]))
        if key not in self._known:
            parent = self.trial(algorithm, lineage[-2], seed, choices) if len(lineage) > 1 else None
            config = self.config(algorithm, stage, seed, choices)
            config = self.inputs.matched(config, parent.config if parent else None)
            self._known[key] = self._with_extensions(algorithm, config, parent, values)
        return self._known[key]

    def _with_extensions(
        self, algorithm: str, config: Config, parent: Trial | None, values: Choices
    ) -> Trial:
        """Each budget of `extend_to` is a trial of its own, so every result is kept."""
        stage, budgets = config.stage.name, config.extend_to
        own = [
            each
            for each in values
            if each.path == ("extend_to",) and each.reaches(algorithm, stage)
        ]
        if budgets and (self.is_search or (parent and any(each.stage is None for each in own))):
            raise BadInputError(
                "A search cannot take extend_to. Extend its best.yaml instead."
                if self.is_search
                else f"Say which stage of the chain goes on: {stage}.extend_to={budgets[-1]}."
            )
        others = {each: value for each, value in values.items() if each not in own}
        trial = self._build(algorithm, config.model_copy(update={"extend_to": ()}), parent, others)
        for count, budget in enumerate(budgets, 1):
            if budget <= trial.config.timesteps:
                raise BadInputError(
                    f"extend_to={budget} must be more than the {trial.config.timesteps:,} steps "
                    f"that {algorithm} has had by then on {stage}."
                )
            changes = {"timesteps": budget, "time_limit": None, "extend_to": budgets[:count]}
            so_far = dict.fromkeys(own, list(budgets[:count]) if count > 1 else budget)
            trial = self._build(
                algorithm, config.model_copy(update=changes), parent, {**values, **so_far}, trial
            )
        return trial

    def _build(
        self,
        algorithm: str,
        config: Config,
        parent: Trial | None,
        values: Choices,
        continues: Trial | None = None,
    ) -> Trial:
        stage = config.stage
        model, start = self.inputs.model(stage), None
        self.inputs.env_spec(stage)
        self._check_physics(stage)
        self.inputs.agent(config)
        if parent:
            self._check_parent(config, parent.config)
        else:
            start = self.inputs.start(config)
        output = config.output or self.default_output
        identity, reads = config.identity(), self.inputs.reads(config, output)
        user_code, user_data = self.inputs.code(config.modules, reads)
        identity |= {"code": user_code} if user_code else {}
        source = continues or parent
        fingerprint = digest([identity, model, source.record.setting if source else start], 32)
        learnt = {key: value for key, value in identity.items() if key != "evaluated"}
        self._names = self._names or SettingNames(output)
        setting = self._names.name(fingerprint)
        deciding = {each: value for each, value in values.items() if not each.incidental}
        repeated = deciding | {
            each: value for each, value in values.items() if each.path == ("evaluation", "episodes")
        }
        axes = [f"algorithm={algorithm}", f"stage={','.join(self.lineages[stage.name])}"]
        overrides = [
            *(each.override.spelt(value) for each, value in repeated.items()),
            *(["gates=report"] if parent and config.gates == "report" else []),
        ]
        folders = [f"--config-dir={folder}" for folder in self.config_dirs]
        command = ["trex-rl", "train", "-m", *folders, *axes, f"seed={config.seed}", *overrides]
        clip = {"clip": Path(stage.clip_file).name} if stage.clip_file else {}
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
            evaluated=identity["evaluated"] | clip | self._evaluating_code(stage, reads),
            user_code=user_code,
            user_data=user_data,
            reward=identity["reward"],
            objective=stage.objective,
            goal=stage.goal,
            gate=self.inputs.gate(stage),
            gate_blocks=config.gates == "block",
            command=shlex.join(command),
            overrides=[*axes, *overrides],
            config_dirs=[str(folder) for folder in self.config_dirs],
            fingerprint=fingerprint,
            training=digest([learnt, model, source.record.training if source else start], 32),
            continues=continues and continues.record.id,
            init_from=start and config.init_from,
            model=model,
            start=start,
        )
        return Trial(record, config, parent, continues)

    def _evaluating_code(self, stage: Stage, reads: Reads) -> dict[str, str]:
        """Scores that different code has measured cannot be ranked together."""
        terms = stage.terms.values() if stage.objective == "episode_return" else ()
        modules = (*stage.task_modules, *modules_of(terms))
        code, _ = self.inputs.code(modules, self.inputs.evaluation_reads(modules, reads))
        own_task = {"task": stage.task} if is_reference(stage.task) else {}
        return own_task | ({"code": code[:8]} if code else {})

    def _check_physics(self, stage: Stage) -> None:
        """Whether the control period fits the time step shows only once the model is loaded."""
        for training in (False, True):
            settings = stage.task_settings(training)
            if isinstance(settings, PhysicsSettings) and settings.control_period:
                key = (stage.task, stage.model_file, settings.control_period, settings.timestep)
                if key not in self._sound_physics:
                    stage.make(Streams.spawn(range(1), 0, Purpose.TRAINING), training).close()
                    self._sound_physics.add(key)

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


def check_size(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise BadInputError(
            f"This sweep has {trials:,} trials or more; the limit is {MAX_TRIALS:,}."
        )
