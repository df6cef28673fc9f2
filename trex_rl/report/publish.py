"""Writes the views of a sweep into its folder."""

import dataclasses
from collections.abc import Sequence

from trex_rl.experiment.storage.results import Result, load_results
from trex_rl.files.store import Store
from trex_rl.report.best import write_best
from trex_rl.report.comparison import Comparison, compare
from trex_rl.report.conditions import judged_by, version
from trex_rl.report.next_steps import store_command
from trex_rl.report.page import render_page
from trex_rl.report.table import TABLE, results_csv

PAGE = "report.html"


def publish(store: Store, command: Sequence[str] = (), verify: bool = False) -> list[Comparison]:
    """`command` is the one that trains into the folder, which the page tells how to extend."""
    results = load_results(store, verify)
    comparisons = compare(results)
    if command:
        store_command(store, command)
    store.write(TABLE, results_csv(results))
    write_best(store, comparisons)
    store.write(PAGE, render_page(comparisons, [store], store))
    return comparisons


def load_all(stores: Sequence[Store], verify: bool = False) -> list[Result]:
    return distinct([result for store in stores for result in load_results(store, verify)])


def distinct(results: Sequence[Result]) -> list[Result]:
    """The same trial in two outputs is one seed's evidence, not two.

    It is not the same if its test, its gate or the version that trained it differs.
    """
    fingerprints = {
        result.record.setting: result.record.fingerprint
        for result in results
        if result.record.fingerprint
    }
    names: dict[str, str] = {}
    taken: set[str] = set()
    chosen: dict[tuple[str, int, str, str], Result] = {}
    for result in results:
        # An output shortens a fingerprint as far as it can, so two may differ in a setting's name.
        record = result.record
        fingerprint = record.fingerprint or fingerprints.get(record.setting)
        whole = f"{fingerprint or record.setting}-{record.algorithm}-{record.stage}"
        if whole not in names:
            names[whole] = whole if record.setting in taken else record.setting
            taken.add(record.setting)
        key = (whole, record.seed, judged_by(record), version(result))
        if key not in chosen or chosen[key].status != "done":
            renamed = record.model_copy(update={"setting": names[whole]})
            chosen[key] = dataclasses.replace(result, record=renamed)
    return list(chosen.values())
