"""What a stopped sweep says is left, and how to finish it."""

import shlex

import pytest
import yaml
from made_up import results, stored

from trex_rl.experiment.storage.lock import driver_lock
from trex_rl.experiment.storage.records import Draw, Manifest
from trex_rl.report.publish import publish

SEARCH = {
    "trials": 20, "sampler": "tpe", "seed": 0, "rungs": 2, "reduction": 3,
    "confirm": 3, "confirm_seeds": 5,
}  # fmt: skip


def test_a_stopped_sweep_shows_only_the_command_that_finishes_it(cli):
    close = [*results("a", [1, 2], "my sweep"), *results("b", [2, 3], "my sweep")]
    store = stored("my sweep", close, results("a", ["unfinished"] * 9, "my sweep", stage="later"))
    publish(store, ["trex-rl", "sweep"])
    printed = cli("report", store).out
    assert "The sweep was stopped with 9 trials to go." in printed
    (command,) = (line for line in printed.splitlines() if line.startswith("  trex-rl"))
    assert shlex.split(command) == ["trex-rl", "resume", "my sweep"]
    assert store.read("report.html").decode().count("<kbd>") == 1
    with driver_lock(store):
        printed = cli("report", store).out
    assert "The sweep has 9 trials to go." in printed
    assert "resume" not in printed


@pytest.mark.parametrize(
    ("outcomes", "role", "left"),
    [
        (["complete"] * 6, "search", "14 draws of 20 and up to 20 confirmations"),
        (["complete"] * 20, "search", "up to 20 confirmations"),
        (["complete"] * 20, "confirm", None),
        (["failed"] * 20, "search", None),
    ],
)
def test_an_unfinished_search_counts_what_it_has_yet_to_plan(cli, outcomes, role, left):
    (trial,) = results("a", [1], "out", role=role)
    store = stored("out", [trial])
    trial.folder.write("config.yaml", yaml.safe_dump({"search": SEARCH}))
    manifest = Manifest.read(store)
    manifest.searches["space"] = [Draw(choices={}, outcome=outcome) for outcome in outcomes]
    manifest.write(store)
    printed = cli("report", store).out
    assert f"stopped with {left} to go" in printed if left else "to go" not in printed
