"""Footfall patterns from floor contact. Feet are `[T, 2]` booleans, right then left."""

import numpy as np

DEBOUNCE_SECONDS = 0.03
"""A contact or a gap shorter than this is chatter. A hop at 10 Hz still shows."""
MIN_TOUCHDOWNS = 2


def debounce(feet: np.ndarray, dt: float) -> np.ndarray:
    """Bridge short gaps, then drop short contacts."""
    shortest = round(DEBOUNCE_SECONDS / dt)
    result = feet.copy()
    for foot in result.T:
        for state in (False, True):
            edges = np.flatnonzero(np.diff(foot)) + 1
            starts, stops = edges[:-1], edges[1:]
            brief = (stops - starts < shortest) & (foot[starts] == state)
            for start, stop in zip(starts[brief], stops[brief], strict=True):
                foot[start:stop] = not state
    return result


def touchdowns(feet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps at which each foot lands after a swing; settling at the start is not one."""
    landed = feet[1:] & ~feet[:-1] & np.maximum.accumulate(feet)[:-1]
    return np.flatnonzero(landed[:, 0]) + 1, np.flatnonzero(landed[:, 1]) + 1


def stride_frequency(feet: np.ndarray, dt: float) -> float:
    """Touchdowns of one foot per second, between its first and its last."""
    rates = [
        (len(times) - 1) / (np.ptp(times) * dt)
        for times in touchdowns(feet)
        if len(times) >= MIN_TOUCHDOWNS
    ]
    return float(np.mean(rates)) if rates else np.nan


def symmetry(feet: np.ndarray) -> float:
    """1 when the feet land half a stride apart and stay down equally long; 0 for a hop."""
    right, left = touchdowns(feet)
    if max(len(right), len(left)) < MIN_TOUCHDOWNS:
        return np.nan
    if min(len(right), len(left)) < MIN_TOUCHDOWNS:
        return 0.0
    phase = np.mean(np.concatenate([_phase_scores(right, left), _phase_scores(left, right)]))
    stances = [feet[times[0] : times[-1], side].mean() for side, times in enumerate((right, left))]
    return float(phase * min(stances) / max(stances))


def _phase_scores(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Per stride of one foot: how near its middle the other foot lands, and only once."""
    first = np.searchsorted(other, own)
    landing = other[np.minimum(first[:-1], len(other) - 1)]
    phase = (landing - own[:-1]) / np.diff(own)
    return np.where(np.diff(first) == 1, 1 - 2 * np.abs(phase - 0.5), 0)


def alternation(feet: np.ndarray, dt: float) -> float:
    """The share of touchdowns that come clearly after one of the other foot."""
    right, left = touchdowns(feet)
    times = np.concatenate([right, left])
    if len(times) < 2 * MIN_TOUCHDOWNS:
        return np.nan
    order = np.argsort(times, kind="stable")
    swapped = np.diff(order < len(right))
    apart = np.diff(times[order]) * dt > 2 * DEBOUNCE_SECONDS
    # Both gaps count: in a hop the feet also take turns, a whole stride and no time apart.
    return float(np.mean(swapped[1:] & apart[1:] & apart[:-1]))
