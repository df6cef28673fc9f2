"""The chance of a false winner, however the seeds arrive and however they tie."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import results
from scipy import stats

from benchmarks.calibration import DOUBLINGS, false_winners
from trex_rl.report import significance
from trex_rl.report.comparison import compare
from trex_rl.report.significance import LEVEL, chance_of_lead, clearly_higher, next_look

TIED_SCORES = st.lists(st.integers(0, 3), min_size=2, max_size=6)


def test_tied_scores_get_their_exact_chance():
    assert chance_of_lead([3, 3, 3, 2], [2, 2, 1, 1]) == pytest.approx(3 / 70)


@given(TIED_SCORES, TIED_SCORES)
def test_the_chance_of_a_lead_is_that_of_trying_every_order(ours, theirs):
    every = stats.PermutationMethod(np.inf)
    tried = stats.mannwhitneyu(ours, theirs, alternative="greater", method=every)
    assert chance_of_lead(ours, theirs) == pytest.approx(tried.pvalue)


def test_all_looks_and_measures_together_spend_no_more_than_the_level():
    def spent(allowance):
        return significance.CLEAN_SWEEP + sum(map(allowance.at, range(50_000)))

    assert 0.95 * LEVEL < spent(significance.SCORE_ALONE) <= LEVEL
    gated = spent(significance.SCORE_WITH_GATE) + 2 * spent(significance.COST_OF_GATE)
    assert 0.95 * LEVEL < gated <= LEVEL


@pytest.mark.parametrize(
    ("distribution", "looks", "gated"),
    [
        ("normal", DOUBLINGS, False),
        ("tied: a success rate", DOUBLINGS[:4], False),
        ("tied: 0 or 1", range(2, 22), False),
        ("normal", range(2, 22), False),
        ("normal", DOUBLINGS[:4], True),
    ],
)
def test_equal_settings_rarely_ever_get_a_winner(distribution, looks, gated):
    assert max(false_winners(distribution, looks, 500, gated=gated).values()) <= LEVEL


@pytest.mark.system
def test_a_user_who_adds_seeds_until_the_report_names_a_winner_rarely_gets_one():
    def ever_won(one, other):
        looks = ([*results("a", one[:seeds]), *results("b", other[:seeds])] for seeds in DOUBLINGS)
        return any(compare(made)[0].winner for made in looks)

    sweeps = np.random.default_rng(0).normal(size=(150, 2, DOUBLINGS[-1])).tolist()
    assert np.mean([ever_won(*sweep) for sweep in sweeps]) <= LEVEL


def test_seeds_that_only_one_side_has_can_only_speak_against_a_lead():
    ours, theirs = [4.5, *range(10, 19)], [*range(9), 12.5]
    assert not clearly_higher(ours[:5], theirs[:6])
    assert not clearly_higher([*ours[:5], *range(20, 60)], theirs[:6])
    assert clearly_higher(ours, theirs)
    assert not clearly_higher([*ours, *range(-10, 0)], theirs)


def test_very_many_seeds_tell_a_small_lead():
    theirs = np.random.default_rng(0).normal(size=640)
    assert clearly_higher(list(theirs + 0.3), list(theirs))
    assert not clearly_higher(list(theirs + 0.1), list(theirs))


def test_the_next_look_is_the_next_doubling_of_five():
    assert [next_look(seeds) for seeds in (1, 4, 5, 9, 10, 19, 20)] == [5, 5, 10, 10, 20, 20, 40]
