import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import results
from scipy import stats

from benchmarks.calibration import DISTRIBUTIONS, coverage, false_winners
from trex_rl.report import statistics
from trex_rl.report.comparison import compare

LOW, HIGH = [1, 2, 3, 4, 5], [11, 12, 13, 14, 15]


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=30))
def test_the_interquartile_mean_is_scipys_trimmed_mean(scores):
    assert statistics.interquartile_mean(scores) == pytest.approx(
        stats.trim_mean(scores, 0.25), abs=1e-6
    )


def test_probability_of_improvement_counts_ties_half():
    assert statistics.probability_of_improvement([1, 3], [1, 2]) == 2.5 / 4


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize("seeds", [5, 8])
def test_intervals_cover_the_truth_near_their_stated_rate(distribution, seeds):
    assert coverage(distribution, seeds, repeats=300) == pytest.approx(
        statistics.CONFIDENCE, abs=0.07
    )


def test_few_seeds_get_no_interval():
    assert statistics.interval([1, 2, 3, 4]) is None


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize("seeds", [2, 4, 5, 10])
def test_identical_settings_are_rarely_told_apart(distribution, seeds):
    assert false_winners(distribution, seeds, repeats=500) <= 0.065


def verdict(*groups):
    (comparison,) = compare([result for group in groups for result in group])
    return comparison.verdict


def test_a_winner_is_named_only_when_the_seeds_support_it():
    assert verdict(results("a", LOW), results("b", HIGH)).startswith("Winner: ppo name=b,")
    assert verdict(results("a", LOW, goal="min"), results("b", HIGH, goal="min")).startswith(
        "Winner: ppo name=a,"
    )
    assert "cannot tell it from ppo name=a" in verdict(
        results("a", LOW), results("b", np.add(LOW, 0.5))
    )
    assert "at least 4 seeds" in verdict(results("a", LOW[:3]), results("b", HIGH[:3]))
    assert verdict(results("a", LOW), results("b", [*HIGH, "unfinished"])).startswith(
        "Not finished"
    )


@pytest.mark.parametrize(
    ("scores", "role"), [(HIGH, {}), ([*HIGH, "unfinished"], {}), (HIGH, {"role": "search"})]
)
def test_no_setting_is_said_to_lead_one_with_the_same_score(scores, role):
    first, behind = results("a", scores, **role), results("c", np.subtract(HIGH, 0.5), **role)
    assert "name=a leads" in verdict(first, behind)
    tied = verdict(first, results("b", HIGH, **role), behind)
    assert "2 settings tie for the lead" in tied
    assert "name=" not in tied


@pytest.mark.parametrize("bad", ["failed", "pruned", None])
def test_failed_pruned_and_empty_results_never_win_and_are_counted(bad):
    (comparison,) = compare(
        [*results("lucky", [99] * 5 + [bad]), *results("a", HIGH), *results("b", LOW)]
    )
    assert comparison.winner.label == "ppo name=a"
    assert comparison.entries[-1].missing == {bad or "empty": 1}


def test_a_searchs_winner_comes_from_the_fresh_seeds_alone():
    searched = [results("a", [99] * 5, role="search"), results("b", LOW, role="search")]
    assert verdict(*searched).startswith("Not confirmed")
    fresh = [results("a", LOW, role="confirm"), results("b", HIGH, role="confirm")]
    assert (
        verdict(*searched, *fresh)
        == "Confirmed winner: ppo name=b, with episode_length 13 over 5 fresh seeds."
    )


def test_returns_under_different_weights_or_tests_are_not_ranked_together():
    by_return = {"objective": "episode_return"}
    assert "Not ranked" in verdict(
        results("a", LOW, **by_return), results("b", HIGH, reward={"alive": 9}, **by_return)
    )
    easy = results("b", HIGH, evaluated={"pushes": False})
    assert [comparison.winner for comparison in compare([*results("a", LOW), *easy])] == [
        None,
        None,
    ]
