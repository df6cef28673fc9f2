"""The time and the disk that a plan will take, from earlier trials or from a short probe."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from trex_rl.config.schema import Config
from trex_rl.experiment.estimate.probe import Cost, measure
from trex_rl.experiment.estimate.rehearsal import Rehearsal, Turn
from trex_rl.experiment.planning.trial import Trial
from trex_rl.experiment.storage.clean import size_of
from trex_rl.experiment.storage.results import Result

MAX_PROBES = 12
SAMPLED_TRIALS = 5
LOADINGS = 3.0
"""Starting the driver, Ray and a worker takes about this many times a bare trainer's loading."""
USUAL_LOADING = 4.0
HANDING_OVER = 0.1
"""Of a loading, too: what Tune takes to pass on an attempt."""
LOGS_SIZE, PAGE_SIZE = 200_000, 5_000_000


class Estimate(NamedTuple):
    seconds: float
    trial_seconds: float
    """Of all trials added up."""
    size: float
    measured: bool
    """Otherwise earlier trials told all."""


def estimate(outline: Rehearsal, earlier: Sequence[Result], slots: int) -> Estimate:
    """`outline` tells which trials run. With their costs, the plan is rehearsed again."""
    trials = {turn.attempt.trial.record.setting: turn.attempt.trial for turn in outline.turns}
    costs = _from_earlier(trials, earlier)
    unknown = [trial for setting, trial in trials.items() if setting not in costs]
    loading = USUAL_LOADING
    if unknown:
        probed, loading = _probed(unknown, outline.plan.inputs.files)
        costs |= probed
    # At another pace, a search may take other settings further.
    usual = Cost(*map(fmean, zip(*costs.values(), strict=True)))

    def cost_of(turn: Turn) -> Cost:
        return costs.get(turn.attempt.trial.record.setting, usual)

    def seconds(turn: Turn) -> float:
        return _seconds(turn, cost_of(turn)) + HANDING_OVER * loading

    timed = Rehearsal(outline.plan, slots, seconds)
    last_turns = {turn.attempt.id: turn for turn in timed.turns}.values()
    size = sum(_size(turn, cost_of(turn)) for turn in last_turns)
    return Estimate(
        seconds=LOADINGS * loading + timed.seconds,
        trial_seconds=sum(map(seconds, timed.turns)),
        size=size + (0 if earlier else PAGE_SIZE),
        measured=bool(unknown),
    )


def _training_seconds(turn: Turn, cost: Cost) -> float:
    return min(turn.steps * cost.step, turn.attempt.trial.config.time_limit or float("inf"))


def _seconds(turn: Turn, cost: Cost) -> float:
    aside = cost.evaluation if turn.attempt.until < 1 else cost.aside
    return _training_seconds(turn, cost) + aside


def _size(last: Turn, cost: Cost) -> float:
    if last.attempt.until < 1:  # It is pruned.
        return LOGS_SIZE
    # The checkpoint before the last stays too, with its replay buffer.
    every = last.attempt.trial.config.checkpoint_every
    twice = last.action == "resume" or _training_seconds(last, cost) > every
    return cost.size + cost.earlier_checkpoint * twice


def _from_earlier(trials: Mapping[str, Trial], earlier: Sequence[Result]) -> dict[str, Cost]:
    """Other seeds of the same setting, if they ran in one go, so that their clock tells all."""
    twins = defaultdict(list)
    for result in earlier:
        state = result.state
        whole = state.timesteps and state.seen_at - state.began_at >= state.seconds
        if result.status == "done" and whole and result.record.setting in trials:
            twins[result.record.setting].append(result)
    costs = {}
    for setting, results in twins.items():
        states = [result.state for result in results]
        costs[setting] = Cost(
            step=fmean(state.seconds / state.timesteps for state in states),
            aside=fmean(state.seen_at - state.began_at - state.seconds for state in states),
            size=fmean(size_of(result.folder) for result in results[:SAMPLED_TRIALS]),
        )
    return costs


def _probed(trials: Sequence[Trial], inputs: Mapping[str, bytes]) -> tuple[dict[str, Cost], float]:
    """Past `MAX_PROBES` shapes, one of the same algorithm and stage stands in for the rest."""
    shapes = {trial.record.setting: _shape(trial) for trial in trials}
    cells: defaultdict[tuple[str, str], dict[str, Trial]] = defaultdict(dict)
    for trial in trials:
        cell = cells[trial.record.algorithm, trial.record.stage]
        cell.setdefault(shapes[trial.record.setting], trial)
    each = max(1, MAX_PROBES // len(cells))
    chosen = {
        shape: trial
        for cell in cells.values()
        for shape, trial in list(cell.items())[:: -(-len(cell) // each)]
    }
    measured = measure([_runnable(trial, inputs) for trial in chosen.values()])
    by_shape = dict(zip(chosen, measured.costs, strict=True))
    for cell in cells.values():
        known = [by_shape[shape] for shape in cell if shape in chosen]
        usual = Cost(*map(fmean, zip(*known, strict=True)))
        by_shape |= {shape: usual for shape in cell if shape not in chosen}
    costs = {setting: by_shape[shape] for setting, shape in shapes.items()}
    return {
        setting: cost._replace(size=cost.size + LOGS_SIZE) for setting, cost in costs.items()
    }, measured.loading


def _shape(trial: Trial) -> str:
    """What decides a step's cost: sizes and counts do, and rates and weights do not."""
    config, record = trial.config, trial.record
    settings = config.algorithm.model_dump()
    sizes = {key: value for key, value in settings.items() if not isinstance(value, float)}
    updates = settings.get("updates_per_step"), settings.get("min_updates") and record.budget
    trained = config.identity()["trained"]
    return repr(
        [record.algorithm, record.stage, sizes, updates, trained, trial.model, config.resources]
    )


def _runnable(trial: Trial, inputs: Mapping[str, bytes]) -> Config:
    """In one process here, on its CPU, whatever the cluster would lend it."""
    config = trial.config
    resources = config.resources.model_copy(update={"gpus": 0, "env_runners": 0})
    config = config.model_copy(update={"resources": resources, "time_limit": None})
    return config.with_stage(
        config.stage.with_archive(inputs[trial.model] if trial.model else None)
    )
