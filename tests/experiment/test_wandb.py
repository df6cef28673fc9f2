"""The real client against a stand-in on loopback."""

import json
import shutil
import signal

import pytest
from faults import Watched
from helpers import alive as is_alive
from helpers import finish, kill_tree, lines, need_gl, rows, run, start, tree, wait_for
from wandb_server import KEY


def test_a_resumed_trial_is_one_run_and_a_dead_server_costs_one_warning(
    tmp_path, wandb_server, request
):
    sweep = Watched(tmp_path / "out", 8000, "resources.max_concurrent=1")
    driver = start(*sweep.command, env=wandb_server.env)
    request.addfinalizer(lambda: kill_tree(driver))
    sweep.progress(driver)
    history = wandb_server.history[sweep.long()[1]["run_id"]]
    wait_for(lambda: history, driver)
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

    wandb_server.gone = False
    run("sync", sweep.output, env=wandb_server.env)
    assert len(wandb_server.runs) == 2 + 1
    steps = [row["timesteps"] for row in history if "episodes" in row]
    assert steps == [line["timesteps"] for line in lines(sweep.long()[0])]
    for file in sweep.output.rglob("*"):
        assert not file.is_file() or KEY.encode() not in file.read_bytes(), file


@pytest.fixture
def one_chain(smoke, tmp_path):
    """A copy of the smoke sweep, cut down to one seed of PPO."""
    output = shutil.copytree(
        smoke[0],
        tmp_path / "chain",
        ignore=shutil.ignore_patterns("wandb", "sac-*", "td3-*", "*-s1-*"),
    )
    manifest = json.loads((output / "sweep.json").read_text())
    manifest["trials"] = {
        key: value
        for key, value in manifest["trials"].items()
        if (output / "trials" / key).exists()
    }
    (output / "sweep.json").write_text(json.dumps(manifest))
    return output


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

    calls = len(wandb_server.calls["UpsertBucket"])
    run("sync", one_chain, env=wandb_server.env)
    assert len(wandb_server.calls["UpsertBucket"]) == calls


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


def test_the_dashboard_has_a_section_per_stage(one_chain, wandb_server):
    assert "Workspace: http" in run("dashboard", one_chain, env=wandb_server.env).stdout
    (saved,) = (
        calls[0] for name, calls in wandb_server.calls.items() if name.startswith("UpsertView")
    )
    sections = json.loads(saved["spec"])["section"]["panelBankConfig"]["sections"]
    assert [section["name"] for section in sections] == ["balance", "locomotion", "hunting"]
    panels = sections[1]["panels"]
    assert {panel["viewType"] for panel in panels} == {
        "Run History Line Plot",
        "Media Browser",
        "Parallel Coordinates Plot",
    }
    assert panels[0]["config"]["metrics"] == ["locomotion/episode_return"]
    assert "algorithm" in panels[0]["config"]["groupBy"]


@pytest.mark.parametrize(("mode", "logs"), [("auto", False), ("offline", True)])
def test_the_environment_disables_wandb_unless_the_config_decides(one_chain, mode, logs):
    command = ["sweep=smoke", "algorithm=ppo", "seed=0", f"output={one_chain}"]
    run("sweep", *command, f"wandb.mode={mode}", env={"WANDB_MODE": "disabled"})
    assert (one_chain / "wandb").exists() == logs
