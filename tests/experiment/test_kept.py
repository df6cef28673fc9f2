"""No command, stop or stray file takes a result or a setback out of the table, or mixes one in."""

import json
import shutil
from itertools import count

import pytest
from helpers import QUICK, SMALL, lines
from in_process import Ran, Resumed

import trex_rl
from trex_rl.experiment.execution import trial_run
from trex_rl.experiment.execution.notices import notices
from trex_rl.experiment.planning import schedule
from trex_rl.experiment.storage.records import code_version
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store
from trex_rl.training.checkpoints import write_checkpoint

SAVING = [*QUICK, "checkpoint_every=1e-9"]
GATED = [
    "stage=balance,locomotion", "balance.push_interval=0.1", "locomotion.episode_steps=20",
    "timesteps=64", "gates=block", "evaluation.episodes=30",
]  # fmt: skip


@pytest.fixture(autouse=True)
def short_slices(monkeypatch):
    monkeypatch.setattr(trial_run, "SLICE_SECONDS", 1e-4)


def table(output):
    results = load_results(Store(output), verify=True)
    assert not any(result.damage for result in results)
    return {each.record.id: (each.status, each.metrics, each.state.run_id) for each in results}


def after(slices):
    """Kills a command once its trials have reported this often."""
    seen = count(1)
    return lambda state: next(seen) == slices


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    output = tmp_path_factory.mktemp("gated")
    assert [result.status for result in Ran(output, *GATED).results] == ["done", "blocked"]
    return output


@pytest.mark.parametrize("other", [QUICK, [*GATED, "stage=balance", "gates=report"]])
def test_a_blocked_seed_stays_blocked_whatever_else_runs_into_the_output(gated, tmp_path, other):
    output = shutil.copytree(gated, tmp_path / "out")
    child = load_results(Store(output))[1]
    for _ in range(2):
        Ran(output, *(each for each in other if "locomotion." not in each))
        found = {result.record.id: result for result in load_results(Store(output))}
        assert (found[child.record.id].status, found[child.record.id].note) == (
            "blocked",
            child.note,
        )
    assert Ran(output, *GATED, "gates=report").results[1].status == "done"


def test_a_failed_seed_and_its_child_stay_and_what_never_began_leaves_with_a_word(tmp_path):
    first = Ran(tmp_path, *GATED, "seed=0,1", stop=after(1)).schedule
    (failed,) = first.running
    first.ended(failed, "broke", retry=False)
    other = Ran(tmp_path, *QUICK)
    assert [status for status, *_ in table(tmp_path).values()] == ["failed", "blocked", "done"]
    assert "planned 2 other trials" in "".join(notices(other.schedule))


@pytest.mark.parametrize("slices", [1, 5, 6])
def test_a_forced_result_stays_until_it_is_replaced_and_the_command_carries_on(tmp_path, slices):
    command = [*SAVING, "seed=0,1"]
    Ran(tmp_path, *command)
    old = table(tmp_path)
    killed = Ran(tmp_path, *command, "force=true", stop=after(slices))
    assert [row[:2] for row in table(tmp_path).values()] == [row[:2] for row in old.values()]
    assert Ran(tmp_path, *command).steps == 0
    rest = Ran(tmp_path, *command, "force=true") if slices % 3 else Resumed(tmp_path)
    assert killed.steps + rest.steps == 2 * 256
    assert all(row[2] != old[key][2] for key, row in table(tmp_path).items())
    assert not list(tmp_path.glob("trials/*/replacement"))
    assert Ran(tmp_path, *command, "force=true").steps == 2 * 256


def test_a_replacement_that_fails_leaves_the_result(tmp_path):
    Ran(tmp_path, *QUICK)
    old = table(tmp_path)
    killed = Ran(tmp_path, *QUICK, "force=true", stop=after(1)).schedule
    killed.ended(*killed.running, "broke", retry=False)
    assert table(tmp_path) == old
    assert "has not replaced" in load_results(Store(tmp_path))[0].note


def test_a_kill_at_any_write_of_the_exchange_leaves_a_whole_result(tmp_path, monkeypatch):
    promote, write, whole = schedule.promote, Store.write, tmp_path / "whole"
    Ran(whole, *QUICK)
    (next(whole.glob("trials/*")) / "my notes.txt").write_text("mine")
    monkeypatch.setattr(schedule, "promote", lambda folder: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Ran(whole, *QUICK, "force=true")
    monkeypatch.setattr(schedule, "promote", promote)
    ((status, metrics, old_run),) = table(whole).values()
    for fatal in count():
        output, writes = shutil.copytree(whole, tmp_path / str(fatal)), count()

        def dying(*arguments, fatal=fatal, writes=writes, **options):
            if next(writes) == fatal:
                raise KeyboardInterrupt
            write(*arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(Store, "write", dying)
            try:
                promote(Store(next(output.glob("trials/*"))))
                break
            except KeyboardInterrupt:
                assert [row[:2] for row in table(output).values()] == [(status, metrics)]
        assert Ran(output, *QUICK, "force=true").steps == 0
        assert [row[2] != old_run for row in table(output).values()] == [True]
        assert list(output.glob("trials/*/my notes.txt"))
    assert fatal > 5


def test_a_parent_stays_while_it_is_trained_again_for_its_lost_checkpoint(cli, tmp_path):
    Ran(tmp_path, *SAVING)
    old = table(tmp_path)
    cli("clean", tmp_path, "--all", "--yes")
    killed = Ran(tmp_path, *SAVING, "extend_to=512", stop=after(2))
    assert [table(tmp_path)[key] for key in old] == list(old.values())
    assert killed.steps + Ran(tmp_path, *SAVING, "extend_to=512").steps == 512


def test_a_result_stays_while_it_is_evaluated_again(tmp_path):
    Ran(tmp_path, *QUICK)
    old = table(tmp_path)
    Ran(tmp_path, *QUICK, "evaluation.episodes=3", stop=after(1))
    assert table(tmp_path) == old
    assert Resumed(tmp_path).results[0].state.episodes == 3


@pytest.mark.parametrize("stray", ["saved", "copied"])
@pytest.mark.parametrize("listed", [True, False], ids=["today", "earlier release"])
def test_a_trial_takes_only_its_own_checkpoints(tmp_path, stray, listed):
    folder = Ran(tmp_path, *SAVING, stop=after(2)).results[0].folder
    own = lines(folder.local)
    if stray == "saved":
        trainer = trex_rl.Trainer(*QUICK, *SMALL, "seed=7").learn(192)
        write_checkpoint(folder, trainer.checkpoint())
    else:
        other = Ran(tmp_path / "other", *QUICK, "seed=7").results[0].folder
        shutil.copy(max(other.local.glob("checkpoint-*")), folder.local)
    if not listed:
        state = folder.read_json("state.json")
        folder.write_json("state.json", state | {"format": 1, "checkpoints": None})
    assert Ran(tmp_path, *SAVING).steps == 128
    assert lines(folder.local)[:2] == own


def made_by(result, code):
    file = result.folder.local / "state.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"code": code}))


@pytest.mark.parametrize(
    ("stop", "then"),
    [
        (2, []),
        (0, ["evaluation.episodes=3"]),
        (0, ["+stage.tests.short={max_episode_steps:3}"]),
        (0, ["extend_to=320"]),
    ],
    ids=["resumed", "evaluated again", "taken over", "extended"],
)
def test_a_result_names_every_version_that_had_a_part_in_it(tmp_path, stop, then):
    made_by(Ran(tmp_path, *SAVING, stop=after(stop)).results[0], "older")
    Ran(tmp_path, *SAVING, *then)
    assert load_results(Store(tmp_path))[-1].state.codes == ["older", code_version()]


def test_a_kept_result_keeps_its_version_and_a_forced_one_gets_todays(tmp_path):
    made_by(Ran(tmp_path, *QUICK).results[0], "older")
    kept = Ran(tmp_path, *QUICK)
    assert kept.results[0].state.code == "older"
    assert "Another version" in "".join(notices(kept.schedule))
    assert Ran(tmp_path, *QUICK, "force=true").results[0].state.code == code_version()
