"""TensorBoard's own reader on the event files. test_wandb.py also kills and resumes a sweep."""

import json
import pickle
import random
import subprocess
import sys

import pytest
from helpers import lines, wait_for
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.compat.tensorflow_stub.io import gfile
from tracking import curves, expected_curves, stored_sweep, track, uploaded

from trex_rl.config.schema import WandbSettings
from trex_rl.experiment.storage.results import load_results
from trex_rl.experiment.tracking.tensorboard_files import TensorBoardFiles
from trex_rl.experiment.tracking.tracker import Tracker
from trex_rl.experiment.tracking.updates import Backlog, News
from trex_rl.files.store import Store

NO_WANDB = WandbSettings(mode="disabled", project="p", entity=None, timeout=60)


@pytest.fixture
def output(tmp_path):
    return stored_sweep(tmp_path / "out")


def write_rows(result, rows):
    result.folder.write("metrics.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def test_every_trial_of_a_sweep_has_its_curves_and_each_stage_its_own_charts(smoke):
    reader = EventMultiplexer()
    assert curves(smoke[0], reader) == expected_curves(smoke[0])
    for run, names in reader.Runs().items():
        assert f"{run.split('/')[1]}/eval_episode_return" in names["tensors"]


def test_files_are_live_without_wandb_and_older_trials_get_theirs_at_the_end(output):
    store = Store(output)
    _, running = load_results(store)
    running.state.activity = "training"
    tracker = Tracker(store, NO_WANDB, pytest.fail)
    tracker.update(running)
    try:
        assert list(wait_for(lambda: curves(output))) == [running.record.id]
    finally:
        tracker.close(lambda: False)
    assert curves(output) == expected_curves(output)


def test_a_trial_that_cannot_be_written_costs_one_warning_and_no_other_trial(output):
    first, second = load_results(Store(output))
    Store(output).write(f"tensorboard/gym/ppo,{first.record.setting[:8]}", "not a folder")
    _, (warning,) = track(output, NO_WANDB)
    assert first.record.id in warning
    assert list(curves(output)) == [second.record.id]


@pytest.mark.parametrize(
    ("storage", "seed"), [("disk", 0), ("disk", 1), pytest.param("s3", 0, marks=pytest.mark.system)]
)
def test_a_running_and_a_new_reader_both_follow_resumes_retrainings_and_kills(
    output, storage, seed, request, monkeypatch
):
    store, logdir, chance, running = Store(output), output, random.Random(seed), EventMultiplexer()
    if storage == "s3":
        s3 = request.getfixturevalue("s3")
        store, logdir = uploaded(output, s3), "s3://runs/sweep"
        monkeypatch.setenv("S3_ENDPOINT", f"http://127.0.0.1:{s3.upstream}")
        gfile.register_filesystem("s3", gfile.S3FileSystem())  # It reads the variable once.
    done, result = load_results(store)
    result.state.activity = "training"
    files, rows = TensorBoardFiles(store), lines(output / result.record.path)
    files.log_trial(done)
    for _ in range(25 if store.local else 6):
        event = chance.choice(["train", "train", "resume", "retrain", "kill"])
        if event in ("resume", "retrain"):
            del rows[chance.randint(0, len(rows)) * (event == "resume") :]
        if event == "kill":
            files = TensorBoardFiles(store)
        for _ in range(chance.randint(0, 3)):
            step = (rows[-1]["timesteps"] if rows else 0) + chance.randint(1, 9)
            name = chance.choice(["episode_return", "eval/speed"])
            rows.append({"timesteps": step, "seconds": step / 7, name: chance.random(), "a": None})
        write_rows(result, rows)
        files.log_trial(result)
        assert curves(logdir, running) == expected_curves(store.location)
    assert curves(logdir) == expected_curves(store.location)
    assert len(store.names(f"tensorboard/gym/sac,{result.record.setting[:8]}/s0")) > 1


@pytest.mark.parametrize("damage", [lambda data: data[:-7], lambda data: b"", lambda data: b"x"])
def test_a_torn_or_damaged_event_file_is_made_whole(output, damage):
    store = Store(output)
    for first in (True, False):
        for result in load_results(store):
            TensorBoardFiles(store).log_trial(result)
        for file in output.rglob("events.*") if first else ():
            file.write_bytes(damage(file.read_bytes()))
    assert curves(output) == expected_curves(output)


def test_a_folder_names_the_swept_values_as_text_and_keeps_its_name(output):
    store = Store(output)
    result, _ = load_results(store)
    result.record.values = {"ppo.lr": 0.001, "model": "../../é $x/" + "y" * 300}
    for result.record.swept in (["ppo.lr", "model"], []):
        TensorBoardFiles(store).log_trial(result)
    (file,) = output.parent.rglob("events.*")
    _, stage, setting, seed, _ = file.relative_to(output).parts
    assert (stage, seed) == ("gym", "s0")
    assert setting.startswith("ppo,ppo.lr=0.001,model=.._.._é__x_yy")


@pytest.mark.system
def test_an_update_writes_once_and_a_rerun_leaves_finished_trials_alone(output, s3):
    store, requests = uploaded(output, s3), s3.requests
    done, running = load_results(store)
    running.state.activity = "training"
    files = TensorBoardFiles(store)
    for result in (done, running):
        files.log_trial(result)
    write_rows(running, [*lines(output / running.record.path), {"timesteps": 999, "seconds": 9}])
    requests.clear()
    files.log_trial(running)
    assert [kind for kind, path in requests if "tensorboard" in path] == ["PUT"]
    files.save_receipts()
    files = TensorBoardFiles(store)
    requests.clear()
    files.log_trial(done)
    assert not requests


def test_a_backlog_keeps_the_latest_news_of_each_trial_in_its_first_place(output):
    store = Store(output)
    results, backlog = load_results(store), Backlog()
    results[1].parent = results[0]
    for steps in range(3):
        for result in results[:: 1 - 2 * bool(steps)]:
            result.state.timesteps = steps
            backlog.put(pickle.loads(pickle.dumps(News.of(result))).result(store))
    backlog.put(None)
    first, second = backlog
    for found, sent in zip((first, second), results, strict=True):
        assert (found.record, found.state, found.metrics) == (sent.record, sent.state, sent.metrics)
    assert second.parent.record == first.record


def test_the_uploader_loads_neither_torch_nor_ray():
    code = "import sys, trex_rl.experiment.tracking.uploader; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "ray", "wandb"} & set(loaded)
