"""Typical values, and intervals for them, over seeds and over episodes."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

Interval = tuple[float, float]
CONFIDENCE = 0.9
MIN_SEEDS_FOR_INTERVAL = 5
"""With fewer, no bootstrap interval comes near its stated coverage."""
RESAMPLES = 2000
_TAIL = (1 - CONFIDENCE) / 2


def interquartile_mean(scores: Sequence[float] | np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean without the best and the worst quarter (Agarwal et al., 2021)."""
    return stats.trim_mean(scores, 0.25, axis=axis)


def interval(scores: Sequence[float], episodes: int = 0) -> Interval | None:
    """A bootstrap interval for the interquartile mean of seeds.

    A plain percentile interval is too narrow for small samples, so its level is raised as
    Student's t widens the normal interval (the expanded percentile interval of Hesterberg, 2015).

    For a rate, give the `episodes` of all the seeds together. Seeds that agree, as when none ever
    fell, cannot make it surer than that many episodes do.
    """
    count = len(scores)
    if count < MIN_SEEDS_FOR_INTERVAL:
        return None
    reach = stats.t.isf(_TAIL, count - 1) * np.sqrt(count / (count - 1))
    low, high = stats.bootstrap(
        (scores,),
        interquartile_mean,
        n_resamples=RESAMPLES,
        confidence_level=2 * stats.norm.cdf(reach) - 1,
        method="percentile",
        rng=0,
    ).confidence_interval
    if episodes:
        least, most = rate_interval(round(float(interquartile_mean(scores)) * episodes), episodes)
        low, high = min(low, least), max(high, most)
    return float(low), float(high)


def rate_interval(events: int, episodes: int) -> Interval:
    """Clopper and Pearson's, which holds at any rate and for any number of episodes."""
    low, high = stats.binomtest(events, episodes).proportion_ci(CONFIDENCE)
    return float(low), float(high)


def mean_interval(values: np.ndarray) -> Interval | None:
    """For a mean over episodes. Values that are all 0 or 1 are a rate's."""
    if not np.isfinite(values).all():
        return None
    if _are_events(values):
        return rate_interval(round(values.sum()), len(values))
    return _student_interval(values)


def difference_interval(ours: np.ndarray, theirs: np.ndarray) -> Interval | None:
    """For the mean of ours less theirs, on the same episodes."""
    differences = ours - theirs
    if not np.isfinite(differences).all():
        return None
    if not (_are_events(ours) and _are_events(theirs)):
        return _student_interval(differences)
    # Bonett and Price's interval for paired rates adds an episode that goes each way.
    padded = np.append(differences, (-1, 1))
    margin = stats.norm.isf(_TAIL) * stats.sem(padded, ddof=0)
    return max(-1.0, float(padded.mean() - margin)), min(1.0, float(padded.mean() + margin))


def probability_of_improvement(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """That a run of ours scores higher than a run of theirs; a tie counts half."""
    return float((1 + np.sign(np.subtract.outer(ours, theirs)).mean()) / 2)


def _are_events(values: np.ndarray) -> bool:
    return bool(np.isin(values.round(6), (0, 1)).all())


def _student_interval(values: np.ndarray) -> Interval | None:
    if len(values) < 2:
        return None
    margin = stats.sem(values) * stats.t.isf(_TAIL, len(values) - 1)
    return float(values.mean() - margin), float(values.mean() + margin)
