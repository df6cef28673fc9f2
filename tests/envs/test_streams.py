import numpy as np
from helpers import streams
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trex_rl.envs.streams import Purpose, Streams


@given(st.lists(st.sets(st.integers(0, 5)), max_size=6), st.integers(0, 5))
def test_an_environments_draws_do_not_depend_on_those_around_it(rounds, env):
    together, alone = streams(6), Streams.spawn(range(env, env + 1), 0, Purpose.TRAINING)
    for ids in map(sorted, rounds):
        drawn = together.uniform(np.array(ids, int), -1, 2, 3)
        assert drawn.shape == (len(ids), 3)
        if env in ids:
            assert (drawn[ids.index(env)] == alone.uniform(np.arange(1), -1, 2, 3)).all()


def test_draws_are_uniform_and_unrelated_across_time_environments_and_seeds():
    rows = np.vstack([streams(20, seed).uniform(slice(None), 0, 1, 5000) for seed in (0, 1)])
    assert stats.kstest(rows.ravel(), "uniform").pvalue > 0.01
    related = np.corrcoef(np.vstack([rows[:, 1:], rows[:, :-1]])) - np.eye(80)
    assert np.abs(related).max() < 0.07
