"""A data file that the user's code reads is part of a trial, as that code is."""

import shutil

import pytest
from helpers import SMALL, plan, rows, run
from in_process import Ran

from trex_rl.experiment.planning.plan import Planner
from trex_rl.runtime.user_data import has_changed

ENVIRONMENT = """
import functools, json, os, pathlib
import gymnasium, mujoco, numpy as np
from gymnasium.envs.classic_control import PendulumEnv

HERE = pathlib.Path(__file__).parent
AT_IMPORT = json.loads((HERE / ("at_import" + ".json")).read_text())

@functools.cache
def table():
    return np.loadtxt(HERE / "tables" / "cached.csv")

class Env(PendulumEnv):
    def __init__(self, level=0):
        super().__init__()
        self.bonus = table() + float((HERE / f"level{level}.txt").read_text())
        (HERE / sorted(HERE.glob("maps/*.map"))[0]).read_text()
        (HERE / ".env").read_text()
        mujoco.MjModel.from_xml_path(str(HERE / "body.xml"))
        with open(HERE / "log.txt", "a+") as log:
            log.write("made")
        (HERE / "log.txt").read_text()

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, float(reward + self.bonus), *rest

gymnasium.register("NAME-v0", entry_point=Env, max_episode_steps=5)
"""
READ = {
    "at_import.json": "1",
    "tables/cached.csv": "2",
    "level0.txt": "3",
    "maps/a.map": "",
    "maps/b.map": "",
    "body.xml": '<mujoco><include file="parts/leg.xml"/></mujoco>',
    "parts/leg.xml": "<mujoco><worldbody/></mujoco>",
    ".env": "TOKEN=secret",
}


def project(folder, monkeypatch, name):
    files = READ | {"level1.txt": "4", "unread.csv": "", f"{name}.py": ENVIRONMENT}
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text.replace("NAME", name))
    monkeypatch.syspath_prepend(folder)
    return ["stage=gym", f"stage.env_id={name}:{name}-v0"]


@pytest.mark.system
def test_an_id_covers_the_files_that_are_read_and_no_others(tmp_path, monkeypatch):
    command = project(tmp_path, monkeypatch, "reader")
    planner = Planner(command)
    (first,) = planner.grid()
    assert first.record.user_data.keys() == READ.keys()
    travelling = READ.keys() - {".env"}
    assert planner.inputs.data.keys() == travelling
    copies = {name.split("/", 2)[2] for name in planner.inputs.files}
    assert copies == {*travelling, "reader.py"}

    def replanned():
        return plan(*command)[0].record

    (tmp_path / "unread.csv").write_text("1")
    assert replanned().id == first.record.id
    assert not has_changed(("reader",), first.record.user_code, first.record.user_data)
    (tmp_path / "tables/cached.csv").write_text("5")
    edited = replanned()
    assert edited.id != first.record.id
    assert edited.evaluated != first.record.evaluated
    assert has_changed(("reader",), first.record.user_code, first.record.user_data)


@pytest.mark.system
def test_each_setting_covers_its_own_files_in_any_order(tmp_path, monkeypatch):
    command = project(tmp_path, monkeypatch, "levels")
    zero, one = (each.record for each in plan(*command, "+stage.env_kwargs.level=0,1"))
    assert zero.user_data.keys() ^ one.user_data.keys() == {"level0.txt", "level1.txt"}
    assert plan(*command, "+stage.env_kwargs.level=1")[0].record.id == one.id
    easy, hard = plan(*command, "+stage.training.env_kwargs={level:0},{level:1}")
    assert "level1.txt" in hard.record.user_data
    assert easy.record.evaluated == hard.record.evaluated


@pytest.mark.system
def test_a_resume_without_the_code_names_the_copy_and_runs_from_there(tmp_path, monkeypatch):
    command, output = project(tmp_path / "mine", monkeypatch, "gone"), tmp_path / "out"
    Ran(output, *command, *SMALL, "wandb.mode=disabled", stop=lambda state: True)
    shutil.rmtree(tmp_path / "mine")
    (copy,) = output.glob("code/*")
    refusal = run("resume", output, cwd=tmp_path, expect=2).stderr
    assert f"A copy is in {copy.relative_to(tmp_path)}" in refusal
    assert "It lacks .env" in refusal
    (copy / ".env").write_text(READ[".env"])
    run("resume", output, cwd=copy)
    assert [row["status"] for row in rows(output)] == ["done"]
    refusal = run("eval", *output.glob("trials/*"), cwd=tmp_path, expect=2).stderr
    assert f"A copy of gone is in {copy}" in refusal
