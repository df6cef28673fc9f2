"""The worst episode of a setting, from what its trials have stored."""

import shlex
from collections import Counter
from typing import Any

from trex_rl.evaluation.endings import FAILURES, in_words
from trex_rl.report import plots
from trex_rl.report.entries import Entry
from trex_rl.report.wording import tally


def worst_episode(entry: Entry) -> dict[str, Any] | None:
    """The earliest failure of any seed, or else the worst episode of the worst seed."""
    stored = [(result, result.episodes()) for result in reversed(entry.best_first())]
    stored = [(result, episodes) for result, episodes in stored if episodes["worst"]]
    if not stored:
        return None
    failed = [each for each in stored if each[1]["worst"]["cause"] in FAILURES]
    result, episodes = min(failed, key=lambda each: each[1]["worst"]["seconds"], default=stored[0])
    worst, rows = episodes["worst"], [row for _, each in stored for row in each["episodes"]]
    failures = Counter(row["cause"] for row in rows if row["cause"] in FAILURES)
    count = f"{failures.total():,} of {len(rows):,} episodes failed"
    moments = [row["seconds"] for row in rows if row["cause"] in FAILURES]
    when = plots.failure_times(moments, max(row["seconds"] for row in rows))
    test = ["--test", worst["test"]] if worst["test"] else []
    chosen = [str(result.folder), *test, "--episode", str(worst["episode"])]
    return {
        "entry": entry,
        "seed": result.record.seed,
        "story": in_words(worst["test"], worst["episode"], worst["seconds"], worst["cause"]),
        "failures": f"{count}: {tally(failures)}." if failures else f"{count}.",
        "plots": [*filter(None, [when]), *plots.episode(worst["curves"])],
        "trace": shlex.join(["trex-rl", "eval", *chosen, "--trace", "episode.png"]),
        "view": shlex.join(["trex-rl", "view", *chosen]),
    }
