"""What to type next: to finish a stopped sweep, or for enough seeds to name a winner."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import yaml

from trex_rl.config.overrides import spell
from trex_rl.config.schema import SearchSettings
from trex_rl.experiment.storage.lock import live_driver
from trex_rl.experiment.storage.records import Manifest, code_version
from trex_rl.experiment.storage.results import Result
from trex_rl.files.store import Store
from trex_rl.report.comparison import Comparison
from trex_rl.report.conditions import output_of, version
from trex_rl.report.significance import MIN_SEEDS
from trex_rl.report.wording import counted, listed
from trex_rl.training.configs import CONFIG

COMMAND = "command.json"
"""The words of the latest command that trained into the folder."""
_NOT_REPEATED = ("force", "output", "hydra.run.dir", "hydra.sweep.dir")


class Step(NamedTuple):
    sentence: str
    command: str = ""


def store_command(store: Store, words: Sequence[str]) -> None:
    """Without its output, since the folder may move and a URI may hold credentials."""
    store.write_json(COMMAND, _without(words, *_NOT_REPEATED))


def work_left(comparisons: Sequence[Comparison], sources: Sequence[Store]) -> list[Step]:
    """A step for each sweep that is not finished, with a command if it has stopped."""
    steps = []
    for store in sources:
        own = [each for one in comparisons for each in one.results if output_of(each) == store.root]
        trials = sum(result.status == "unfinished" or result.is_outdated for result in own)
        left = [counted(trials, "trial")] * bool(trials) + _search_left(store, own)
        if not left:
            continue
        sweep = "The sweep" if len(sources) == 1 else store.name
        if live_driver(store):
            steps.append(Step(f"{sweep} has {listed(left)} to go."))
        else:
            sentence = f"{sweep} was stopped with {listed(left)} to go. This finishes it:"
            steps.append(Step(sentence, shlex.join(["trex-rl", "resume", str(store)])))
    return steps


def more_seeds(comparisons: Sequence[Comparison], sources: Sequence[Store]) -> Step | None:
    """None where more seeds would not help, and until those that were asked for are done."""
    wanting = [each for each in comparisons if each.seeds_wanted]
    if not wanting or any(each.unfinished for each in comparisons):
        return None
    count = max(each.seeds_wanted or 0 for each in wanting)
    if wanting[-1].confirmed:
        override = f"search.confirm_seeds={count}"
    else:
        override = _seeds({result.record.seed for result in wanting[-1].results}, count)
    why = f"A winner takes at least {MIN_SEEDS} seeds, and more if settings are close."
    command = _stored_command(sources[0]) if len(sources) == 1 else []
    if not command:
        whose = "the sweep's" if len(sources) == 1 else "each sweep's"
        return Step(f"{why} For {count}, add this to {whose} command:", shlex.quote(override))
    output, what = str(sources[0]), f"This keeps what is done and goes on to {count}:"
    if {version(result) for each in wanting for result in each.results} - {"", code_version()}:
        place, mark, options = output.partition("?") if not sources[0].local else (output, "", "")
        output = f"{place.rstrip('/')}-{code_version()}{mark}{options}"
        what = f"Another version of trex-rl trained these, so this trains {count} in a new folder:"
    words = _without(command, override.partition("=")[0])
    return Step(f"{why} {what}", shlex.join([*words, override, f"output={spell(output)}"]))


def _search_left(store: Store, results: Sequence[Result]) -> list[str]:
    """What the output's latest search has yet to plan."""
    settings = _search_settings(results)
    manifest = Manifest.read(store) if settings else None
    if not (settings and manifest and manifest.searches):
        return []
    *_, draws = manifest.searches.values()
    undrawn = max(0, settings.trials - len(draws))
    outcomes = {draw.outcome for draw in draws}
    confirming = any(result.record.role == "confirm" for result in results)
    to_confirm = undrawn or "open" in outcomes or ("complete" in outcomes and not confirming)
    left = [f"{counted(undrawn, 'draw')} of {settings.trials:,}"] * bool(undrawn)
    if settings.confirm and to_confirm:
        runs = (settings.confirm + 1) * settings.confirm_seeds  # The default is confirmed too.
        left.append(f"up to {counted(runs, 'confirmation')}")
    return left


def _search_settings(results: Sequence[Result]) -> SearchSettings | None:
    """As the trial that began last has them."""
    begun = [each for each in results if each.record.role != "grid" and each.state.run_id]
    for result in sorted(begun, key=lambda result: -result.state.began_at):
        with suppress(OSError, ValueError, KeyError, TypeError, yaml.YAMLError):
            config = yaml.safe_load(result.folder.read(CONFIG))
            return SearchSettings.model_validate(config["search"])
    return None


def _stored_command(store: Store) -> list[str]:
    with suppress(OSError, ValueError):
        words = store.read_json(COMMAND)
        if isinstance(words, list) and all(isinstance(word, str) for word in words):
            return words
    return []


def _without(words: Sequence[str], *keys: str) -> list[str]:
    return [word for word in words if word.partition("=")[0].lstrip("+") not in keys]


def _seeds(used: set[int], count: int) -> str:
    if used <= set(range(count)):
        return f"seed=range({count})"
    fresh = range(max(used) + 1, max(used) + 1 + count - len(used))
    return f"seed={','.join(map(str, [*sorted(used), *fresh]))}"
