"""What to type for enough seeds to name a winner."""

import shlex
from collections.abc import Sequence
from contextlib import suppress

from trex_rl.config.overrides import spell
from trex_rl.files.store import Store
from trex_rl.report.comparison import Comparison
from trex_rl.report.statistics import MIN_SEEDS_TO_DECIDE

COMMAND = "command.json"
"""The words of the latest command that trained into the folder."""
_NOT_REPEATED = ("force", "output", "hydra.run.dir", "hydra.sweep.dir")


def store_command(store: Store, words: Sequence[str]) -> None:
    """Without its output, since the folder may move and a URI may hold credentials."""
    store.write_json(COMMAND, _without(words, *_NOT_REPEATED))


def _stored_command(store: Store) -> list[str]:
    with suppress(OSError, ValueError):
        words = store.read_json(COMMAND)
        if isinstance(words, list) and all(isinstance(word, str) for word in words):
            return words
    return []


def more_seeds(comparisons: Sequence[Comparison], sources: Sequence[Store]) -> tuple[str, str]:
    """A sentence and the words to type after it; both are empty where seeds would not help."""
    wanting = [each for each in comparisons if each.seeds_wanted]
    if not wanting:
        return "", ""
    count = max(each.seeds_wanted or 0 for each in wanting)
    if wanting[-1].confirmed:
        override = f"search.confirm_seeds={count}"
    else:
        override = _seeds({result.record.seed for result in wanting[-1].results}, count)
    why = f"A winner takes at least {MIN_SEEDS_TO_DECIDE} seeds, and more if settings are close."
    command = _stored_command(sources[0]) if len(sources) == 1 else []
    if not command:
        whose = "the sweep's" if len(sources) == 1 else "each sweep's"
        return f"{why} For {count}, add this to {whose} command:", shlex.quote(override)
    words = _without(command, override.partition("=")[0])
    words += [override, f"output={spell(str(sources[0]))}"]
    return f"{why} This keeps what is done and goes on to {count}:", shlex.join(words)


def _without(words: Sequence[str], *keys: str) -> list[str]:
    return [word for word in words if word.partition("=")[0].lstrip("+") not in keys]


def _seeds(used: set[int], count: int) -> str:
    if used <= set(range(count)):
        return f"seed=range({count})"
    fresh = range(max(used) + 1, max(used) + 1 + count - len(used))
    return f"seed={','.join(map(str, [*sorted(used), *fresh]))}"
