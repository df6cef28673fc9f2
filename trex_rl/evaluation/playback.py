"""Plays a scene step by step, for the camera and the viewer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import mujoco
import numpy as np

from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.overlay import Overlay
from trex_rl.envs.robots.measuring import root_joint
from trex_rl.envs.robots.model_file import read_model
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.task import Task
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.evaluation.video import Scene

BARE_PERIOD = 0.01


@dataclass(frozen=True)
class Playback:
    model: mujoco.MjModel
    data: mujoco.MjData
    body: int
    dt: float
    steps: Iterator[object]
    """Each item leaves `data` at the next moment. Only positions are kept up to date."""
    overlay: Callable[[], Overlay] = Overlay
    press: Callable[[str], None] = lambda key: None


def play(scene: Scene) -> Playback:
    if scene.stage is None:
        return _play_bare(read_model(scene.model_file).compile())
    task = scene.stage.make(Streams.spawn(range(1), scene.seed, Purpose.EVALUATION))
    assert isinstance(task, LeggedEnv)
    model = task.spec.compile()
    data = mujoco.MjData(model)

    def show() -> Iterator[None]:
        for _ in episodes(task, scene.policy):
            data.qpos, data.mocap_pos = task.qpos[0], task.sim.mocap_pos[0]
            mujoco.mj_fwdPosition(model, data)
            yield

    return Playback(model, data, task.root_body, task.dt, show(), task.overlay, task.press)


def episodes(task: Task, policy: bytes | None) -> Iterator[None]:
    """Steps one environment for ever, pausing at each state."""
    act, rest = policy and OnnxPolicy(policy), np.zeros((1, *task.action_space.shape))
    while True:
        task.reset(np.arange(1))
        if act:
            act.forget()
        yield
        over = False
        while not over:
            outcome = task.step(act(task.observe()) if act else rest)
            over = outcome.terminated[0] or outcome.truncated[0]
            yield


def _play_bare(model: mujoco.MjModel) -> Playback:
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    substeps = max(1, round(BARE_PERIOD / model.opt.timestep))
    free = mujoco.mjtJoint.mjJNT_FREE in model.jnt_type
    body = int(model.jnt_bodyid[root_joint(model)]) if free else min(1, model.nbody - 1)
    steps = (mujoco.mj_step(model, data, substeps) for _ in count())
    return Playback(model, data, body, substeps * model.opt.timestep, steps)
