"""What a few seeds can and cannot tell."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

CONFIDENCE = 0.9
MIN_SEEDS_FOR_INTERVAL = 5
"""With fewer, no bootstrap interval comes near its stated coverage."""
MIN_SEEDS_TO_DECIDE = 4
"""With fewer a side, even a clean sweep happens by chance more often than `SIGNIFICANCE`."""
SIGNIFICANCE = 0.05
RESAMPLES = 2000


def interquartile_mean(scores: Sequence[float] | np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean without the best and the worst quarter (Agarwal et al., 2021)."""
    ordered = np.moveaxis(np.sort(scores, axis), axis, 0)
    cut = len(ordered) // 4
    return ordered[cut : len(ordered) - cut].mean(0)


def interval(scores: Sequence[float]) -> tuple[float, float] | None:
    """A bootstrap interval for the interquartile mean.

    A plain percentile interval is too narrow for small samples, so its level is raised as
    Student's t widens the normal interval (the expanded percentile interval of Hesterberg, 2015).
    """
    count = len(scores)
    if count < MIN_SEEDS_FOR_INTERVAL:
        return None
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, count - 1) * np.sqrt(count / (count - 1))
    result = stats.bootstrap(
        (scores,),
        interquartile_mean,
        n_resamples=RESAMPLES,
        confidence_level=2 * stats.norm.cdf(reach) - 1,
        method="percentile",
        rng=0,
    )
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def margin_of_mean(values: np.ndarray) -> float | None:
    """Half the width of the interval for a mean over episodes."""
    if len(values) < 2 or not np.isfinite(values).all():
        return None
    return float(stats.sem(values) * stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1))


def probability_of_improvement(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """That a run of ours scores higher than a run of theirs; a tie counts half."""
    return float((1 + np.sign(np.subtract.outer(ours, theirs)).mean()) / 2)


def clearly_higher(ours: Sequence[float], theirs: Sequence[float]) -> bool:
    """By a Mann-Whitney test, two-sided because the leader was picked after looking."""
    if (
        min(len(ours), len(theirs)) < MIN_SEEDS_TO_DECIDE
        or probability_of_improvement(ours, theirs) <= 0.5
    ):
        return False
    return bool(stats.mannwhitneyu(ours, theirs).pvalue <= SIGNIFICANCE)
