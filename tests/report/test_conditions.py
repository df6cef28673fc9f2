"""Trials that may not be pooled: other gates, other versions, and the seeds that went wrong."""

import csv
import io

import pytest
from made_up import results, stored

from trex_rl.envs.stage import Bound
from trex_rl.experiment.storage.records import code_version
from trex_rl.report.comparison import compare
from trex_rl.report.curves import why_no_curve
from trex_rl.report.publish import distinct, load_all, publish
from trex_rl.report.table import results_csv

LOW, HIGH = [1, 2, 3, 4, 5], [11, 12, 13, 14, 15]


def trained_by(version, made):
    for result in made:
        result.state.code = version if result.state.run_id else ""
    return made


def rows(comparison):
    return {entry.label: (entry.scores, entry.eligible) for entry in comparison.entries}


def column(made, name):
    return [row[name] for row in csv.DictReader(io.StringIO(results_csv(made)))]


def test_two_versions_of_the_same_trials_are_both_kept_and_named(cli, tmp_path):
    stored("old", trained_by("1111", results("a", LOW, "old")))
    stored("new", trained_by("2222", results("a", HIGH, "new")))
    stored("copy", trained_by("2222", results("a", HIGH, "copy")))
    printed = cli("report", "old", "new", "copy").out
    assert "Winner: ppo name=a (version 2222), with episode_length 13 over 5 seeds." in printed
    assert "\nppo name=a (version 1111) " in printed
    assert "10 trials" in (tmp_path / "report.html").read_text()


def test_seeds_added_after_an_upgrade_are_not_pooled():
    made = results("a", [*LOW, *HIGH])
    trained_by("1111", made[:5]), trained_by("2222", made[5:])
    assert rows(*compare(made)) == {
        "ppo name=a (version 2222)": (HIGH, True),
        "ppo name=a (version 1111)": (LOW, True),
    }
    assert column(made, "version") == ["1111"] * 5 + ["2222"] * 5
    assert "version" not in results_csv(made[:5])


def test_the_version_that_trained_a_parent_counts_too():
    made = trained_by("2222", results("a", [1, 2]))
    (made[0].parent,) = trained_by("1111", results("a", [1], stage="before"))
    assert set(rows(*compare(made))) == {f"ppo name=a (version {v})" for v in ("1111+2222", "2222")}


def test_an_unfinished_new_side_is_not_filled_in_from_the_old_one():
    old = trained_by("1111", results("a", LOW, "old"))
    new = trained_by("2222", results("a", [11, 12, "unfinished", "unfinished", "failed"], "new"))
    (comparison,) = compare(distinct([*old, *new]))
    assert comparison.unfinished
    assert rows(comparison) == {
        "ppo name=a (version 1111)": (LOW, True),
        "ppo name=a (version 2222)": ([11, 12], False),
    }


@pytest.mark.parametrize("then", ["1111", "2222"])
@pytest.mark.parametrize("fate", ["failed", "blocked"])
def test_a_lost_seed_counts_against_its_setting_also_after_an_upgrade(tmp_path, fate, then):
    parents = trained_by("1111", results("p", ["failed"], tmp_path, stage="before"))
    lucky = results("lucky", [*HIGH, "failed" if fate == "failed" else "unfinished"], tmp_path)
    trained_by(then, lucky[:5]), trained_by("1111", lucky[5:])
    lucky[5].record.parent = parents[0].record.id
    store = stored(tmp_path, parents, lucky, trained_by(then, results("a", LOW, tmp_path)))
    comparison = compare(load_all([store]))[-1]
    assert comparison.leader.label == "ppo name=a"
    assert [entry.missing for entry in comparison.entries] == [{}, {fate: 1}]


def test_trials_with_different_gates_are_ranked_apart_and_both_kept():
    def gated(bound, folder):
        gate = {"survival_rate": Bound(min=bound)} if bound else {}
        return results("a", LOW, folder, {"survival_rate": 0.7}, gate=gate)

    made = distinct([*gated(0.5, "easy"), *gated(0.9, "hard"), *gated(0, "none")])
    assert {each.title: each.entries[0].gates for each in compare(made)} == {
        "balance (gate: survival_rate at least 0.5)": "5/5",
        "balance (gate: survival_rate at least 0.9)": "0/5",
        "balance (no gate)": "",
    }
    assert column(made, "gate")[4:6] == ["survival_rate at least 0.5", "survival_rate at least 0.9"]


def test_another_objective_shows_in_the_title():
    made = distinct([*results("a", LOW), *results("a", LOW, objective="survival_rate")])
    assert [each.title for each in compare(made)] == [
        "balance objective=episode_length",
        "balance objective=survival_rate",
    ]


@pytest.mark.parametrize("current", [True, False])
def test_more_seeds_go_to_a_new_folder_after_an_upgrade(cli, current):
    made = [*results("a", LOW[:2], "out"), *results("b", LOW[1:3], "out")]
    publish(stored("out", trained_by(code_version() if current else "1111", made)), ["trex-rl"])
    output = "out" if current else f"out-{code_version()}"
    assert f"  trex-rl 'seed=range(5)' output={output}\n" in cli("report", "out").out


def test_a_setting_without_a_curve_is_named_with_the_cause():
    (comparison,) = compare(results("long", LOW))
    said = why_no_curve(comparison.entries, [[[{"timesteps": 64}]]], "episode_return")
    assert said.endswith(": no training episode has ended.")
