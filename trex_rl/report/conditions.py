"""What, beside its settings, decides which trials a trial may be ranked or pooled with."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

from trex_rl.envs.stage import Bound
from trex_rl.experiment.storage.records import Record
from trex_rl.experiment.storage.results import Result, shown


def judged_by(record: Record) -> str:
    """Equal for trials that were put to the same test."""
    gate = {name: (bound.min, bound.max) for name, bound in _bounds(record.gate).items()}
    test = [record.stage, record.evaluated, record.objective, record.goal, gate]
    return json.dumps(test, sort_keys=True)


def title(record: Record, namesakes: Sequence[Record]) -> str:
    """Its stage, and whatever tells its test from the other tests of that stage."""
    parts = [record.stage]
    for key, value in record.evaluated.items():
        if key == "env_id" or any(other.evaluated.get(key) != value for other in namesakes):
            parts.append(f"{key}={shown(value)}")
    if any(other.objective != record.objective for other in namesakes):
        parts.append(f"objective={record.objective}")
    if any(other.goal != record.goal for other in namesakes):
        parts.append(f"goal={record.goal}")
    alike = (other for other in namesakes if other.evaluated == record.evaluated)
    if any(_bounds(other.gate) != _bounds(record.gate) for other in alike):
        gate = gate_in_words(record.gate)
        parts.append(f"(gate: {gate})" if gate else "(no gate)")
    return " ".join(parts)


def gate_in_words(gate: Mapping[str, Bound]) -> str:
    words = []
    for name, bound in _bounds(gate).items():
        if bound.min is None:
            words.append(f"{name} at most {bound.max:g}")
        elif bound.max is None:
            words.append(f"{name} at least {bound.min:g}")
        else:
            words.append(f"{name} from {bound.min:g} to {bound.max:g}")
    return ", ".join(words)


def version(result: Result) -> str:
    """The digest of the trex-rl that trained it, after those that trained what it started from."""
    source = result.continued or result.parent
    codes = f"{version(source) if source else ''}+{result.state.code}".split("+")
    return "+".join(dict.fromkeys(filter(None, codes)))


def by_version(seeds: Sequence[Result]) -> dict[str, list[Result]]:
    """Splits one setting's seeds by the version that trained them.

    A seed without a result counts against each version that its output holds. Otherwise an upgrade
    would leave a setting with only its survivors.
    """
    finished, begun = defaultdict(list), defaultdict(list)
    for result in seeds:
        if result.status == "done":
            finished[output_of(result)].append(version(result))
        if result.status == "done" or version(result):
            begun[output_of(result)].append(version(result))
    known = [each for versions in begun.values() for each in versions] or [""]
    groups: defaultdict[str, dict[int, Result]] = defaultdict(dict)
    for result in seeds:
        output, seed = output_of(result), result.record.seed
        if result.status == "done":
            groups[version(result)][seed] = result
        else:
            for each in dict.fromkeys(finished[output] or begun[output] or known):
                groups[each].setdefault(seed, result)
    return {each: list(group.values()) for each, group in groups.items()}


def output_of(result: Result) -> str:
    """The root of the output that holds it."""
    return result.folder.root.rpartition(f"/{result.record.path}")[0]


def _bounds(gate: Mapping[str, Bound]) -> dict[str, Bound]:
    return {name: bound for name, bound in gate.items() if (bound.min, bound.max) != (None, None)}
