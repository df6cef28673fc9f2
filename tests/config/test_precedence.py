"""The command line wins over a sweep file, whatever form and scope either has."""

import json
from itertools import product

import pytest

from trex_rl.config.request import Request

SCOPES = ["", "ppo.", "balance.", "balance.ppo."]
AXES = ["algorithm=ppo", "stage=balance"]


def configs(tmp_path, in_file, *typed):
    """Each trial's config, which its overrides must also give without the file."""
    file = tmp_path / "sweep.yaml"
    file.write_text(json.dumps(in_file))
    request = Request([*AXES, f"sweep={file}", *typed])
    for values in product(*(each.override.choices for each in request.varying)):
        choices = dict(zip(request.varying, values, strict=True))
        config = request.config("ppo", "balance", 0, choices)
        used = request.values(choices, "ppo", "balance")
        spelt = [each.override.spelt(value) for each, value in used.items()]
        assert Request([*AXES, *spelt]).only_config() == config
        yield config


@pytest.mark.parametrize(("theirs", "ours"), list(product(SCOPES, SCOPES)))
def test_a_weight(tmp_path, theirs, ours):
    in_file = [{"fall": -20, "slip": -7}, "{fall:-20,slip:-7}"]
    typed = ["stage.reward.fall=-5", "stage.reward={fall:-5}", "stage.reward={fall:-5,alive:2}"]
    for weights, override in product(in_file, typed):
        (config,) = configs(tmp_path, {f"{theirs}stage.reward": weights}, ours + override)
        assert (config.stage.reward["fall"], config.stage.reward["slip"]) == (-5, -7)


@pytest.mark.parametrize(("theirs", "ours"), list(product(SCOPES, SCOPES)))
def test_a_budget_under_either_name(tmp_path, theirs, ours):
    for first, second in product(["timesteps", "stage.timesteps"], repeat=2):
        (config,) = configs(tmp_path, {theirs + first: 900}, f"{ours}{second}=500")
        assert config.timesteps == 500


@pytest.mark.parametrize("typed", ["stage.initial_reward=null", "~stage.initial_reward"])
def test_clearing_a_dict_clears_what_the_file_put_in_it(tmp_path, typed):
    in_file = {"+stage.initial_reward.alive": 1, "+balance.initial_reward.slip": -1}
    (config,) = configs(tmp_path, in_file, typed)
    assert config.stage.initial_reward == {}


def test_a_dict_ends_the_files_sweep_over_its_key(tmp_path):
    (config,) = configs(tmp_path, {"balance.reward.fall": "-1,-2"}, "stage.reward={fall:-5}")
    assert config.stage.reward["fall"] == -5


def test_each_dict_of_a_sweep_replaces_only_its_own_keys(tmp_path):
    found = configs(tmp_path, {"balance.reward.fall": -20}, "stage.reward={fall:-5},{alive:2}")
    assert [config.stage.reward["fall"] for config in found] == [-5, -20]


def test_on_one_line_the_narrower_scope_wins_and_dicts_add_up():
    typed = ["balance.reward={fall:-1}", "stage.reward={slip:-7}", "stage.reward={fall:-2}"]
    reward = Request([*AXES, *typed]).only_config().stage.reward
    assert (reward["fall"], reward["slip"]) == (-1, -7)
