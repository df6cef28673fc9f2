"""Where the scores do not separate settings, the cost of their gate does."""

import pytest
from made_up import log_curve, results, stored

import trex_rl
from trex_rl.envs.stage import Bound
from trex_rl.report.comparison import compare
from trex_rl.report.gate_times import gate_time

GATE = {"survival_rate": Bound(min=0.8)}
LOW, HIGH = [1, 2, 3, 4, 5], [11, 12, 13, 14, 15]


@pytest.fixture
def runner(tmp_path):
    """A setting whose seeds pass at these of 10 rows, each of 100 steps and `pace` seconds."""

    def make(name, passes, scores=(9,) * 5, pace=10.0, evaluated=range(1, 10)):
        made = results(name, scores, tmp_path, {"survival_rate": 1}, gate=GATE)
        for result, passed in zip(made, passes, strict=False):
            result.state.seconds = 10 * pace
            rows = {row: {"survival_rate": float(row >= passed)} for row in evaluated}
            log_curve(result, rows, pace)
        return made

    return make


def compared(*groups):
    (comparison,) = compare([result for group in groups for result in group])
    return comparison


def test_a_gate_is_passed_at_the_evaluation_from_which_it_holds(tmp_path):
    parent, child, never = results("a", [1] * 3, tmp_path, {"survival_rate": [1, 1, 0]}, gate=GATE)
    child.parent = parent
    survival = {2: 1, 4: 0.5, 7: 0.9, 9: 1}
    for result in (child, never):
        log_curve(result, {row: {"survival_rate": rate} for row, rate in survival.items()})
    assert gate_time(child) == ((70, 700), (40, 400), (170, 1700))
    assert gate_time(parent) == ((100, 1000), (0, 0), (100, 1000))
    assert gate_time(never) is None


def test_five_seeds_name_the_first_through_the_gate_among_three(cli, runner, tmp_path):
    stored(
        tmp_path,
        runner("slow", [7, 8, 8, 9, 9], [9, 9, 9, 9, 9]),
        runner("middling", [4, 5, 5, 6, 8], [9, 9, 9, 9, 9]),
        runner("quick", [1, 2, 2, 3, 3], [9, 9, 8, 8, 9]),
    )
    printed = cli("report", tmp_path).out
    assert "Winner: ppo name=quick, with episode_length 8.667 over 5 seeds." in printed
    assert "first by time and steps, after 0:20 and 200 steps on its median seed." in printed
    assert "up to 0:10 late" in printed
    assert trex_rl.load(tmp_path).best().overrides == {"name": "quick"}


def test_the_winner_of_the_race_ranks_first_alone(runner):
    found = compared(runner("a", [8] * 5), runner("b", [2] * 5), runner("c", [7] * 5))
    assert [(entry.label[-1], found.rank(entry)) for entry in found.entries] == [
        ("b", 1),
        ("a", 2),
        ("c", 2),
    ]


def test_time_decides_before_steps_and_both_are_told(runner):
    found = compared(runner("frugal", [2] * 5, pace=100.0), runner("quick", [8] * 5, pace=1.0))
    assert found.winner.label == "ppo name=quick"
    assert "first by time, after 0:08" in found.verdict
    assert found.verdict.endswith("ppo name=frugal passes the gate in the fewest steps.")


def test_steps_decide_unless_they_clearly_take_longer(runner):
    frugal = runner("frugal", [2] * 5, pace=40.0)
    assert "first by steps" in compared(frugal, runner("a", [8] * 5)).verdict
    found = compared(frugal, runner("b", [8] * 5, pace=1.0), runner("c", [8] * 5, pace=1.0))
    assert found.winner is None
    assert "ppo name=frugal passes the gate in the fewest steps." in found.verdict


def test_a_clear_score_beats_a_quick_gate(runner):
    quick = runner("quick", [1] * 5, LOW)
    assert compared(runner("good", [9] * 5, HIGH), quick).winner.label == "ppo name=good"
    found = compared(runner("good", [9] * 5, HIGH), runner("also", [9] * 5, HIGH), quick)
    assert found.winner is None


def test_overlapping_or_few_seeds_leave_the_race_open_and_ask_for_more(runner):
    close = compared(runner("a", [2, 2, 3, 3, 6]), runner("b", [5, 6, 7, 7, 8]))
    assert (close.winner, close.seeds_wanted) == (None, 10)
    few = compared(runner("c", [1] * 4, [9] * 4), runner("d", [9] * 4, [9] * 4))
    assert (few.winner, few.seeds_wanted) == (None, 5)


def test_being_evaluated_sooner_or_on_an_idle_machine_wins_nothing(runner):
    early, late = runner("a", [1] * 5, evaluated=[1]), runner("b", [1] * 5, evaluated=[6])
    assert compared(early, late).winner is None
    assert compared(runner("idle", [3] * 5), runner("busy", [3] * 5, pace=14.0)).winner is None
