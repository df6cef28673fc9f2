import json
import socket

import pytest
import torch
from helpers import run

GYM = "train stage=gym stage.env_id="
CASES = {
    "sweep algorithm=dqn": "ppo, sac, td3",
    "sweep stage=balanse": "Did you mean 'balance'",
    "sweep sweep=nope": "Valid choices: classic, default",
    "sweep resources=moon": "cluster, laptop",
    "sweep timestep=5": "Did you mean 'timesteps'",
    "sweep algorithm.lrr=1": "Did you mean 'lr'",
    "sweep algorithm.clip=0.1": "does not apply to sac",
    "sweep stage.reward.bite=1": "hunting.reward.bite",
    "sweep hunting.reward.byte=1": "Did you mean 'bite'",
    "sweep +hunting.reward.byte=1": "Did you mean 'bite'",
    "sweep +algorithm.magic=1": "algorithm.magic",
    "sweep algorithm=ppo sac.tau=0.1": "applies to nothing",
    "sweep algorithm.lr=fast": "algorithm.lr=fast",
    "sweep algorithm.lr=true": "should be a number",
    "sweep algorithm.lr=nan": "finite",
    "sweep algorithm.lr=1e-3,-1": "greater than 0",
    "sweep algorithm.horizon_growth=0.5": "greater than or equal to 1",
    "sweep algorithm.gamma=1.5": "less than or equal to 1",
    "sweep algorithm.hidden=[]": "algorithm.hidden",
    "sweep algorithm.num_envs=1e7": "less than or equal to 65536",
    "sweep algorithm.hidden=[100000,100000]": "less than or equal to 4096",
    f"sweep algorithm.critic_hidden=[{'8,' * 16}8]": "at most 16",
    "sweep algorithm.rollout_length=1e6": "The limit is 4,194,304",
    "sweep ppo.epochs=1e9": "less than or equal to 1000",
    "sweep sac.replay_size=1e12": "less than or equal to 100000000",
    "sweep sac.batch_size=1e9": "less than or equal to 131072",
    "sweep td3.n_step=1e9": "less than or equal to 1000",
    "sweep td3.updates_per_step=1e9": "less than or equal to 1000",
    "sweep algorithm.lr.x=1": "no keys below",
    "sweep algorithm.lr=${nope}": "nope",
    "sweep timesteps=0": "timesteps=0",
    "sweep timesteps=1.5": "integer",
    "sweep seed=-1": "seed=-1",
    "sweep seed=range(0)": "no values",
    "sweep seed=range(3": "Cannot read the override",
    "sweep balance": "KEY=VALUE",
    "sweep seed=range(2000)": "10,000",
    "sweep seed=range(1000000000)": "10,000",
    "sweep seed=range(0,5,0)": "a step other than 0",
    "sweep algorithm.lr=range(0,inf)": "finite ends",
    "sweep algorithm.lr=interval(1,inf)": "finite ends",
    "sweep seed=shuffle(range(1000000000))": "10,000",
    "sweep algorithm.hidden=[range(3)]": "cannot hold a sweep",
    "sweep algorithm.lr=[1e-3,3e-4]": "leave out the brackets: 0.001,0.0003",
    "sweep stage=équilibre": "Unknown stage 'équilibre'",
    "sweep wandb.mode=loud": "'offline'",
    "sweep output=a,b": "one value",
    "sweep video.enabled=true,false": "cannot be swept",
    "sweep hunting.prey=flying": "'fleeing'",
    "sweep balance.push_speed=[2,1]": "low end",
    "sweep stage.objective=beauty": "success_rate",
    "sweep gates=block evaluation.episodes=5": "evaluation.episodes=30",
    "sweep hunting.algorithm.hidden=[8]": "cannot start from stage locomotion",
    "sweep resources.cpus=9999": "this machine has",
    "sweep resources.env_runners=9999": "num_envs",
    "sweep output=file/below": "Cannot write",
    "sweep output=nope://x": "nope://x",
    "sweep --config-dir=missing": "not a folder",
    "sweep sweep=file": "KEY: VALUE",
    "sweep algorithm.lr=interval(1,0)": "low < high",
    "sweep algorithm.lr=tag(log,interval(0,1))": "logarithmic",
    "sweep algorithm.gamma=interval(0.5,2)": "algorithm.gamma=2",
    "sweep algorithm.lr=interval(0.1,1) search.trials=9000": "10,000",
    "sweep stage=balance,walk algorithm.lr=interval(0.1,1)": "one chain",
    "sweep stage=balance stage.pushes=true,false algorithm.lr=interval(0.1,1)": "easiest test",
    "sweep stage.objective=episode_return stage.reward.alive=1,2": "largest weights",
    "sweep stage.objective=episode_return stage.reward.alive=interval(1,2)": "largest weights",
    "sweep stage=go1 +stage.training.clock={hertz:2,per_command:0,per_error:0}": "Set stage.clock",
    "train seed=0,1": "-m",
    "train stage=gym": "env_id",
    GYM + "Nope-v0": "Nope",
    GYM + "nomodule:Nope-v0": "nomodule",
    GYM + "CartPole-v1": "continuous",
    GYM + "toys:Unbounded-v0": "finite bounds",
    GYM + "toys:Pixels-v0": "must be vectors",
    "train stage=walk stage.model=missing.xml": "does not exist",
    "train init_from=missing.onnx": "does not exist",
    "train init_from=broken.onnx": "not a usable ONNX",
    "train init_from=pretrained algorithm=sac": "which is a ppo policy",
    "train init_from=pretrained:runner": "Unknown pretrained policy",
    "eval pretrained": "stage=",
    "eval missing": "not a trial's folder",
    "eval pretrained stage=walk stage.sped=1": "Did you mean 'speed'",
    "eval pretrained stage=go1 --against broken.onnx": "not a usable ONNX",
    "train stage=go1 stage.tests.rough.rough=2": "stage.tests.rough.rough=2",
    "view missing.xml": "does not exist",
    "view --video missing/out.mp4": "folder does not exist",
    "status .": "not a sweep's output",
    "report .": "not a sweep's output",
    "sync .": "not a sweep's output",
    "status later": "later trex-rl",
    "status damaged": "damaged",
}


@pytest.mark.parametrize("command", CASES)
def test_is_refused_with_its_cause_and_nothing_is_written(cli, tmp_path, command):
    (tmp_path / "file").write_text("- a list")
    (tmp_path / "broken.onnx").write_text("text")
    for name, manifest in (("later", json.dumps({"format": 99})), ("damaged", '{"form')):
        (tmp_path / name).mkdir()
        (tmp_path / name / "sweep.json").write_text(manifest)
    before = set(tmp_path.rglob("*"))
    printed = cli(*command.split(), expect=2)
    assert CASES[command] in printed.err
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.system
def test_a_bad_opengl_backend_is_named():
    assert "MUJOCO_GL=opengl" in run("view", env={"MUJOCO_GL": "opengl"}, expect=2).stderr


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_a_missing_gpu(cli):
    assert "0 CUDA devices" in cli("train", "resources.gpus=1", expect=2).err


@pytest.mark.parametrize(
    ("scheme", "words"),
    [("", "Nothing answers"), ("http://", "Nothing answers"), ("ray://", "dashboard")],
)
def test_an_address_without_a_cluster(cli, monkeypatch, scheme, words):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", f"{scheme}127.0.0.1:{closed.getsockname()[1]}")
        assert words in cli("train", expect=2).err
