"""A sweep as its files show it: what the table, the report, `status` and W&B are views of."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, TypeAdapter

from trex_rl.config.overrides import spell
from trex_rl.errors import BadInputError
from trex_rl.evaluation.gates import gate_misses
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.experiment.storage.records import (
    MANIFEST,
    REPLACEMENT,
    STATE,
    Manifest,
    Record,
    State,
    Status,
)
from trex_rl.files.digests import digest
from trex_rl.files.store import Store
from trex_rl.training.policies import POLICY

EVALUATION = "eval.json"
EPISODES = "episodes.json"
VIDEO = "video.mp4"
VIDEOS = "videos"
Metrics = dict[str, float | None]
_METRICS = TypeAdapter(Metrics)


class Episode(BaseModel, extra="allow"):
    """Its other keys are metrics."""

    test: str | None
    episode: int
    seconds: float
    cause: str


class WorstEpisode(Episode):
    curves: dict[str, list[float]]


class Episodes(BaseModel):
    spreads: Metrics
    footfalls: dict[str, list[tuple[float, float]]]
    episodes: list[Episode] = []
    worst: WorstEpisode | None = None
    """Trials of earlier releases have neither."""


@dataclass
class Result:
    record: Record
    folder: Store
    state: State = field(default_factory=State)
    metrics: Metrics = field(default_factory=dict)
    parent: "Result | None" = None
    continued: "Result | None" = None
    """The one that `record.continues` names."""
    damage: list[str] = field(default_factory=list)
    """A sentence for each file that is missing or damaged."""

    def refresh(self) -> None:
        self.state, self.metrics, self.damage = State.read(self.folder), {}, []
        if self.state.replaced:
            self.folder = self.folder / REPLACEMENT
            self.state = State.read(self.folder)
        if self.state.damaged:
            self._note_damage(STATE)
        if self.state.status == "done":
            try:
                self.metrics = _METRICS.validate_json(self.folder.read(EVALUATION))
            except (ValueError, FileNotFoundError):
                self.state.status = "unfinished"
                self._note_damage(EVALUATION)

    def verify(self) -> None:
        """After `refresh`, reads the other files of a finished trial too, and notes any damage."""
        state = self.state
        if state == State() and self.folder.exists(POLICY):
            self._note_damage(STATE)
        if state.status != "done" or not state.code:
            return
        if self._episodes() is None:
            self._note_damage(EPISODES)
        for name in dict.fromkeys([POLICY, *state.digests]):
            if whole_file(self.folder, state, name) is None:
                self._note_damage(name)

    def episodes(self) -> dict[str, Any]:
        """What `episodes.json` holds of the final evaluation, or nothing."""
        found = self._episodes() or Episodes(spreads={}, footfalls={})
        return found.model_dump(mode="json")

    @property
    def is_replacement(self) -> bool:
        return self.folder.name == REPLACEMENT

    @property
    def is_outdated(self) -> bool:
        """Whether `force=true` has asked for a training that has not taken its place yet."""
        return bool(self.state.run_id) and self.record.round not in ("", self.state.round)

    @property
    def status(self) -> Status:
        if self.state.status == "unfinished" and self.blocker:
            return "blocked"
        return self.state.status

    @property
    def blocker(self) -> str:
        """Why it cannot start, if the trial that it starts from is the reason."""
        parent = self.continued or self.parent
        if parent is None or self.record.blocked:
            return self.record.blocked
        if parent.status in ("failed", "blocked", "pruned"):
            return (
                f"{parent.record.id} is {parent.status}"
                if parent.status != "failed"
                else f"{parent.record.id} failed"
            )
        # A missed gate is a reason to train longer, so it does not block that.
        if parent.record.gate_blocks and parent.gate_misses and not self.continued:
            return f"{parent.record.id} missed its gate: {'; '.join(parent.gate_misses)}"
        return ""

    @property
    def gate_misses(self) -> list[str]:
        if self.state.status != "done":
            return []
        return gate_misses(self.record.gate, self.metrics, self.state.episodes)

    @property
    def blew_up(self) -> bool:
        return bool(self.metrics.get("blow_up_rate"))

    @property
    def start_metrics(self) -> Metrics:
        return self.state.start_metrics

    @property
    def note(self) -> str:
        """Why it failed, was blocked or missed its gate, and whatever else is wrong with it."""
        if self.status == "blocked":
            return self.blocker
        misses = self.gate_misses
        notes = [f"gate missed: {'; '.join(misses)}" if misses else self.state.error]
        if self.blew_up:
            notes.append(f"the physics blew up in {self.metrics['blow_up_rate']:.0%} of episodes")
        if self.state.waited >= 1:
            notes.append("the budget ended before the actor began to learn")
        if self.status == "done" and self.is_outdated:
            notes.append("force=true has not replaced this result")
        return "; ".join(filter(None, [*notes, *self.damage]))

    @property
    def score(self) -> float | None:
        return self.metrics.get(self.record.objective)

    def _episodes(self) -> Episodes | None:
        with suppress(ValueError, FileNotFoundError):
            return Episodes.model_validate_json(self.folder.read(EPISODES))
        return None

    def _note_damage(self, name: str) -> None:
        fault = "damaged" if self.folder.exists(name) else "missing"
        self.damage.append(f"{self.folder / name} is {fault}.")


def whole_file(folder: Store, state: State, name: str) -> bytes | None:
    """None unless it is as the trial left it. A policy without a digest must at least load."""
    with suppress(FileNotFoundError, BadInputError):
        content = folder.read(name)
        if name == POLICY and name not in state.digests:
            OnnxPolicy(content)
        if state.digests.get(name) in (None, digest(content)):
            return content
    return None


def load_results(store: Store, verify: bool = False) -> list[Result]:
    manifest = Manifest.read(store)
    if manifest is None:
        raise BadInputError(f"{store} is not a sweep's output: it has no {MANIFEST}.")
    return results_of(store, manifest, verify)


def results_of(store: Store, manifest: Manifest, verify: bool = False) -> list[Result]:
    started = set(store.names("trials"))
    results = {key: Result(record, store / record.path) for key, record in manifest.trials.items()}
    for key, result in results.items():
        result.parent = results.get(result.record.parent or "")
        result.continued = results.get(result.record.continues or "")
        if key in started:
            result.refresh()
            if verify:
                result.verify()
    found = list(results.values())
    if manifest.damage and found:
        found[0].damage.append(manifest.damage)
    return found


def forget_unbegun(store: Store, manifest: Manifest) -> list[Record]:
    """Takes the trials that never began out of the plan, unless they were blocked.

    A blocked seed counts against its setting, whatever later commands make of its parent.
    """
    started = set(store.names("trials"))
    unbegun = [record for key, record in manifest.trials.items() if key not in started]
    if any(record.parent or record.continues for record in unbegun):
        for result in results_of(store, manifest):
            if result.status == "blocked":
                result.record.blocked = result.blocker
    forgotten = [record for record in unbegun if not record.blocked]
    for record in forgotten:
        del manifest.trials[record.id]
    manifest.configs.keep(manifest.trials)
    return forgotten


def swept_keys(results: Sequence[Result]) -> list[str]:
    """Keys that were axes, or that differ between the commands that filled the folder."""
    keys = dict.fromkeys(key for result in results for key in result.record.swept)
    firsts: dict[tuple[str, str], Mapping[str, Any]] = {}
    for result in results:
        values = result.record.values
        first = firsts.setdefault((result.record.algorithm, result.record.stage), values)
        keys |= {key: None for key in (*first, *values) if first.get(key) != values.get(key)}
    return list(keys)


def setting_labels(results: Sequence[Result]) -> dict[str, str]:
    """A short name for each setting, distinct within its stage."""
    keys, labels = swept_keys(results), {}
    namesakes = defaultdict(set)
    for record in (result.record for result in results):
        if record.setting not in labels:
            parts = [f"{key}={shown(record.values[key])}" for key in keys if key in record.values]
            labels[record.setting] = " ".join([record.algorithm, *parts])
            namesakes[record.stage, labels[record.setting]].add(record.setting)
    for settings in namesakes.values():
        if len(settings) > 1:
            labels |= {setting: f"{labels[setting]} #{setting[:4]}" for setting in settings}
    return labels


def shown(value: Any) -> str:
    return value if isinstance(value, str) else spell(value)
