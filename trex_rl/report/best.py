"""`best.yaml`: the confirmed winner of a search, as a sweep file."""

import shlex
from collections.abc import Sequence
from typing import Any

import yaml

from trex_rl.config.overrides import parse_override, spell
from trex_rl.files.store import Store
from trex_rl.report.comparison import Comparison

BEST = "best.yaml"


def won_search(comparisons: Sequence[Comparison]) -> Comparison | None:
    return next((each for each in reversed(comparisons) if each.confirmed and each.winner), None)


def write_best(store: Store, comparisons: Sequence[Comparison]) -> None:
    """One that an earlier state of the search left goes, once its setting no longer wins."""
    if comparison := won_search(comparisons):
        store.write(BEST, _as_sweep_file(comparison, store))
    elif any(each.confirmed or each.unconfirmed for each in comparisons):
        store.remove(BEST)


def best_command(comparison: Comparison, store: Store) -> str:
    """It works from any folder. For a URI, it names a downloaded copy."""
    record = comparison.entries[0].results[0].record
    folders = (f"--config-dir={folder}" for folder in record.config_dirs)
    file = str(store.local / BEST) if store.local else BEST
    return shlex.join(["trex-rl", "sweep", *folders, f"sweep={spell(file)}"])


def _as_sweep_file(comparison: Comparison, store: Store) -> str:
    notes = (comparison.finding, f"Train it with: {best_command(comparison, store)}")
    settings = dict(map(_as_item, comparison.entries[0].results[0].record.overrides))
    header = "".join(f"# {' '.join(note.splitlines())}\n" for note in notes)
    return header + yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=10**6)


def _as_item(override: str) -> tuple[str, Any]:
    """A sweep file reads text in Hydra's grammar, so only numbers and the like lose theirs."""
    key, equals, text = override.partition("=")
    first, *others = parse_override(override).choices
    plain = not equals or (not others and (first is None or isinstance(first, int | float)))
    return key, first if plain else text
