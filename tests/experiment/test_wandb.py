"""The real client against a stand-in on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import wandb
from faults import Watched
from helpers import alive as is_alive
from helpers import finish, kill_tree, lines, need_gl, rows, run, start, tree, wait_for
from tracking import curves, expected_curves, stored_sweep, track, uploaded
from wandb_server import IDENTITY_TOKEN, KEY
from wandb_views import panel_data

from trex_rl.cli.main import main
from trex_rl.config.schema import WandbSettings
from trex_rl.experiment.storage.records import read_metrics
from trex_rl.experiment.storage.results import load_results
from trex_rl.experiment.tracking.updates import News
from trex_rl.experiment.tracking.wandb_runs import WandbRuns
from trex_rl.files.store import Store

OFFLINE_RUNS = shutil.ignore_patterns("wandb", "*.safetensors")


@pytest.mark.system
def test_a_resumed_trial_is_one_run_and_a_dead_server_costs_one_warning(
    tmp_path, wandb_server, request
):
    sweep = Watched(tmp_path / "out", 14000, "resources.max_concurrent=1")
    driver = start(*sweep.command, env=wandb_server.env)
    request.addfinalizer(lambda: kill_tree(driver))
    sweep.progress(driver)
    history = wandb_server.history[sweep.long()[1]["run_id"]]
    wait_for(lambda: history and len(curves(sweep.output)) == 2, driver)
    family = tree(driver)
    driver.send_signal(signal.SIGTERM)
    finish(driver, expect=143)
    wait_for(lambda: not any(map(is_alive, family)), seconds=5)
    sweep.note_loss()

    driver = start(*sweep.command, "wandb.timeout=5", env=wandb_server.env)
    sweep.progress(driver)
    wandb_server.gone = True
    printed = finish(driver)
    assert printed.stderr.count("Warning") == printed.stderr.count("trex-rl sync") == 1
    sweep.check_end()
    assert curves(sweep.output) == expected_curves(sweep.output)

    wandb_server.gone = False
    run("sync", sweep.output, env=wandb_server.env)
    assert len(wandb_server.runs) == 2 + 1
    logged = [(row["timesteps"], row["seconds"]) for row in history if "episodes" in row]
    assert logged == [(line["timesteps"], line["seconds"]) for line in lines(sweep.long()[0])]
    for file in sweep.output.rglob("*"):
        assert not file.is_file() or KEY.encode() not in file.read_bytes(), file


@pytest.fixture
def one_chain(smoke, tmp_path):
    """A copy of the smoke sweep, cut down to one seed of PPO."""
    output = shutil.copytree(
        smoke[0],
        tmp_path / "chain",
        ignore=shutil.ignore_patterns("wandb", "tensorboard", "sac-*", "td3-*", "*-s1-*"),
    )
    manifest = json.loads((output / "sweep.json").read_text())
    manifest["trials"] = {
        key: value
        for key, value in manifest["trials"].items()
        if (output / "trials" / key).exists()
    }
    (output / "sweep.json").write_text(json.dumps(manifest))
    return output


@pytest.mark.system
def test_sync_uploads_runs_videos_lineage_and_a_summary_once(one_chain, wandb_server):
    need_gl()
    run("sync", one_chain, env=wandb_server.env)
    balance, locomotion, hunting = (
        row["trial"]
        for row in rows(one_chain)
        if row["trial"].startswith("ppo") and row["seed"] == "0"
    )
    run_id = wandb_server.run_named(hunting)
    assert wandb_server.runs[run_id]["groupName"] == hunting.replace("-s0", "")
    assert json.loads(wandb_server.runs[run_id]["config"])["algorithm"]["value"]["name"] == "ppo"
    logged = {name for row in wandb_server.history[run_id] for name in row}
    assert {"reward/bite", "eval/success_rate", "video", "hunting/eval_success_rate"} <= logged
    assert any(
        name.startswith(f"/{run_id}/") and name.endswith(".mp4") for name in wandb_server.files
    )
    used = {
        call["input"]["runName"]: call["input"]["artifactID"]
        for call in wandb_server.calls["UseArtifact"]
    }
    assert used == {run_id: locomotion, wandb_server.run_named(locomotion): balance}
    (table,) = wandb_server.history[wandb_server.run_named("chain-summary")]
    assert table["comparison"]["nrows"] == 3
    for trial in (balance, locomotion, hunting):
        policy = (one_chain / "trials" / trial / "policy.onnx").read_bytes()
        assert wandb_server.artifacts[trial] == {"policy.onnx": policy}

    calls = len(wandb_server.calls["UpsertBucket"])
    run("sync", one_chain, env=wandb_server.env)
    assert len(wandb_server.calls["UpsertBucket"]) == calls


@pytest.mark.system
def test_a_bad_key_costs_one_warning(one_chain, wandb_server):
    wandb_server.refusing = True
    printed = run(
        "sweep",
        "sweep=smoke",
        "algorithm=ppo",
        "seed=0",
        f"output={one_chain}",
        env=wandb_server.env,
    )
    assert printed.stderr.count("Warning: W&B failed") == 1
    assert KEY not in printed.stdout + printed.stderr


@pytest.mark.system
def test_every_panel_of_the_dashboard_finds_its_stages_runs(smoke, tmp_path, client, cli):
    need_gl()
    output = shutil.copytree(smoke[0], tmp_path / "lr=1e-3 <'\\é'+🦖", ignore=OFFLINE_RUNS)
    manifest = json.loads((output / "sweep.json").read_text())
    for record in manifest["trials"].values():
        # As if one command had swept a scoped key, and two commands had differed in another.
        record["values"]["algorithm.gamma"] = record["seed"]
        if (record["algorithm"], record["stage"]) == ("ppo", "hunting"):
            record["values"]["ppo.hunting.lr"], record["swept"] = 1, ["ppo.hunting.lr"]
    (output / "sweep.json").write_text(json.dumps(manifest))
    cli("sync", output)
    cli("sync", stored_sweep(tmp_path / "another"))
    assert "Workspace: http" in cli("dashboard", output).out

    found = panel_data(client, *client.calls["UpsertView2"])
    assert list(dict.fromkeys(stage for stage, _ in found)) == ["balance", "locomotion", "hunting"]
    for (stage, _), wanted in found.items():
        for name, runs in wanted.items():
            assert runs, name
            assert all(f"-{stage}-" in run for run in runs)
    assert found["balance", "episode_return"]
    assert len(found["balance", "Media Browser"]["balance/video"]) == 6
    assert len(found["hunting", "eval/success_rate"]["hunting/eval_success_rate"]) == 6
    columns = found["hunting", "Parallel Coordinates Plot"]
    assert [len(runs) for runs in columns.values()] == [6, 2, 6]


@pytest.mark.parametrize(("mode", "logs"), [("auto", False), ("offline", True)])
@pytest.mark.system
def test_the_environment_disables_wandb_unless_the_config_decides(one_chain, mode, logs):
    command = ["sweep=smoke", "algorithm=ppo", "seed=0", f"output={one_chain}"]
    run("sweep", *command, f"wandb.mode={mode}", env={"WANDB_MODE": "disabled"})
    assert (one_chain / "wandb").exists() == logs


@pytest.fixture
def client(wandb_server, tmp_path, monkeypatch):
    """The stand-in, for the client in this process with a home and a working folder of its own."""
    monkeypatch.chdir(tmp_path)
    wandb.teardown()
    with mock.patch.dict(os.environ, wandb_server.env, HOME=str(tmp_path)):
        yield wandb_server
        wandb.teardown()


def settings(**changes):
    return WandbSettings(
        **{"mode": "auto", "project": "p", "entity": None, "timeout": 20} | changes
    )


def log(output, **changes):
    store = Store(output)
    with WandbRuns(store, settings(**changes), pytest.fail) as runs:
        runs.log_trial(load_results(store)[0])


def write_settings(file, **values):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text("[default]\n" + "".join(f"{k} = {v}\n" for k, v in values.items()))


@pytest.mark.parametrize("login", ["self-hosted", "identity token"])
def test_every_login_that_the_client_knows_logs_online(client, tmp_path, login):
    del os.environ["WANDB_API_KEY"]
    if login == "self-hosted":  # As `wandb login --host` leaves it.
        write_settings(".config/wandb/settings", base_url=os.environ.pop("WANDB_BASE_URL"))
        Path("netrc").write_text(f"machine {client.url[7:]} login user password {KEY}")
        os.environ["NETRC"] = str(tmp_path / "netrc")
    else:
        Path("token").write_text(IDENTITY_TOKEN)
        os.environ["WANDB_IDENTITY_TOKEN_FILE"] = str(tmp_path / "token")
        os.environ["WANDB_CREDENTIALS_FILE"] = str(tmp_path / "credentials.json")
    log(stored_sweep(tmp_path / "out"))
    assert [len(history) for history in client.history.values()] == [5]


def test_what_wandb_offline_keeps_local_is_uploaded_only_on_request(client, tmp_path, cli):
    write_settings("wandb/settings", mode="offline")
    log(output := stored_sweep(tmp_path / "out"))
    assert not client.calls
    assert len(list(output.glob("wandb/offline-run-*"))) == 1
    cli("sync", output)
    assert len(client.runs) == 2 + 1
    assert "offline" in Path("wandb/settings").read_text()


def test_wandb_disabled_in_the_settings_file_logs_nothing(client, tmp_path):
    write_settings("wandb/settings", mode="disabled")
    tracker, warnings = track(output := stored_sweep(tmp_path / "out"), settings())
    assert (tracker.where, warnings, client.calls) == ("", [], {})
    assert not (output / "wandb").exists()


def test_the_clients_entity_holds_for_runs_receipts_and_the_dashboard(client, tmp_path, cli):
    output = stored_sweep(tmp_path / "out")
    for entity, overrides in ("lab", []), ("club", []), ("mine", ["wandb.entity=mine"]):
        os.environ["WANDB_ENTITY"] = "lab" if overrides else entity
        for seen in client.runs, client.projects, client.history, client.calls:
            seen.clear()
        cli("sync", output, *overrides)
        cli("dashboard", output, *overrides)
        wandb.teardown()
        assert list(client.projects.values()) == 3 * [(entity, "trex-rl")]
        found = panel_data(client, *client.calls["UpsertView2"])
        assert len(found["gym", "eval/episode_return"]["gym/eval_episode_return"]) == 1


@pytest.mark.parametrize("status", [409, 410])
@pytest.mark.system
def test_a_run_that_the_server_refuses_costs_one_warning_and_no_other_run(client, tmp_path, status):
    output = stored_sweep(tmp_path / "out")
    other, deleted = load_results(Store(output))
    client.deleted[deleted.state.run_id] = status
    _, (warning,) = track(output, settings(timeout=4))
    assert f"{deleted.record.id} could not be logged" in warning
    assert len(client.history[other.state.run_id]) == len(read_metrics(other.folder)) + 1
    assert client.history[client.run_named("out-summary")]


def test_a_deleted_run_is_named_once_and_then_left_out(client, tmp_path):
    store, skipped = Store(stored_sweep(tmp_path / "out")), []
    result = load_results(store)[0]
    with WandbRuns(store, settings(), skipped.append) as runs:
        runs.log_trial(result)
        client.deleted[result.state.run_id] = 409
        for result.metrics["episode_return"] in (1, 2):  # Evaluated anew, so it is due again.
            client.calls.clear()
            runs.log_trial(result)
    (message,) = skipped
    assert "was deleted in W&B" in message
    assert not client.calls


@pytest.mark.parametrize("status", ["unfinished", "failed"])
def test_steps_that_are_trained_again_have_their_new_values(client, tmp_path, status):
    store = Store(stored_sweep(tmp_path / "out"))
    result = load_results(store)[0]

    def train(returns, saved, status):
        rows = [{"timesteps": step, "episode_return": each} for step, each in enumerate(returns, 1)]
        result.folder.write("metrics.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        result.state.status, result.state.saved_timesteps = status, saved
        with WandbRuns(store, settings(), pytest.fail) as runs:
            runs.log_trial(result)
        history = client.history[result.state.run_id]
        return [row["episode_return"] for row in history if "episode_return" in row]

    assert train([1, 2, -3, -4], 2, status) == [1, 2]
    assert train([1, 2, 3, 4, 5], 5, "done") == [1, 2, 3, 4, 5]


def with_videos(output, count):
    result = load_results(Store(output))[0]
    rows = [{"timesteps": step, "video": f"{step}.mp4"} for step in range(count)]
    result.folder.write("metrics.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    for name in ("video.mp4", *(row["video"] for row in rows)):
        result.folder.write(name, name * 100)
    return result


@pytest.mark.system
def test_an_upload_may_take_longer_than_the_timeout_while_it_advances(client, tmp_path, cli):
    result = with_videos(output := stored_sweep(tmp_path / "out"), 20)
    client.upload_seconds = 0.5
    cli("sync", output, "wandb.timeout=5")
    videos = [name for name in client.files if name.startswith(f"/{result.state.run_id}/media")]
    assert len(videos) >= 21
    assert list(client.artifacts[result.record.id]) == ["policy.onnx"]


@pytest.mark.system
def test_storage_that_hangs_is_given_up_and_the_next_sync_completes_the_run(tmp_path, wandb_server):
    result = with_videos(output := stored_sweep(tmp_path / "out"), 2)
    wandb_server.storage_hangs = True
    printed = run("sync", output, "wandb.timeout=3", env=wandb_server.env, expect=1)
    assert "silent for 3 s" in printed.stderr
    wandb_server.storage_hangs = False
    run("sync", output, env=wandb_server.env)
    assert list(wandb_server.artifacts[result.record.id]) == ["policy.onnx"]
    assert any(f"/{result.state.run_id}/media" in name for name in wandb_server.files)


def test_wandbs_own_sync_finds_all_the_files_of_offline_runs(client, tmp_path):
    result = with_videos(output := stored_sweep(tmp_path / "out"), 1)
    store = Store(output)
    with WandbRuns(store, settings(mode="offline"), pytest.fail) as runs:
        runs.log_trial(result)
        runs.log_summary(load_results(store))
    offline = output.glob("wandb/offline-run-*")
    subprocess.run([sys.executable, "-m", "wandb", "sync", *offline], check=True, timeout=120)
    files = {name: data for each in client.artifacts.values() for name, data in each.items()}
    assert len(json.loads(files["comparison.table.json"])["data"]) == 2
    assert result.folder.read("video.mp4") in files.values()
    assert files["policy.onnx"] == result.folder.read("policy.onnx")


def test_long_names_are_cut_to_what_wandb_takes(client, tmp_path):
    store = Store(stored_sweep(tmp_path / "out"))
    result = load_results(store)[0]
    result.record.stage = "s" * 150
    result.record.id = f"ppo-{result.record.stage}-s0-12345678"
    with WandbRuns(store, settings(), pytest.fail) as runs:
        runs.log_trial(result)
    assert client.runs[result.state.run_id]["jobType"] == "s" * 64
    assert list(client.artifacts) == [result.record.id[-128:]]


def test_a_run_that_is_deleted_while_it_is_live_costs_no_other_run(client, tmp_path):
    store = Store(stored_sweep(tmp_path / "out"))
    other, live = load_results(store)
    with WandbRuns(store, settings(), print) as runs:
        runs.log_trial(live)
        client.deleted[live.state.run_id] = 410
        live.state.status = "pruned"
        runs.log_trial(live)
        runs.log_trial(other)
    assert "eval/episode_return" in client.history[other.state.run_id][-1]


DAMAGE = {"missing": None, "empty": b"", "garbled": b'{"a": \xff}\n', "other": b'[{}]\n{"a": 1}\n'}


@pytest.mark.parametrize(
    "damage",
    [pytest.param(kind, marks=[pytest.mark.system] * (kind != "garbled")) for kind in DAMAGE],
)
@pytest.mark.parametrize(
    "name", ["config.yaml", "metrics.jsonl", "policy.onnx", "video.mp4", "wandb.json"]
)
@pytest.mark.system
def test_a_damaged_file_costs_at_most_its_own_trial(one_chain, client, capfd, name, damage):
    parent, *others = load_results(Store(one_chain))
    file = parent.folder.local / name
    file.unlink(missing_ok=True)
    if DAMAGE[damage] is not None:
        file.write_bytes(DAMAGE[damage])
    status = main(["sync", str(one_chain)])
    assert (parent.record.id in capfd.readouterr().err) == (status == 1)
    for result in others if name in ("config.yaml", "metrics.jsonl") else [parent, *others]:
        assert "eval/episode_return" in client.history[result.state.run_id][-1]
    assert client.history[client.run_named("chain-summary")]


@pytest.mark.system
def test_a_live_update_reads_only_the_metrics(client, tmp_path, s3):
    store = uploaded(stored_sweep(tmp_path / "out"), s3)
    _, live = load_results(store)
    with WandbRuns(store, settings(), pytest.fail) as runs:
        runs.log_trial(live)
        s3.requests.clear()
        runs.log_trial(News.of(live).result(store))
        assert [path.rpartition("/")[2] for _, path in s3.requests] == 2 * ["metrics.jsonl"]


@pytest.mark.system
def test_an_offline_run_is_copied_to_s3_once(client, tmp_path, s3):
    store = uploaded(stored_sweep(tmp_path / "out"), s3)
    results = load_results(store)
    results[1].state.status = "pruned"
    for _ in range(2):
        s3.requests.clear()
        with WandbRuns(store, settings(mode="offline"), pytest.fail) as runs:
            for result in results:
                runs.log_trial(result)
            runs.log_summary(results)
        written = [path for kind, path in s3.requests if kind == "PUT" and path[-1] != "/"]
        assert len(written) == len(set(written))
        assert len(store.names("wandb")) == 2 + 1
        for name in store.names("wandb"):
            assert f"run-{name.rpartition('-')[2]}.wandb" in store.names(f"wandb/{name}")
        results[0].metrics["episode_return"] = 1  # Evaluated anew, so its run is replaced.
