import threading

import pytest
import torch

from trex_rl.agents.threads import side_by_side, torch_threads


@pytest.mark.parametrize(("threads", "side_threads"), [(1, 1), (2, 2), (4, 2)])
def test_two_jobs_share_the_threads_and_give_them_back(threads, side_threads):
    with torch_threads(threads):
        assert len(set(side_by_side(threading.get_ident, threading.get_ident))) == side_threads
        assert side_by_side(torch.get_num_threads, lambda: 0) == [max(1, threads // 2), 0]
        with pytest.raises(ZeroDivisionError):
            side_by_side(lambda: 0, lambda: 1 / 0)
        assert torch.get_num_threads() == threads
