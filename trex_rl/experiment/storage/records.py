"""The files that describe a sweep: `sweep.json` for the plan, `state.json` for each trial."""

import json
import uuid
from contextlib import suppress
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from trex_rl.config.overrides import spell
from trex_rl.config.schema import Config
from trex_rl.envs.stage import Bound
from trex_rl.errors import BadInputError
from trex_rl.experiment.storage.configs import Configs
from trex_rl.files import migrate
from trex_rl.files.digests import digest
from trex_rl.files.paths import PACKAGE
from trex_rl.files.store import FORMAT, Store

MANIFEST = "sweep.json"
SPARE_MANIFEST = ".sweep.json"
STATE = "state.json"
METRICS = "metrics.jsonl"
CODE = "code"
"""The folder of copies of the user's code, each under its digest."""
REPLACEMENT = "replacement"
"""The folder in a finished trial's own where it is trained again."""
Status = Literal["done", "failed", "pruned", "blocked", "unfinished"]


class Record(BaseModel):
    """The part of a planned trial that `sweep.json` keeps."""

    id: str
    algorithm: str
    stage: str
    seed: int
    parent: str | None
    setting: str
    """The same for trials that differ only in their seed."""
    budget: int
    values: dict[str, Any]
    """The overrides that reached it or its parents, by their keys as typed."""
    swept: list[str]
    evaluated: dict[str, Any]
    """The task's settings in evaluation. Only trials that share them can be ranked."""
    reward: dict[str, float]
    objective: str
    goal: Literal["max", "min"]
    gate: dict[str, Bound]
    gate_blocks: bool
    command: str
    user_code: str | None = None
    """The digest of the user's own modules that it runs, and of the files that those read."""
    user_data: dict[str, str] = {}
    """Those files, each with its own digest."""
    role: Literal["grid", "search", "confirm"] = "grid"
    overrides: list[str] = []
    """Those of `command`, without the seed."""
    config_dirs: list[str] = []
    fingerprint: str = ""
    """The whole digest, of which `setting` holds the first digits."""
    training: str = ""
    """The same for settings that learn the same and are only evaluated differently."""
    trained_as: str | None = None
    """The trial whose training it took over, for that reason."""
    continues: str | None = None
    """The finished trial that it trains on from. Its steps and seconds include that one's."""
    init_from: str | None = None
    model: str | None = None
    start: str | None = None
    """The packed body, and the weights of `init_from`, by their paths in the output."""
    round: str = ""
    """Of the latest `force=true` that asked for it."""
    blocked: str = ""
    """Why it could not start, from when a command that did not ask for it came into the output."""

    @property
    def origin(self) -> str | None:
        """Where its first weights came from."""
        return self.continues or self.parent or self.init_from

    @property
    def path(self) -> str:
        return trial_path(self.id)


def trial_path(key: str) -> str:
    return f"trials/{key}"


class Draw(BaseModel):
    """A setting of a search, and how it has fared."""

    choices: dict[str, Any]
    scores: list[float | None] = []
    """At each rung that it has reached, then at the end; empty if a seed failed."""
    shortfalls: list[float] = []
    """How far from `gate` it was at those points; 0 if most seeds passed and none blew up."""
    gate: dict[str, Bound] = {}
    outcome: Literal["open", "complete", "pruned", "failed"] = "open"


class Command(BaseModel):
    """What a `Planner` is made from."""

    arguments: list[str]
    config_dirs: list[str]
    sweep: str | None


class Manifest(BaseModel):
    format: int = FORMAT
    name: str
    code: str
    trials: dict[str, Record] = {}
    searches: dict[str, list[Draw]] = {}
    """By a digest of the search space."""
    search_command: Command | None = None
    """That of the latest search, until it ends."""
    configs: Configs = Field(default_factory=Configs)
    round: str = ""
    """Names the retraining that `force=true` began, until it ends."""
    damage: str = Field("", exclude=True)
    """Why the spare copy was read."""

    @classmethod
    def read(cls, store: Store) -> "Manifest | None":
        damage = ""
        for name in (MANIFEST, SPARE_MANIFEST):
            try:
                content = json.loads(store.read(name))
                if content["format"] > FORMAT:
                    raise BadInputError(
                        f"{store} has format {content['format']}, from a later trex-rl. Upgrade to "
                        "open it."
                    )
                return cls.model_validate(_migrated(content) | {"damage": damage})
            except (FileNotFoundError, NotADirectoryError):
                damage = damage or f"{store / name} is missing."
            except BadInputError:
                raise
            except (ValueError, KeyError, TypeError, AttributeError):
                damage = damage or f"{store / name} is damaged."
            except OSError as error:
                raise BadInputError(f"Cannot read {store}: {error}") from None
        if not store.exists(MANIFEST):
            return None
        raise BadInputError(
            f"{damage} Delete it and run the sweep's command again; finished trials are kept."
        )

    def add(self, record: Record, config: Config) -> None:
        self.trials[record.id] = record
        # An output's URI may hold credentials.
        values = config.model_dump(mode="json") | {"output": None, "format": FORMAT}
        self.configs.add(record.id, values)

    def open_round(self, command: str, search: str | None) -> None:
        """A command that was stopped carries on with its round, and does not begin another."""
        if not self.round.startswith(command):
            self.round = f"{command}-{uuid.uuid4().hex[:8]}"
            self.searches.pop(search or "", None)

    def write(self, store: Store) -> None:
        """Twice, since no other file could tell of all the trials."""
        content = self.model_dump_json()
        for name in (MANIFEST, SPARE_MANIFEST):
            store.write(name, content, durable=True)


def _migrated(content: dict[str, Any]) -> dict[str, Any]:
    content = migrate.manifest(content)
    records = content["trials"]
    for record in (each for each in records.values() if "overrides" not in each):
        lineage = [record]
        while lineage[0]["parent"] in records:
            lineage.insert(0, records[lineage[0]["parent"]])
        spelt = {key: spell(value) for key, value in record["values"].items()}
        record["overrides"] = migrate.overrides(lineage, spelt)
    return content


class State(BaseModel):
    """Written by the trial while it runs, and by the driver otherwise."""

    format: int = FORMAT
    status: Literal["unfinished", "done", "failed", "pruned"] = "unfinished"
    run_id: str = ""
    """Names this training in W&B. It survives a resume, but not `force`."""
    timesteps: int = 0
    saved_timesteps: int = 0
    seconds: float = 0
    spent: float = 0
    """The seconds that a time limit counts: also checkpoints, videos and work that was lost."""
    waited: float = 0
    """The fraction of the budget that passed before the actor began to learn."""
    progress: float = 0
    """The fraction of the budget that is used."""
    began_at: float = 0
    """When its latest attempt was ready to train, and when it was last heard of: Unix times."""
    seen_at: float = 0
    activity: str = ""
    """What it is doing now; empty when it is not running."""
    node: str = ""
    runner_nodes: list[str] = []
    episodes: int = 0
    """Of the final evaluation."""
    rung_scores: dict[str, float | None] = {}
    rung_metrics: dict[str, dict[str, float | None]] = {}
    start_metrics: dict[str, float | None] = {}
    """In a search, the evaluation of the policy that it started from."""
    digests: dict[str, str] = {}
    """Of the files that it finished with."""
    damaged: bool = Field(False, exclude=True)
    error: str = ""
    warning: str = ""
    code: str = ""
    """The version of trex-rl's code that made its result. Several are joined by "+", oldest first:
    it was then resumed or evaluated again under another, or began from a trial of another."""
    versions: list[dict[str, str]] = []
    """The libraries and the user's git commit, for each setup that has worked on it."""
    checkpoints: list[str] | None = None
    """The marks of its own latest checkpoints; None where they are not known."""
    round: str = ""
    """Of the `force=true` that it was trained for."""
    replaced: bool = False
    """Its replacement is done, and is being moved into place."""

    @classmethod
    def read(cls, folder: Store) -> "State":
        try:
            return cls.model_validate(migrate.state(json.loads(folder.read(STATE))))
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (ValueError, TypeError, AttributeError):  # The checkpoints hold the work.
            return cls(damaged=True)

    def write(self, folder: Store, durable: bool = False) -> None:
        folder.write(STATE, self.model_dump_json(indent=1), durable=durable or not self.activity)

    @property
    def codes(self) -> list[str]:
        return self.code.split("+") if self.code else []

    @property
    def rate(self) -> float:
        return self.timesteps / self.seconds if self.seconds else 0

    @property
    def seconds_left(self) -> float | None:
        return self.seconds * (1 / self.progress - 1) if self.progress else None


def rung_name(progress: float) -> str:
    return f"{progress:.4f}"


def read_metrics(folder: Store) -> list[dict[str, Any]]:
    """The lines that are whole."""
    try:
        lines = folder.read(METRICS).splitlines()
    except FileNotFoundError:
        return []
    rows = []
    for line in lines:
        with suppress(ValueError):
            _Row.model_validate(row := json.loads(line))
            rows.append(row)
    return rows


class _Row(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True)
    __pydantic_extra__: dict[str, float | None]

    timesteps: int
    seconds: float = 0
    video: str = ""


@cache
def code_version() -> str:
    """A digest of the source that decides results."""
    parts = ("physics", "envs", "agents", "training", "evaluation")
    files = sorted(
        file
        for part in parts
        for file in (PACKAGE / part).rglob("*")
        if file.suffix in (".py", ".xml")
    )
    return digest(b"".join(file.read_bytes().replace(b"\r\n", b"\n") for file in files))
