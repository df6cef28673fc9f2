"""Checks what a trial needs from outside its config, once, and packs it for other nodes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from safetensors.numpy import save

from trex_rl.config.schema import Config
from trex_rl.envs.robots.model_file import model_warnings
from trex_rl.envs.stage import Bound, Stage
from trex_rl.envs.task import EnvSpec
from trex_rl.experiment.planning.reads import Reads, ReadsFinder
from trex_rl.experiment.storage.records import CODE
from trex_rl.files.digests import digest
from trex_rl.runtime.user_code import code_digest, is_reference, own_files
from trex_rl.runtime.user_data import data_digest, data_name, travels
from trex_rl.training.memory import check_memory
from trex_rl.training.preflight import (
    check_body,
    check_environment,
    check_own_agent,
    check_own_code,
    physics_of,
)
from trex_rl.training.warm_start import Shape, actor_shape, check_inherits, read_start, start_joints

MAX_PROBES = 8
"""Settings of one body or environment that are played before a sweep. Each takes about a second."""


class Inputs:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        """By their path in the output, which names their content."""
        self.modules: set[str] = set()
        """The user's own top-level modules."""
        self.data: dict[str, Path] = {}
        """The files that those read and that travel with them, by their path beside them."""
        self.warnings: list[str] = []
        self.start_joints: dict[str, tuple[str, ...]] = {}
        self._env_specs: dict[str, EnvSpec] = {}
        self._models: dict[str, str] = {}
        self._starts: dict[tuple[str, str], tuple[str, Shape]] = {}
        self._sources = cache(own_files)
        self._code: dict[tuple[tuple[str, ...], Reads], tuple[str | None, dict[str, str]]] = {}
        self._finder = ReadsFinder()
        self._gates: dict[str, dict[str, Bound]] = {}
        self._agents: set[str] = set()
        self._probes = Counter[str]()

    def model(self, stage: Stage) -> str | None:
        """The archive with its body and its clip."""
        if (path := stage.model_file) and stage.files not in self._models:
            found = [f"{Path(path).name}: {warning}" for warning in model_warnings(path)]
            self.warnings += [warning for warning in found if warning not in self.warnings]
            name, archive = stage.packed()
            self._models[stage.files] = f"inputs/{name}.mjz"
            self.files[self._models[stage.files]] = archive
        return self._models.get(stage.files)

    def env_spec(self, stage: Stage) -> EnvSpec:
        settings = stage.model_extra or {}
        names = ["model", "clip", "env_id", "env_kwargs", "ignored_observations"]
        names += ["separate_processes", *sorted(stage.task_class.policy_keys)]
        # Any setting of the user's own task may change its spaces.
        shaping = settings if is_reference(stage.task) else [settings.get(name) for name in names]
        physics = stage.model_file and physics_of(stage)
        key = repr([stage.task, stage.terms, shaping, physics, stage.training.get("engine")])
        if key not in self._env_specs:
            check_own_code(stage)
            self._probe(stage)
            self._env_specs[key] = stage.env_spec()
        return self._env_specs[key]

    def gate(self, stage: Stage) -> dict[str, Bound]:
        if not stage.model_file:
            return stage.gate
        key = repr([stage.task, stage.model_extra, stage.gate])
        if key not in self._gates:
            self._gates[key] = stage.scaled_gate()
        return self._gates[key]

    def agent(self, config: Config) -> None:
        name = config.algorithm.name
        if is_reference(name) and name not in self._agents:
            self._agents.add(name)
            check_own_agent(config)

    def reads(self, config: Config, output: str) -> Reads:
        if not (sources := self._sources(config.modules)):
            return frozenset()
        stage = config.stage.with_archive(self.files.get(self.model(config.stage) or ""))
        return self._finder.find(config.with_stage(stage), sources, output)

    def evaluation_reads(self, modules: tuple[str, ...], reads: Reads) -> Reads:
        sources = self._sources(modules)
        return frozenset(read for read in reads if read.evaluated and read.source in sources)

    def code(self, modules: tuple[str, ...], reads: Reads) -> tuple[str | None, dict[str, str]]:
        """The digest of the user's code and data, under which a copy is kept, and the data's."""
        if (modules, reads) not in self._code:
            sources = self._sources(modules)
            files = {data_name(read.file, sources): read.file for read in reads}
            data = {path: data_digest(files[path]) for path in sorted(files)}
            name = code_digest(sources, data)
            self._code[modules, reads] = name, data
            kept = self.carry(sources, files)
            kept_files = {**sources, **{path: file.read_bytes() for path, file in kept.items()}}
            self.files |= {f"{CODE}/{name}/{path}": content for path, content in kept_files.items()}
        return self._code[modules, reads]

    def carry(self, sources: Iterable[str], data: Mapping[str, Path]) -> dict[str, Path]:
        """Has the user's code sent to other nodes. Returns the data files that go with it."""
        self.modules |= {Path(Path(path).parts[0]).stem for path in sources}
        travelling = {path: file for path, file in data.items() if travels(path, file)}
        self.data |= travelling
        return travelling

    def start(self, config: Config) -> str | None:
        """The weights that `init_from` names."""
        if config.init_from is None:
            return None
        key = (config.init_from, config.stage.parent or config.stage.name)
        if key not in self._starts:
            tensors, shape = read_start(config)
            content = save(tensors)
            name = f"inputs/{digest(content, 16)}.safetensors"
            self.files[name], self._starts[key] = content, (name, shape)
        name, shape = self._starts[key]
        self.check_inherits(config, shape, f"init_from={config.init_from}")
        return name

    def matched(self, config: Config, parent: Config | None) -> Config:
        """With its joints in the order of the policy that it starts from."""
        if not config.stage.model_file:
            return config
        if parent:
            source, joints = f"Stage {parent.stage.name}", self.env_spec(parent.stage).joints
        elif source := config.init_from or "":
            if source not in self.start_joints:
                self.start_joints[source] = start_joints(config)
            joints = self.start_joints[source]
        else:
            return config
        own = self.env_spec(config.stage).joints
        return config.with_stage(config.stage.matched_to(own, joints, source))

    def check_memory(self, configs: Iterable[Config]) -> None:
        for config in configs:
            check_memory(config, self.env_spec(config.stage))

    def _probe(self, stage: Stage) -> None:
        source = str(stage.model_file or (stage.model_extra or {}).get("env_id") or stage.task)
        self._probes[source] += 1
        if self._probes[source] <= MAX_PROBES:
            found = check_environment(stage, apart=True) + check_body(stage)
            self.warnings += [warning for warning in found if warning not in self.warnings]

    def shape(self, config: Config) -> Shape:
        return actor_shape(config, self.env_spec(config.stage))

    def check_inherits(self, config: Config, parent: Shape, source: str) -> None:
        check_inherits(config, self.env_spec(config.stage), parent, source)
