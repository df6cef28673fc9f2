"""How often the report's intervals and verdicts are right, on scores whose truth is known."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from trex_rl.report.gate_times import Cost, GateTime, clearly_sooner
from trex_rl.report.significance import (
    LEVEL,
    MIN_SEEDS,
    SCORE_ALONE,
    SCORE_WITH_GATE,
    clearly_higher,
)
from trex_rl.report.statistics import interquartile_mean, interval

Draw = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]
EPISODES = 30
SMOOTH: dict[str, Draw] = {
    "normal": lambda random, shape: random.normal(size=shape),
    "skewed": lambda random, shape: random.lognormal(size=shape),
    "a fifth collapse": lambda random, shape: (
        random.normal(size=shape) - 8 * (random.random(shape) < 0.2)
    ),
}
TIED: dict[str, Draw] = {
    "tied: a success rate": lambda random, shape: random.binomial(EPISODES, 0.9, shape) / EPISODES,
    "tied: 0 or 1": lambda random, shape: random.integers(0, 2, shape).astype(float),
}
DISTRIBUTIONS = SMOOTH | TIED
DOUBLINGS = (5, 10, 20, 40, 80)


def coverage(distribution: str, seeds: int, repeats: int) -> float:
    draw, random = DISTRIBUTIONS[distribution], np.random.default_rng(0)
    truth = interquartile_mean(draw(random, (200_000,)))
    episodes = EPISODES * seeds if distribution in TIED else 0
    low, high = np.array([interval(each, episodes) for each in draw(random, (repeats, seeds))]).T
    return float(np.mean((low <= truth) & (truth <= high)))


def false_winners(
    distribution: str, looks: Sequence[int], repeats: int, settings: int = 2, gated: bool = False
) -> dict[int, float]:
    """The share of sweeps of equal settings that have had a winner by each number of seeds.

    With a gate this is the worst case: the gate is timed exactly, the three measures are
    independent, and a lead in any of them counts.
    """
    random, shape = np.random.default_rng(0), (settings, looks[-1])
    won = []
    for _ in range(repeats):
        scores = DISTRIBUTIONS[distribution](random, shape).tolist()
        contests = [(scores, partial(clearly_higher, allowance=SCORE_ALONE))]
        if gated:
            costs = random.integers(1, 10**6, (*shape, 2)).tolist()
            times = [list(map(_timed_exactly, seeds)) for seeds in costs]
            contests = [
                (scores, partial(clearly_higher, allowance=SCORE_WITH_GATE)),
                (times, partial(clearly_sooner, measure="time")),
                (times, partial(clearly_sooner, measure="steps")),
            ]
        won.append([any(_winner(*each, seeds) is not None for each in contests) for seeds in looks])
    return _so_far(won, looks)


def true_winners(lead: float, looks: Sequence[int], repeats: int) -> dict[int, float]:
    """The same for three settings with a gate, of which one is `lead` standard deviations ahead."""
    sweeps = np.random.default_rng(0).normal(size=(repeats, 3, looks[-1]))
    sweeps[:, 0] += lead
    beats = partial(clearly_higher, allowance=SCORE_WITH_GATE)
    won = [[_winner(scores, beats, seeds) == 0 for seeds in looks] for scores in sweeps.tolist()]
    return _so_far(won, looks)


def _winner(settings: list[list[Any]], beats: Callable[..., bool], seeds: int) -> int | None:
    for place, ours in enumerate(settings):
        if all(beats(ours[:seeds], theirs[:seeds]) for theirs in settings if theirs is not ours):
            return place
    return None


def _so_far(won: list[list[bool]], looks: Sequence[int]) -> dict[int, float]:
    return dict(zip(looks, np.logical_or.accumulate(won, 1).mean(0), strict=True))


def _timed_exactly(cost: list[int]) -> GateTime:
    passed = Cost(*cost)
    return GateTime(passed, Cost(passed.seconds - 1, passed.timesteps - 1), passed)


def _show(label: str, shares: dict[int, float]) -> None:
    print(f"{label:46}" + "".join(f"{shares[seeds]:7.1%}" for seeds in DOUBLINGS), flush=True)


def main(repeats: int) -> None:
    heading = "".join(f"{seeds:7}" for seeds in DOUBLINGS)
    one_by_one = range(MIN_SEEDS, DOUBLINGS[-1] + 1)
    print(f"{f'False winners so far, at a level of {LEVEL:.0%}':41}seeds{heading}")
    for name in DISTRIBUTIONS:
        _show(f"{name}, doubling", false_winners(name, DOUBLINGS, repeats))
    for name in ("normal", *TIED):
        _show(f"{name}, one at a time", false_winners(name, one_by_one, repeats))
    for settings in (3, 10):
        _show(f"normal, {settings} settings", false_winners("normal", DOUBLINGS, repeats, settings))
    for label, looks in (("doubling", DOUBLINGS), ("one at a time", one_by_one)):
        _show(f"normal, with a gate, {label}", false_winners("normal", looks, repeats, gated=True))
    print(f"\n{'True winners so far, among 3 settings':41}seeds{heading}")
    for lead in (1, 2, 3, 5):
        _show(f"ahead by {lead} standard deviations", true_winners(lead, DOUBLINGS, repeats // 4))
    print(f"\n{'Intervals that hold the truth':41}seeds{heading}")
    for name in (*SMOOTH, "tied: a success rate"):
        _show(name, {seeds: coverage(name, seeds, repeats // 4) for seeds in DOUBLINGS})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2000, help="sweeps of equal settings")
    main(parser.parse_args().repeats)
