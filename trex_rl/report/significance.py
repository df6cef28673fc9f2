"""Whether seeds tell two settings apart, at a level that holds however often seeds are added.

Two equal settings can be told apart by luck in several ways, whose chances add up to `LEVEL`:

- A clean sweep, in which every seed of one beats every seed of the other. It implies a clean sweep
  of the first five, so all numbers of seeds together cost only the chance of that one.
- A rank test. Each number of seeds has its own share of what the clean sweeps leave.

Each measure that may name a winner, such as the score or the time to the gate, pays for both.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

LEVEL = 0.05
MIN_SEEDS = 5
"""With four a side, a clean sweep happens by luck once in 35 times, for each measure."""
CLEAN_SWEEP = 2 / math.comb(2 * MIN_SEEDS, MIN_SEEDS)
MIN_SEEDS_TO_RANK = 8
"""With fewer, a share of the level would buy little more than the clean sweep."""
MAX_EXACT_SEEDS = 100
"""Of both settings together. Beyond it, the normal approximation stands in."""


class Allowance(NamedTuple):
    """The part of the level that one measure's rank tests spend, over all numbers of seeds."""

    total: float

    def at(self, seeds: int) -> float:
        """Half goes to 10, 20, 40... seeds, which the report suggests, and half to every number."""
        if seeds < MIN_SEEDS_TO_RANK:
            return 0
        share = MIN_SEEDS_TO_RANK / (seeds * (seeds + 1))
        if seeds == next_look(seeds - 1):
            doublings = math.log2(seeds / MIN_SEEDS)
            share += 1 / (doublings * (doublings + 1))
        return self.total * share / 2


SCORE_ALONE = Allowance(LEVEL - CLEAN_SWEEP)
SCORE_WITH_GATE = Allowance((LEVEL - 3 * CLEAN_SWEEP) / 2)
COST_OF_GATE = Allowance((LEVEL - 3 * CLEAN_SWEEP) / 4)
"""For each of the two costs, time and steps."""


def next_look(seeds: int) -> int:
    """The first of 5, 10, 20, 40... that is more than `seeds`."""
    return MIN_SEEDS * 2 ** (seeds // MIN_SEEDS).bit_length()


def clearly_higher(
    ours: Sequence[float], theirs: Sequence[float], allowance: Allowance = SCORE_ALONE
) -> bool:
    """The seeds come in the order in which they were added."""
    seeds = min(len(ours), len(theirs))
    if seeds < MIN_SEEDS:
        return False
    if min(ours) > max(theirs):
        return True
    # Halved, because the leader was picked after looking.
    level = allowance.at(seeds) / 2
    # Seeds that only one side has may speak against a lead, but are not another try at one.
    samples = {(tuple(ours[:seeds]), tuple(theirs[:seeds])), (tuple(ours), tuple(theirs))}
    return level > 0 and all(_is_rare(*sample, level) for sample in samples)


def chance_of_lead(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """The exact one-sided p of the Mann-Whitney test, with or without ties.

    SciPy's `PermutationMethod` gives the same by trying every order, which 20 seeds rule out.
    """
    ranks = _doubled_ranks([*ours, *theirs])
    ways = _rank_sums(tuple(sorted(ranks.tolist())), len(ours))
    return float(ways[ranks[: len(ours)].sum() :].sum() / ways.sum())


def _is_rare(ours: Sequence[float], theirs: Sequence[float], level: float) -> bool:
    ranks = _doubled_ranks([*ours, *theirs])
    spread = math.sqrt(len(ours) * len(theirs) * ranks.var() / (len(ranks) - 1))
    lead = (ranks[: len(ours)] - ranks.mean()).sum()
    roughly = special.ndtr(-lead / spread) if spread else 1
    # The approximation errs by far less than this, so most leads need no exact count.
    if roughly > 20 * level or len(ranks) > MAX_EXACT_SEEDS:
        return bool(roughly <= level)
    return chance_of_lead(ours, theirs) <= level


def _doubled_ranks(values: Sequence[float]) -> np.ndarray:
    """Whole numbers, although ties share the mean of their ranks."""
    ordered = np.sort(values)
    return ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1


@lru_cache(maxsize=256)
def _rank_sums(ranks: tuple[int, ...], count: int) -> np.ndarray:
    """For each sum, the number of ways to choose `count` of these ranks that add up to it."""
    ways = np.zeros((count + 1, sum(ranks[-count:]) + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return ways[count].copy()
