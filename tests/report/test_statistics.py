import numpy as np
import pytest
from made_up import results
from scipy import stats

from benchmarks.calibration import SMOOTH, coverage
from trex_rl.envs.stage import Stage
from trex_rl.evaluation.episodes import Evaluation
from trex_rl.evaluation.metrics import metric_names
from trex_rl.report import statistics
from trex_rl.report.cells import cell_rows
from trex_rl.report.comparison import compare

LOW, HIGH = [1, 2, 3, 4, 5], [11, 12, 13, 14, 15]


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert statistics.interquartile_mean([1, 2, 9]) == 4
    assert statistics.interquartile_mean([-50, 1, 2, 6, 90]) == 3


def test_probability_of_improvement_counts_ties_half():
    assert statistics.probability_of_improvement([1, 3], [1, 2]) == 2.5 / 4


@pytest.mark.parametrize("distribution", SMOOTH)
@pytest.mark.parametrize("seeds", [5, 8])
@pytest.mark.system
def test_intervals_cover_the_truth_near_their_stated_rate(distribution, seeds):
    assert coverage(distribution, seeds, repeats=300) == pytest.approx(
        statistics.CONFIDENCE, abs=0.07
    )


def test_few_seeds_get_no_interval():
    assert statistics.interval([1, 2, 3, 4]) is None


@pytest.mark.parametrize("episodes", [1, 10, 30])
def test_a_rates_interval_holds_every_true_rate_as_often_as_stated(episodes):
    counts, rates = np.arange(episodes + 1), np.linspace(0, 1, 101)[:, None]
    falls = (np.arange(episodes) < counts[:, None]).astype(float)
    low, high = np.array([statistics.mean_interval(each) for each in falls]).T
    held = stats.binom.pmf(counts, episodes, rates) * ((low <= rates) & (rates <= high))
    assert held.sum(1).min() >= statistics.CONFIDENCE
    assert 0 <= low.min() < high.max() <= 1


@pytest.mark.parametrize("rates", [(0.02, 0), (0.1, 0.1), (0.3, 0.05)])
def test_the_interval_of_two_rates_difference_holds_on_few_episodes(rates):
    falls = np.random.default_rng(0).random((400, 2, 10)) < np.array(rates)[:, None]
    low, high = np.array([statistics.difference_interval(*each) for each in falls * 1.0]).T
    truth = rates[0] - rates[1]
    assert np.mean((low <= truth) & (truth <= high)) >= statistics.CONFIDENCE - 0.03


@pytest.mark.parametrize(("metric", "rate"), [("success_rate", 1), ("flat_falls", 0), ("own", 0.5)])
def test_seeds_that_agree_on_a_rate_do_not_make_it_certain(metric, rate):
    (comparison,) = compare(results("a", [rate] * 5, objective=metric))
    expected = stats.binomtest(round(150 * rate), 150).proportion_ci(0.9)
    assert comparison.entries[0].interval == pytest.approx(tuple(expected))


def test_cells_give_falls_a_rates_interval():
    stage = Stage.bundled("go1", tests={"flat": {}})

    def with_falls(count):
        plain = dict.fromkeys(metric_names(stage), 2.0)
        return Evaluation([plain | {"flat_falls": float(n < count)} for n in range(10)], {})

    row = cell_rows(stage, with_falls(0), with_falls(1))[-1]
    assert (row["mean"], row["other"]) == ("0 [0, 0.259]", "0.1 [0.00512, 0.394]")
    assert row["verdict"] == "too close"
    assert cell_rows(stage, with_falls(0), with_falls(8))[-1]["verdict"] == "better"


def test_eval_prints_a_rates_interval(cli):
    printed = cli("eval", "pretrained", "stage=balance", "--episodes", 2).out
    assert "survival_rate 1 0 [0.224, 1]" in " ".join(printed.split())


def verdict(*groups):
    (comparison,) = compare([result for group in groups for result in group])
    return comparison.verdict


def test_five_seeds_name_a_clear_winner_among_three_settings():
    tied = results("a", [0.9, 0.9, 0.8, 0.9, 0.8]), results("b", [1] * 5), results("c", [0.9] * 5)
    assert verdict(*tied).startswith("Winner: ppo name=b,")


def test_a_winner_is_named_only_when_the_seeds_support_it():
    assert verdict(results("a", LOW), results("b", HIGH)).startswith("Winner: ppo name=b,")
    assert verdict(results("a", LOW, goal="min"), results("b", HIGH, goal="min")).startswith(
        "Winner: ppo name=a,"
    )
    assert "cannot tell it from ppo name=a" in verdict(
        results("a", LOW), results("b", np.add(LOW, 0.5))
    )
    assert "at least 5 seeds" in verdict(results("a", LOW[:4]), results("b", HIGH[:4]))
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
    assert "ppo name=a and ppo name=b tie for the lead" in tied
    assert "name=c" not in tied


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
