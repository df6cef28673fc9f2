"""Whether a policy is good enough for the next stage to build on."""

from collections.abc import Mapping

from trex_rl.envs.stage import Bound

MIN_EPISODES = 30


def gate_misses(
    gate: Mapping[str, Bound], metrics: Mapping[str, float | None], episodes: int
) -> list[str]:
    """Why the gate is missed; empty if it is passed."""
    if gate and episodes < MIN_EPISODES:
        return [f"a gate needs {MIN_EPISODES} episodes, not {episodes}"]
    misses = []
    for name, bound in gate.items():
        value = metrics.get(name)
        if value is None:
            misses.append(f"{name} is empty")
        elif bound.min is not None and not value >= bound.min:
            misses.append(f"{name} {_beside(value, bound.min)} is under {bound.min:.15g}")
        elif bound.max is not None and not value <= bound.max:
            misses.append(f"{name} {_beside(value, bound.max)} is over {bound.max:.15g}")
    return misses


def _beside(value: float, bound: float) -> str:
    """With as many digits as show which side of the bound it is on."""
    texts = (f"{value:.{digits}g}" for digits in range(3, 18))
    return next((text for text in texts if (float(text) - bound) * (value - bound) > 0), str(value))
