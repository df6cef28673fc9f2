"""A policy knows its joints by name."""

import json
import re

import pytest
from creatures import creature
from helpers import SMALL, plan

from trex_rl import BadInputError, Trainer

QUICK = ("stage=joystick", "stage.training.engine=mujoco", *SMALL)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, text = tmp_path_factory.mktemp("joints"), creature(4)
    motors = re.findall(r"<motor [^>]*/>", text)
    first = motors[0].split('"')[1]
    (folder / "plain.xml").write_text(text)
    (folder / "reordered.xml").write_text(text.replace("".join(motors), "".join(motors[::-1])))
    (folder / "renamed.xml").write_text(text.replace(f'"{first}"', '"other"'))
    trainer = Trainer(*QUICK, f"stage.model={folder / 'plain.xml'}").learn(64)
    trainer.agent.policy.actor[-1].weight.data *= 10
    trainer.save(folder / "saved")
    return folder, trainer.env_spec.joints


@pytest.mark.system
def test_evaluation_on_a_second_export_matches_them(cli, trained):
    folder, _ = trained
    short = ("--episodes", 1, "--json", "stage.timestep=0.01")
    found = [
        json.loads(cli("eval", source, *more, f"stage.model={folder / name}", *short).out)
        for source, more, name in [
            (folder / "saved", [], "plain.xml"),
            (folder / "saved/policy.onnx", ["stage=joystick"], "reordered.xml"),
        ]
    ]
    assert found[0]["flat_watts"] == pytest.approx(found[1]["flat_watts"], rel=1e-3)
    refusal = cli("eval", folder / "saved", f"stage.model={folder / 'renamed.xml'}", expect=2)
    assert "only one of them has" in refusal.err


@pytest.mark.parametrize("start", [lambda *each: Trainer(*each), lambda *each: plan(*each)[0]])
def test_a_warm_start_matches_them_or_is_refused(trained, start):
    folder, joints = trained
    assert Trainer(*QUICK, f"stage.model={folder / 'reordered.xml'}").env_spec.joints != joints
    warm = (*QUICK, f"init_from={folder / 'saved'}")
    stage = start(*warm, f"stage.model={folder / 'reordered.xml'}").config.stage
    assert stage.env_spec().joints == joints
    with pytest.raises(BadInputError, match="other"):
        start(*warm, f"stage.model={folder / 'renamed.xml'}")
