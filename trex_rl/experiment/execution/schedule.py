"""Decides which trial runs next, from the plan and from what the folders hold."""

import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Callable

from trex_rl.experiment.execution.attempt import Attempt
from trex_rl.experiment.planning.plan import Trial
from trex_rl.experiment.storage.ownership import hand_over
from trex_rl.experiment.storage.records import Manifest, State, rung_name, trial_path
from trex_rl.experiment.storage.results import VIDEO, Result
from trex_rl.files.store import Store
from trex_rl.training.checkpoints import read_checkpoint


class Schedule:
    def __init__(
        self, store: Store, manifest: Manifest, on_settled: Callable[[Result], None]
    ) -> None:
        self.store, self.manifest = store, manifest
        self.results: dict[str, Result] = {}
        """The trials that this command has asked for."""
        self.running: set[str] = set()
        self._on_settled = on_settled
        self._trials: dict[str, Trial] = {}
        self._until: dict[str, float] = {}
        self._ready: deque[str] = deque()
        self._waiting: defaultdict[str, list[str]] = defaultdict(list)
        self._open: set[str] = set()
        self._failures: Counter[str] = Counter()
        self._done_before: set[str] = set()
        self._given_up: set[str] = set()
        self._saved_before: dict[str, int] = {}
        self._existing = set(store.names("trials"))
        self._checked: set[str] = set()
        self._trainings: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        for record in manifest.trials.values():
            self._trainings[record.training, record.seed].append(record.id)
        self.damage = [manifest.damage] if manifest.damage else []
        """Sentences on the damaged files that were found, and that the trials will rebuild."""

    @property
    def idle(self) -> bool:
        return not self._open

    @property
    def has_ready(self) -> bool:
        return bool(self._ready)

    def is_open(self, trial: Trial) -> bool:
        return trial.record.id in self._open

    def request(self, trial: Trial, until: float = 1) -> Result:
        """Have the trial trained to a fraction of its budget, after its parents, unless it is."""
        key = trial.record.id
        if key not in self.results:
            self._admit(trial)
        result = self.results[key]
        if (
            key in self._open
            or key in self._given_up
            or result.status == "blocked"
            or self._has_reached(trial, until)
        ):
            return result
        self._until[key] = until
        self._open.add(key)
        is_new = not result.state.saved_timesteps
        if is_new and until == 1 and not result.record.trained_as:
            result.record.trained_as = self._trained_twin(trial)
        if is_new and trial.source and not result.record.trained_as:
            self._restore_checkpoint(trial.source)
        needed = (result.record.trained_as, trial.source and trial.source.record.id)
        if awaited := next((other for other in needed if other in self._open), None):
            self._waiting[awaited].append(key)
        else:
            self._ready.append(key)
        return result

    def next_attempt(self) -> Attempt | None:
        if not self._ready:
            return None
        key = self._ready[0]
        trial, result = self._trials[key], self.results[key]
        token, state = uuid.uuid4().hex, result.state
        hand_over(result.folder, token)
        state.status, state.error, state.warning, state.activity = "unfinished", "", "", "starting"
        state.node = ""
        state.run_id = state.run_id or uuid.uuid4().hex[:16]
        state.write(result.folder)
        self._saved_before[key] = state.saved_timesteps
        self.running.add(self._ready.popleft())
        return Attempt(trial, self.store.location, token, self._until[key])

    def ended(self, key: str, error: str = "", retry: bool = True) -> bool:
        """Take note of an attempt's end. True if it failed and will be tried again."""
        result = self.results[key]
        self.running.discard(key)
        if error:  # Its worker may live on, cut off from the cluster.
            hand_over(result.folder, "")
        result.refresh()
        if error and not self._has_reached(self._trials[key], self._until[key]):
            if result.state.saved_timesteps > self._saved_before[key]:
                del self._failures[key]  # Losing many nodes in a long run is not the trial's fault.
            self._failures[key] += 1
            result.state.activity = ""
            if retry and self._failures[key] <= self._trials[key].config.retries:
                self._ready.appendleft(key)
                return True
            # One that only came back for a video or for more episodes keeps what it had.
            result.state.status = "done" if key in self._done_before else "failed"
            result.state.error = error
            result.state.write(result.folder)
            result.refresh()
            self._given_up.add(key)
        self._settle(key)
        return False

    def prune(self, trial: Trial) -> None:
        result = self.results[trial.record.id]
        if result.state.status == "unfinished":
            result.state.status = "pruned"
            result.state.write(result.folder)
            for name in result.folder.names():
                if name.endswith(".safetensors"):  # Replay buffers of dropped settings add up.
                    result.folder.remove(name)
            self._on_settled(result)

    def _admit(self, trial: Trial) -> None:
        key = trial.record.id
        parent = self.request(trial.parent) if trial.parent else None
        continued = self.request(trial.continues) if trial.continues else None
        folder = self.store / trial.record.path
        result = Result(trial.record, folder, parent=parent, continued=continued)
        if key in self._existing:
            if trial.config.force:
                self.store.remove(trial.record.path)
            elif key in self.manifest.trials:
                trial.record.trained_as = self.manifest.trials[key].trained_as
            result.refresh()
            result.verify()
            self.damage += result.damage
            result.state.activity = ""
            if result.metrics:
                self._done_before.add(key)
            if result.state.status == "failed":  # Running the command again is a new chance.
                result.state.status = "unfinished"
        self._trials[key], self.results[key] = trial, result
        self.manifest.trials[key] = trial.record
        self._trainings[trial.record.training, trial.record.seed].append(key)

    def _trained_twin(self, trial: Trial) -> str | None:
        """A trial that differs only in its evaluation, and that is trained or about to be."""
        record = trial.record
        for key in self._trainings[record.training, record.seed]:
            if key == record.id:
                continue
            if key in self._open:
                if self._until[key] == 1 and not self.results[key].record.trained_as:
                    return key
            elif key in self.results or not trial.config.force:
                checkpoint = read_checkpoint(self.store / trial_path(key))
                if checkpoint and checkpoint.complete:
                    return key
        return None

    def _restore_checkpoint(self, trial: Trial) -> None:
        """Trains a finished trial again if another needs its last checkpoint, which is gone."""
        key = trial.record.id
        result = self.results[key]
        if key in self._checked or not (key in self._done_before and result.state.saved_timesteps):
            return
        self._checked.add(key)
        checkpoint = read_checkpoint(result.folder)
        if not (checkpoint and checkpoint.complete):
            self.damage.append(f"The last checkpoint in {result.folder} is missing or damaged.")
            self._done_before.discard(key)
            result.state = State(saved_timesteps=checkpoint.timesteps if checkpoint else 0)
            self.request(trial)

    def _has_reached(self, trial: Trial, until: float) -> bool:
        result, config = self.results[trial.record.id], trial.config
        state = result.state
        if until < 1:
            scored = rung_name(until) in state.rung_metrics | state.rung_scores
            return state.status == "done" or scored
        filmed = not config.video.enabled or bool(state.warning) or result.folder.exists(VIDEO)
        evaluated = bool(result.metrics) and state.episodes == config.evaluation.episodes
        return state.status == "done" and evaluated and filmed and not result.damage

    def _settle(self, key: str) -> None:
        self._open.discard(key)
        self._on_settled(self.results[key])
        for child in self._waiting.pop(key, []):
            source = self._trials[child].source
            if self.results[child].status == "blocked":
                self._settle(child)
            elif source and self.is_open(source):
                self._waiting[source.record.id].append(child)
            else:
                self._ready.append(child)
