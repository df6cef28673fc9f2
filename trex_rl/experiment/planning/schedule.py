"""Decides which trial runs next, from the plan and from what the folders hold.

Only the methods under "Writing" change the output, so a rehearsal replaces just those.
"""

import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Callable

from trex_rl.experiment.planning.sweep_plan import Plan
from trex_rl.experiment.planning.trial import Attempt, Trial
from trex_rl.experiment.storage.checkpoints import last_checkpoint
from trex_rl.experiment.storage.ownership import hand_over
from trex_rl.experiment.storage.records import (
    REPLACEMENT,
    Manifest,
    State,
    code_version,
    rung_name,
    trial_path,
)
from trex_rl.experiment.storage.replacement import promote
from trex_rl.experiment.storage.results import VIDEO, Result, forget_unbegun
from trex_rl.training.checkpoints import checkpoint_names


class Schedule:
    def __init__(self, plan: Plan, on_settled: Callable[[Result], None] = lambda _: None) -> None:
        self.plan, self.store = plan, plan.store
        self.manifest = Manifest.read(self.store) or Manifest(name=plan.name, code=code_version())
        self.results: dict[str, Result] = {}
        """The trials that this command has asked for."""
        self.running: set[str] = set()
        self.damage = [self.manifest.damage] if self.manifest.damage else []
        """Sentences on the damaged files that were found, and that the trials will rebuild."""
        self.forgotten = [] if plan.resumed else forget_unbegun(self.store, self.manifest)
        """What earlier commands planned and never began."""
        self._on_settled = on_settled
        self._trials: dict[str, Trial] = {}
        self._until: dict[str, float] = {}
        self._ready: deque[str] = deque()
        self._waiting: defaultdict[str, list[str]] = defaultdict(list)
        self._open: set[str] = set()
        self._failures: Counter[str] = Counter()
        self._given_up: set[str] = set()
        self._saved_before: dict[str, int] = {}
        self._existing = set(self.store.names("trials"))
        self._unchecked: set[str] = set()
        """Done before this command, so their last checkpoints may be gone."""
        self._to_empty: set[str] = set()
        self._as_stored = {trial.record.id for trial in plan.grid if plan.resumed}
        self._earlier_code, self.manifest.code = self.manifest.code, code_version()
        self._trainings: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        for record in self.manifest.trials.values():
            self._trainings[record.training, record.seed].append(record.id)
        if plan.force and not plan.resumed:
            self.manifest.open_round(plan.key, plan.space.name if plan.space else None)
        for trial in plan.grid:
            self.request(trial)
        # Settings take turns, so that a change in the machine's load favours none in time.
        self._ready = deque(sorted(self._ready, key=lambda key: self.results[key].record.seed))

    @property
    def idle(self) -> bool:
        return not self._open

    @property
    def has_ready(self) -> bool:
        return bool(self._ready)

    def is_open(self, trial: Trial | None) -> bool:
        return trial is not None and trial.record.id in self._open

    def request(self, trial: Trial, until: float = 1) -> Result:
        """Have the trial trained to a fraction of its budget, after its parents, unless it is."""
        key = trial.record.id
        if key not in self.results:
            self._admit(trial)
        result = self.results[key]
        if (
            key in self._open
            or key in self._given_up
            or (result.status == "blocked" and not self.is_open(trial.source))
            or self._has_reached(trial, until)
        ):
            return result
        self._until[key] = until
        self._open.add(key)
        is_new = not (result.state.saved_timesteps or result.metrics)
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
        result, token = self.results[key], uuid.uuid4().hex
        state = result.state
        if state.status != "done":  # One that comes back for a video or more episodes stays done.
            state.status = "unfinished"
        state.error, state.warning, state.activity, state.node = "", "", "starting", ""
        state.run_id = state.run_id or uuid.uuid4().hex[:16]
        self._begin(result, token)
        self._saved_before[key] = state.saved_timesteps
        self.running.add(self._ready.popleft())
        path = result.record.path + f"/{REPLACEMENT}" * result.is_replacement
        return Attempt(self._trials[key], self.store.location, path, token, self._until[key])

    def ended(self, key: str, error: str = "", retry: bool = True) -> bool:
        """Take note of an attempt's end. True if it failed and will be tried again."""
        result = self.results[key]
        self.running.discard(key)
        self._collect(result, failed=bool(error))
        if error and not self._has_reached(self._trials[key], self._until[key]):
            if result.state.saved_timesteps > self._saved_before[key]:
                del self._failures[key]  # Losing many nodes in a long run is not the trial's fault.
            self._failures[key] += 1
            result.state.activity = ""
            if retry and self._failures[key] <= self._trials[key].config.retries:
                self._ready.appendleft(key)
                return True
            if result.state.status != "done":
                result.state.status = "failed"
            result.state.error = error
            self._close(result)
            self._given_up.add(key)
        self._settle(key)
        return False

    def prune(self, trial: Trial) -> None:
        result = self.results[trial.record.id]
        if result.state.status == "unfinished":
            result.state.status = "pruned"
            self._close(result)
            self._on_settled(result)

    def _admit(self, trial: Trial) -> None:
        record, key = trial.record, trial.record.id
        parent = self.request(trial.parent) if trial.parent else None
        continued = self.request(trial.continues) if trial.continues else None
        stored = self.manifest.trials.get(key)
        record.round = stored.round if stored else ""
        if self.plan.force and key not in self._as_stored:
            record.round = self.manifest.round
        record.trained_as = stored.trained_as if stored and stored.round == record.round else None
        record.blocked = ""
        result = Result(record, self.store / record.path, State(round=record.round))
        result.parent, result.continued = parent, continued
        self._trials[key], self.results[key] = trial, result
        if key in self._existing:
            self._read(result)
        self.manifest.add(record, trial.config)
        self._trainings[record.training, record.seed].append(key)

    def _read(self, result: Result) -> None:
        result.refresh()
        if result.is_replacement:
            self._promote(result)
            result.refresh()
        record, state = result.record, result.state
        forced = self.plan.force and record.round not in ("", state.round)
        if forced or (self.plan.resumed and result.is_outdated):
            self._start_over(result)
            return
        result.verify()
        self.damage += result.damage
        state.activity = ""
        if not state.run_id:  # Its state is lost, so the plan is all that tells of its files.
            state.round = record.round
        if not (state.code or result.metrics) and checkpoint_names(result.folder):
            state.code = self._earlier_code
        if result.metrics:
            self._unchecked.add(record.id)
        if state.status == "failed":  # Running the command again is a new chance.
            state.status = "unfinished"

    def _start_over(self, result: Result) -> None:
        """A result stays where it is, and what an earlier command made of its replacement too."""
        record, state = result.record, State()
        if result.metrics:
            result.folder = self.store / record.path / REPLACEMENT
            state = State.read(result.folder)
        if not (state.run_id and state.round == record.round):
            state = State(round=record.round)
            self._to_empty.add(record.id)
        if state.status == "done":
            self._promote(result)
            result.refresh()
        else:
            state.status, state.activity = "unfinished", ""
            result.state, result.metrics, result.damage = state, {}, []

    def _trained_twin(self, trial: Trial) -> str | None:
        """A trial that differs only in its evaluation, and that is trained or about to be."""
        record = trial.record
        for key in self._trainings[record.training, record.seed]:
            if key == record.id:
                continue
            if key in self._open:
                if self._until[key] == 1 and not self.results[key].record.trained_as:
                    return key
            elif key in self._existing or key in self.results:
                state = State.read(folder := self.store / trial_path(key))
                if record.round in ("", state.round) and last_checkpoint(folder, state):
                    return key
        return None

    def _restore_checkpoint(self, trial: Trial) -> None:
        """Trains a finished trial again if another needs its last checkpoint, which is gone."""
        key = trial.record.id
        result = self.results[key]
        if key not in self._unchecked or not result.state.saved_timesteps:
            return
        self._unchecked.remove(key)
        if not last_checkpoint(result.folder, result.state):
            self.damage.append(f"The last checkpoint in {result.folder} is missing or damaged.")
            self._start_over(result)
            self.request(trial)

    def _has_reached(self, trial: Trial, until: float) -> bool:
        result, config = self.results[trial.record.id], trial.config
        state = result.state
        if until < 1:
            return state.status == "done" or rung_name(until) in state.rung_scores
        if state.status != "done" or not result.metrics or result.damage:
            return False
        filmed = not config.video.enabled or bool(state.warning) or result.folder.exists(VIDEO)
        return filmed and state.episodes == config.evaluation.episodes

    def _settle(self, key: str) -> None:
        self._open.discard(key)
        self._on_settled(self.results[key])
        for child in self._waiting.pop(key, []):
            source = self._trials[child].source
            if source and self.is_open(source):
                self._waiting[source.record.id].append(child)
            elif self.results[child].status == "blocked":
                self._settle(child)
            else:
                self._ready.append(child)

    # Writing

    def end(self) -> None:
        """After the last trial, so that `force=true` begins anew and a search is not resumed."""
        plan, manifest = self.plan, self.manifest
        if plan.force or plan.resumed:
            manifest.round = ""
        if plan.space:
            manifest.search_command = None
        if plan.force or plan.resumed or plan.space:
            manifest.write(self.store)

    def _begin(self, result: Result, token: str) -> None:
        if result.record.id in self._to_empty:
            result.folder.remove("")
            self._to_empty.remove(result.record.id)
        hand_over(result.folder, token)
        result.state.write(result.folder)

    def _collect(self, result: Result, failed: bool) -> None:
        if failed:  # Its worker may live on, cut off from the cluster.
            hand_over(result.folder, "")
        result.refresh()
        if result.is_replacement and result.status == "done":
            self._promote(result)
        if failed:
            result.verify()

    def _promote(self, result: Result) -> None:
        result.folder = self.store / result.record.path
        promote(result.folder)

    def _close(self, result: Result) -> None:
        result.state.write(result.folder)
        if result.state.status == "pruned":  # Replay buffers of dropped settings add up.
            for name in checkpoint_names(result.folder):
                result.folder.remove(name)
