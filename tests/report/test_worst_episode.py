"""From a sweep's report to the episode that failed, and to the sweep's end."""

import html
import json
import os
import re
import shlex
import shutil
import signal

import pytest
from helpers import ROOT, SMALL, finish, kill_tree, rows, run, start, states, wait_for
from in_process import Ran

from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store


def page_of(output):
    """Its words, and the commands that it shows, without `trex-rl`."""
    page = re.sub(r"(?s)<(script|style).*?</\1>", "", (output / "report.html").read_text())
    commands = [
        shlex.split(html.unescape(each))[1:] for each in re.findall("<kbd>(.*?)</kbd>", page)
    ]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split()), commands


def test_the_report_tells_the_earliest_fall_of_any_seed_and_its_command_replays_it(cli, tmp_path):
    output = tmp_path / "my sweep"
    Ran(output, "stage=balance", "algorithm=ppo", "seed=0,1", "stage.push_speed=3")
    stored = [json.loads(file.read_text()) for file in output.glob("trials/*/episodes.json")]
    episodes = [row for each in stored for row in each["episodes"]]
    assert [row["episode"] for row in episodes] == [0, 1, 0, 1]
    assert {"episode_return", "episode_length", "survival_rate"} < set(episodes[0])
    cli("report", output)
    text, commands = page_of(output)
    story = cli(*next(each for each in commands if "--trace" in each)).out.splitlines()[0]
    assert f"after {min(row['seconds'] for row in episodes):g} s" in story
    assert f"{story} Over all its seeds, 4 of 4 episodes failed" in text


@pytest.mark.parametrize("release", ["format-1", "18e4230"])
def test_the_episodes_of_earlier_releases_open_without_rows(cli, tmp_path, release):
    output = shutil.copytree(ROOT / "tests/released" / release, tmp_path / "stored")
    for result in load_results(Store(output), verify=True):
        assert not result.damage
        assert result.status != "done" or result.episodes()["spreads"]
    cli("report", output)
    assert "worst episode" not in page_of(output)[0]


@pytest.mark.system
def test_a_stopped_sweep_that_missed_its_gate_is_finished_by_the_command_in_its_report(tmp_path):
    output = tmp_path / "my sweep"
    driver = start(
        "sweep", *SMALL, "stage=balance", "algorithm=ppo", "seed=0", "timesteps=64,6400",
        "evaluation.episodes=30", "evaluation.during=0", "video.enabled=false",
        "resources.max_concurrent=1", f"output={output}",
    )  # fmt: skip
    try:
        wait_for(lambda: any(each["status"] == "done" for each in states(output).values()), driver)
        os.killpg(driver.pid, signal.SIGINT)
        finish(driver, expect=130)
    finally:
        kill_tree(driver)
    (policy,) = output.glob("trials/*/policy.onnx")
    written = policy.stat().st_mtime_ns
    text, commands = page_of(output)
    assert "1 trial missed the gate" in text
    assert re.search(r"survival_rate [\d.]+ is under 0.8", text)
    assert "The worst episode of the leading setting" in text
    assert "stopped with 1 trial to go" in text

    run(*commands[0])
    assert [row["status"] for row in rows(output)] == ["done", "done"]
    assert policy.stat().st_mtime_ns == written
    assert "to go" not in page_of(output)[0]
