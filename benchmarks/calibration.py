"""How often the report's intervals and verdicts are right, on scores whose truth is known."""

from collections.abc import Callable

import numpy as np

from trex_rl.report.statistics import clearly_higher, interquartile_mean, interval

Draw = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]
DISTRIBUTIONS: dict[str, Draw] = {
    "normal": lambda random, shape: random.normal(size=shape),
    "skewed": lambda random, shape: random.lognormal(size=shape),
    "a fifth collapse": lambda random, shape: (
        random.normal(size=shape) - 8 * (random.random(shape) < 0.2)
    ),
}


def coverage(distribution: str, seeds: int, repeats: int) -> float:
    draw, random = DISTRIBUTIONS[distribution], np.random.default_rng(0)
    truth = interquartile_mean(draw(random, (200_000,)))
    low, high = np.array([interval(scores) for scores in draw(random, (repeats, seeds))]).T
    return float(np.mean((low <= truth) & (truth <= high)))


def false_winners(distribution: str, seeds: int, repeats: int) -> float:
    pairs = DISTRIBUTIONS[distribution](np.random.default_rng(0), (repeats, 2, seeds))
    return float(
        np.mean([clearly_higher(one, other) or clearly_higher(other, one) for one, other in pairs])
    )


if __name__ == "__main__":
    print(f"{'scores':18}seeds  covered  false winners")
    for name in DISTRIBUTIONS:
        for count in (5, 6, 8, 10, 20):
            covered, fooled = coverage(name, count, 1000), false_winners(name, count, 2000)
            print(f"{name:18}{count:5}{covered:9.1%}{fooled:15.1%}")
