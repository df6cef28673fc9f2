"""Plans what is left to do in an output from the output alone, whichever release wrote it."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trex_rl.config.overrides import parse_override, spell
from trex_rl.config.schema import Config
from trex_rl.errors import BadInputError
from trex_rl.experiment.planning.inputs import Inputs
from trex_rl.experiment.planning.plan import Planner
from trex_rl.experiment.planning.sweep_plan import Plan
from trex_rl.experiment.planning.trial import Trial
from trex_rl.experiment.storage.records import CODE, Command, Manifest, Record
from trex_rl.experiment.storage.results import Result, load_results
from trex_rl.files import migrate
from trex_rl.files.store import Store
from trex_rl.runtime.user_code import loaded_files
from trex_rl.runtime.user_data import find_data, has_changed
from trex_rl.training.checkpoints import checkpoint_names
from trex_rl.training.configs import CONFIG, MODEL, read_trial_config

if TYPE_CHECKING:
    from trex_rl.experiment.planning.space import Space

CHANGEABLE = ("resources", "wandb", "video", "retries", "checkpoint_every")
"""Keys that suit a run to its machine, and change no result."""


class _LeftOutError(Exception):
    """Says why a trial cannot go on, in words that follow a count of trials."""


class StoredPlanner:
    def __init__(self, store: Store, arguments: Sequence[str] = ()) -> None:
        self._store, self._arguments = store, list(arguments)
        self._changes = list(map(_change, arguments))
        self._results = {result.record.id: result for result in load_results(store, verify=True)}
        self._manifest = Manifest.read(store) or Manifest(name="", code="")
        self._begun = {r.record.setting: r for r in self._results.values() if r.state.timesteps}
        self._trials: dict[str, Trial] = {}
        self._checked: dict[str | None, bool] = {None: True}
        self._inputs = Inputs()
        self.left_out: dict[str, list[str]] = {}
        """The unfinished trials that cannot go on, by the reason."""
        self.search_problem = ""

    def plan(self) -> Plan:
        space = self._search()
        self._inputs = space.planner.inputs if space else self._inputs
        plan = Plan(self._store, self._manifest.name, [], space, self._inputs, resumed=True)
        plan.force = bool(space) and self._manifest.round.startswith(plan.key)
        for key, result in self._results.items():
            if not self._is_left(result) or (space and result.record.role != "grid"):
                continue
            try:
                self._trial(key)
            except _LeftOutError as reason:
                if result.status != "blocked":
                    self.left_out.setdefault(str(reason), []).append(key)
        plan.grid = list(self._trials.values())
        return plan

    def _is_left(self, result: Result) -> bool:
        if result.status != "done":
            return result.status != "pruned"
        asked = self._manifest.configs.get(result.record.id)
        recount = asked and asked["evaluation"]["episodes"] != result.state.episodes
        outdated = result.is_outdated and result.record.role != "search"
        # An activity is left by a kill as it came back for a video.
        return bool(recount or outdated or result.damage or result.state.activity)

    def _trial(self, key: str) -> Trial:
        if key not in self._trials:
            if key not in self._results:
                raise _LeftOutError(f"would start from {key}, which is no longer in the plan.")
            record = self._results[key].record
            parent = self._trial(record.parent) if record.parent else None
            continues = self._trial(record.continues) if record.continues else None
            config = self._config(self._results[key])
            self._trials[key] = Trial(record, config, parent, continues)
        return self._trials[key]

    def _config(self, result: Result) -> Config:
        record, values = result.record, self._manifest.configs.get(result.record.id)
        values = migrate.config(values) if values else self._from_a_folder(result)
        try:
            config = Config.parse(values)
        except BadInputError as error:
            if record.user_code:
                raise self._other_code(record) from None
            raise _LeftOutError(f"cannot be read: {error}") from None
        self._check_code(record, config)
        for path, value in self._changes:
            group = values[path[0]] if path[1:] else values
            group[path[-1]] = value
        return Config.parse(values) if self._changes else config

    def _from_a_folder(self, result: Result) -> dict[str, Any]:
        """Earlier releases stored a config only as its trial began. Another seed's will do."""
        record, found = result.record, result
        if not result.folder.exists(CONFIG):
            found = self._begun.get(record.setting, result)
        try:
            values = read_trial_config(found.folder) | {"seed": record.seed}
        except (FileNotFoundError, BadInputError):
            raise _LeftOutError(
                "never began, or lost config.yaml, and the release that planned them kept no other "
                "copy. The sweep's own command trains them, with today's recipes."
            ) from None
        if found.folder.exists(MODEL):
            record.model = f"{found.record.path}/{MODEL}"
        needs_weights = values["init_from"] and not (record.parent or record.continues)
        if needs_weights and not (result.metrics or checkpoint_names(result.folder)):
            raise _LeftOutError(
                "have no checkpoint, and the release that planned them did not note their starting "
                "weights. The sweep's own command trains them."
            )
        return values

    def _check_code(self, record: Record, config: Config) -> None:
        name = record.user_code
        if name not in self._checked:
            self._checked[name] = not has_changed(config.modules, name, record.user_data)
            sources = loaded_files(config.modules)
            files = {path: find_data(path, sources) for path in record.user_data}
            self._inputs.carry(sources, {path: file for path, file in files.items() if file})
        if not self._checked[name]:
            raise self._other_code(record)
        if name is None and loaded_files(config.modules):
            # The first release took no digest of an environment's code.
            record.user_code, _ = self._inputs.code(config.modules, frozenset())

    def _other_code(self, record: Record) -> _LeftOutError:
        copy = self._store / CODE / str(record.user_code)
        output = self._store.location if self._store.local else str(self._store)
        absent = [name for name in record.user_data if name[0] == "/" or not copy.exists(name)]
        lacks = f"It lacks {', '.join(absent)}, which must be as they were. " * bool(absent)
        return _LeftOutError(
            f"ran code or data of yours that is gone or has changed. A copy is in {copy}. {lacks}"
            f"From that folder, run: trex-rl resume {shlex.quote(output)}"
        )

    def _search(self) -> "Space | None":
        """New draws need the ranges, so a search is planned again from its command."""
        manifest, command = self._manifest, self._manifest.search_command
        draws = (draw for draws in manifest.searches.values() for draw in draws)
        if command is None and not any(draw.outcome == "open" for draw in draws):
            return None
        from trex_rl.experiment.planning.space import Space

        problem = "it plans another search now"
        try:
            command = command or self._earlier_command()
            output = f"output={spell(self._store.location)}"
            arguments = [*command.arguments, *self._arguments, output]
            planner = Planner(arguments, list(map(Path, command.config_dirs)), command.sweep)
            if planner.is_search and (space := Space(planner)).name in manifest.searches:
                return space
        except BadInputError as error:
            problem = str(error).rstrip(".")
        self.search_problem = (
            f"The search cannot draw or confirm more settings, since its command does not repeat "
            f"({problem}). The trials that it has begun are trained to their end."
        )
        return None

    def _earlier_command(self) -> Command:
        with suppress(ValueError, TypeError, AttributeError):
            words = self._store.read_json("command.json")
            return Command.model_validate(migrate.search_command(words))
        raise BadInputError("it was not stored")


def _change(argument: str) -> tuple[list[str], Any]:
    override = parse_override(argument)
    path = override.key.split(".")
    depth = 1 if path[0] in ("retries", "checkpoint_every") else 2
    if path[0] not in CHANGEABLE or len(path) != depth or override.varies:
        keys = "resources.KEY, wandb.KEY, video.KEY, retries and checkpoint_every"
        raise BadInputError(f"{argument}: a resumed sweep takes one value for {keys}, and no more.")
    return path, override.value
