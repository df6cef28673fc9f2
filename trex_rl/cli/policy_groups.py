"""The policies behind a sweep's folder or several trials, by setting."""

from collections.abc import Sequence

from trex_rl.config.overrides import parse_override
from trex_rl.errors import BadInputError, unknown
from trex_rl.experiment.storage.records import MANIFEST
from trex_rl.experiment.storage.results import Result, load_results, setting_labels
from trex_rl.files.store import Store
from trex_rl.report.comparison import compare
from trex_rl.report.entries import short_labels
from trex_rl.training.policies import is_shipped


def is_sweep(source: str) -> bool:
    return _may_be_folder(source) and Store(source).exists(MANIFEST)


def by_setting(sources: Sequence[str], overrides: Sequence[str]) -> dict[str, list[str]]:
    """The seeds of each setting, under its label. Those of a sweep come best first."""
    groups: dict[tuple[str, str], tuple[str, list[str]]] = {}
    for source in sources:
        if is_sweep(source):
            comparisons = compare(_of_stage(source, overrides))
            entries = [entry for each in comparisons for entry in each.entries if entry.done]
            for place, label in enumerate(short_labels(entries)):
                seeds = [result.folder.location for result in entries[place].best_first()]
                groups[source, str(place)] = label, seeds
        elif found := _in_sweep(source):
            sweep, result, results = found
            label = setting_labels(results)[result.record.setting]
            groups.setdefault((sweep, result.record.setting), (label, []))[1].append(source)
        else:
            groups[source, ""] = source, [source]
    labels = [label for label, _ in groups.values()]
    return {
        label if labels.count(label) == 1 else f"{label} ({origin} {setting[:4]})": [
            *dict.fromkeys(seeds)
        ]
        for (origin, setting), (label, seeds) in groups.items()
    }


def trials_around(source: str, overrides: Sequence[str]) -> dict[str, str]:
    """The finished trials of a sweep, or of a trial's sweep, by name. The one to show is first."""
    if is_sweep(source):
        source = next(iter(by_setting([source], overrides).values()))[0]
    if not (found := _in_sweep(source)):
        return {source: source}
    _, own, results = found
    labels = setting_labels(results)
    stage = [each.value for each in map(parse_override, overrides) if each.key == "stage"]
    others = (each for each in results if each.status == "done" and each is not own)
    shown = [own, *(each for each in others if not stage or each.record.stage == own.record.stage)]
    records = ((each.record, each.folder.location) for each in shown)
    return {f"{one.stage}: {labels[one.setting]}, seed {one.seed}": path for one, path in records}


def _of_stage(sweep: str, overrides: Sequence[str]) -> list[Result]:
    """The trials of the stage that is asked for, or else of the last that has any finished."""
    results = load_results(Store(sweep))
    stages = list(dict.fromkeys(each.record.stage for each in results if each.status == "done"))
    if not stages:
        raise BadInputError(f"{sweep} has no finished trial.")
    asked = [str(each.value) for each in map(parse_override, overrides) if each.key == "stage"]
    stage = [*stages, *asked][-1]
    if stage not in stages:
        raise BadInputError(f"{sweep}: {unknown('finished stage', stage, stages)}")
    return [result for result in results if result.record.stage == stage]


def _in_sweep(source: str) -> tuple[str, Result, list[Result]] | None:
    if not _may_be_folder(source):
        return None
    folder = Store(source)
    above, _, trial = folder.location.rpartition("/trials/")
    trial, mark, query = (trial, "", "") if folder.local else trial.partition("?")
    if not (above and is_sweep(sweep := above + mark + query)):
        return None
    results = load_results(Store(sweep))
    own = (each for each in results if each.record.path == f"trials/{trial.partition('/')[0]}")
    return next(((sweep, result, results) for result in own), None)


def _may_be_folder(source: str) -> bool:
    return not (is_shipped(source) or source.lower().endswith(".onnx"))
