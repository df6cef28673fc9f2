"""What binds a ranking: gates, blow-ups, ties and the starting policy; and what to do next."""

import errno
import shlex
import time

import numpy as np
import pytest
import yaml
from helpers import plan
from hypothesis import given
from hypothesis import strategies as st
from made_up import results, stored

import trex_rl
from trex_rl.envs.stage import Bound
from trex_rl.experiment.storage.results import Result
from trex_rl.files.store import Store
from trex_rl.report import refresher
from trex_rl.report.comparison import compare
from trex_rl.report.publish import distinct, publish

LOW, HIGH, HIGHER = [1, 2, 3, 4, 5], [11, 12, 13, 14, 15], [21, 22, 23, 24, 25]
GATE = {"survival_rate": Bound(min=0.8)}


def gated(name, scores, survival, folder="nowhere", **changes):
    return results(name, scores, folder, {"survival_rate": survival}, gate=GATE, **changes)


def compared(*groups):
    (comparison,) = compare([result for group in groups for result in group])
    return comparison


@pytest.mark.parametrize("role", ["grid", "confirm"])
def test_a_setting_that_misses_its_gate_ranks_below_any_that_passes(role):
    found = compared(gated("fast", HIGH, 0, role=role), gated("safe", LOW, 1, role=role))
    assert found.winner.label == "ppo name=safe"
    assert found.verdict.endswith("short of the gate: ppo name=fast.")
    nobody = compared(gated("fast", HIGH, 0, role=role), gated("slow", LOW, 0.5, role=role))
    assert (nobody.winner, nobody.seeds_wanted) == (None, None)
    assert nobody.verdict.startswith("No winner. No ranked setting passes the gate.")


def test_a_gate_decides_nothing_on_too_few_seeds():
    assert compared(gated("a", HIGH[:2], 1), gated("b", LOW[:2], 0)).winner is None


def test_a_setting_that_blew_up_is_shown_and_cannot_lead(cli, tmp_path):
    flung = results("flung", HIGHER, tmp_path, {"blow_up_rate": [0, 0, 0.1, 0, 0]})
    stored(tmp_path, flung, results("a", HIGH, tmp_path), results("b", LOW, tmp_path))
    printed = cli("report", tmp_path).out
    assert "Winner: ppo name=a," in printed
    assert "5, 1 blew up" in printed
    assert "the physics blew up: ppo name=flung." in printed
    assert "interquartile means" in printed
    assert trex_rl.load(tmp_path).best().overrides == {"name": "a"}
    assert compared(flung).verdict == "No winner: the physics blew up for ppo name=flung."


def test_ties_share_a_rank():
    tenths = [0.1, 0.2, 0.3]
    found = compared(
        results("a", tenths),
        results("b", [0.2] * 3),
        results("c", [0] * 3),
        results("d", [9, 9, "failed"]),
    )
    assert [found.rank(entry) for entry in found.entries] == [1, 1, 3, None]
    assert "ppo name=a and ppo name=b tie for the lead" in found.verdict


SEEDS = st.tuples(
    st.sampled_from([0, 1, 2, 30, None, "failed", "unfinished"] + [0, 1, 2, 30] * 4),
    st.sampled_from([0, 1, 1]),
    st.sampled_from([0] * 15 + [0.5]),
)


@given(st.lists(st.lists(SEEDS, min_size=1, max_size=5), min_size=1, max_size=4), st.randoms())
def test_a_leader_is_sound_and_a_winner_passes_whatever_the_order(settings, random):
    made = []
    for name, seeds in enumerate(settings):
        scores, survival, flung = map(list, zip(*seeds, strict=True))
        metrics = {"survival_rate": survival, "blow_up_rate": flung}
        made += results(str(name), scores, metrics=metrics, gate=GATE)
    found, shuffled = compared(made), compared(random.sample(made, len(made)))
    assert {entry.label: found.rank(entry) for entry in found.entries} == {
        entry.label: shuffled.rank(entry) for entry in shuffled.entries
    }
    assert found.verdict.startswith("Winner") == bool(found.winner)
    assert not found.leader or not any(result.blew_up for result in found.leader.results)
    passing = [entry.passes_gate for entry in found.entries if entry.eligible]
    assert passing == sorted(passing, reverse=True)
    assert not found.winner or passing[0]


def test_a_stage_without_results_yet_does_not_read_as_a_failure():
    assert compared(results("a", ["unfinished"] * 2)).verdict == "Not started."
    assert compared(results("a", ["running"])).verdict.startswith("Not finished.")


def searched(folder, overrides, scores, start=(), config_dirs=()):
    """A search's confirmation: the setting that these overrides plan, against the default."""
    seeds = "seed=range(5)"
    trials = plan(*overrides, seeds, config_dirs=config_dirs)
    parents = [Result(each.record, Store(folder) / each.record.path) for each in trials[:-5]]
    found = []
    for name, planned, own in (("found", trials[-1], scores), ("default", trials[-1], LOW)):
        record = planned.record.model_dump(exclude={"id", "seed", "setting", "fingerprint", "gate"})
        changes = {"role": "confirm"} | ({"values": {}} if name == "default" else {})
        found += results(name, own, folder, **record | changes)
    for result, score in zip(found, start, strict=False):
        result.state.start_metrics = {result.record.objective: score}
    return stored(folder, parents, found), trials[-1]


@pytest.mark.parametrize("released", [False, True])
def test_best_yaml_plans_the_winner_by_the_command_that_it_gives(cli, tmp_path, released):
    overrides = [
        "stage=balance,locomotion", "ppo.lr=1e-05", "ppo.hidden=[8,8]", "ppo.symmetry=false",
        "locomotion.speed=[1,2.5]", "+locomotion.training.bearing=5", "locomotion.goal=max",
    ]  # fmt: skip
    (own := tmp_path / "my conf").mkdir()
    store, trial = searched(tmp_path / "it's é", overrides, HIGH, config_dirs=[own])
    if released:
        manifest = store.read_json("sweep.json")
        for record in manifest["trials"].values():
            del record["overrides"], record["config_dirs"]
        store.write_json("sweep.json", manifest)
    printed = cli("report", store.location).out
    assert "ppo (default)" in printed
    text = store.read("best.yaml").decode()
    assert yaml.safe_load(text)["ppo.lr"] == 1e-5
    command = text.splitlines()[1].removeprefix("# Train it with: ")
    assert command in printed
    assert (f"--config-dir={own}" in command) != released
    assert plan(shlex.split(command)[-1])[-1].record.setting == trial.record.setting
    assert 'href="best.yaml"' in store.read("report.html").decode()


@pytest.mark.parametrize(
    ("scores", "start", "words"),
    [
        (np.add(LOW, 0.5), (), "cannot tell it from ppo (default)"),
        (HIGH, HIGHER, "no better than the starting policy, with 23"),
        (HIGH, np.subtract(HIGH, 0.5), "cannot tell it from the starting policy"),
    ],
)
def test_no_best_yaml_stays_without_a_winner(cli, tmp_path, scores, start, words):
    publish(searched(tmp_path, ["ppo.lr=0.01"], HIGH, LOW)[0])
    assert (tmp_path / "best.yaml").exists()
    searched(tmp_path, ["ppo.lr=0.01"], map(float, scores), list(map(float, start)))
    printed = cli("report", tmp_path).out
    assert words in printed
    assert ("\nthe starting policy " in printed) == bool(len(start))
    assert not (tmp_path / "best.yaml").exists()
    assert "best.yaml" not in printed + (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("first", "count", "role", "wanted"),
    [
        (0, 2, "grid", "seed=range(5)"),
        (0, 5, "grid", "seed=range(10)"),
        (7, 2, "grid", "seed=7,8,9,10,11"),
        (1, 4, "confirm", "search.confirm_seeds=5"),
    ],
)
def test_the_last_lines_say_what_to_type_for_more_seeds(cli, tmp_path, first, count, role, wanted):
    made = [
        *results("a", LOW[:count], "my sweep", role=role),
        *results("b", [score + 0.5 for score in LOW[:count]], "my sweep", role=role),
    ]
    for result in made:
        result.record.seed += first
    store = stored("my sweep", made)
    assert (
        f"add this to the sweep's command:\n  {shlex.quote(wanted)}\n" in cli("report", store).out
    )
    publish(store, ["trex-rl", "sweep", "force=true", "ppo.lr=1e-3,1e-4", "output=moved"])
    assert b"moved" not in store.read("command.json")
    (line,) = (line for line in cli("report", store).out.splitlines() if "  trex-rl " in line)
    assert shlex.split(line) == ["trex-rl", "sweep", "ppo.lr=1e-3,1e-4", wanted, "output=my sweep"]


def test_outputs_that_name_a_setting_differently_agree_on_it():
    one = results("short", LOW[:2], fingerprint="same")
    again = results("longer", LOW[:3], fingerprint="same")
    namesake = results("short", HIGH[:1], fingerprint="other")
    found = compared(distinct([*one, *again, *namesake]))
    assert [entry.scores for entry in found.entries] == [HIGH[:1], LOW[:3]]


def test_the_refresher_is_silent_about_a_full_disk(tmp_path, monkeypatch, caplog):
    store, tries = stored(tmp_path, results("a", LOW, tmp_path)), []

    def full(*arguments, **options):
        tries.append(arguments)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Store, "write", full)
    monkeypatch.setattr(refresher, "REFRESH_SECONDS", 0.01)
    monkeypatch.setattr(refresher, "IDLE_RATIO", 0)
    with refresher.kept_current(store):
        while len(tries) < 2:
            time.sleep(0.01)
    assert not caplog.records
