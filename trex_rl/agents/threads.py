"""How a learner with several CPUs uses them."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def side_by_side(first: Callable[[], Tensor], second: Callable[[], Tensor]) -> list[Tensor]:
    """Each on half of torch's threads: products this small gain little from being shared out."""
    half = torch.get_num_threads() // 2
    if not half:
        return [first(), second()]
    with torch_threads(half), ThreadPoolExecutor(1) as pool:
        pending = pool.submit(second)
        return [first(), pending.result()]
