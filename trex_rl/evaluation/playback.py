"""Plays a scene step by step, for a trace, the camera and the viewers."""

import mujoco
import numpy as np

from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.overlay import Overlay
from trex_rl.envs.robots.measuring import root_joint
from trex_rl.envs.robots.model_file import read_model
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.task import Outcome
from trex_rl.errors import BadInputError
from trex_rl.evaluation.endings import causes
from trex_rl.evaluation.episodes import ENDLESS_EPISODE_STEPS, decide
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.evaluation.video import Scene

BARE_PERIOD = 0.01


class Player:
    """One environment, which begins as its episode does in an evaluation."""

    outcome: Outcome | None
    """Of the last step."""
    cause: str
    """Empty until the episode has ended."""
    _steps: int

    def __init__(self, scene: Scene) -> None:
        assert scene.stage
        first = scene.episode or 0
        streams = Streams.spawn(range(first, first + 1), scene.seed, Purpose.EVALUATION)
        self.task = scene.stage.make(streams)
        self._act = OnnxPolicy(scene.policy) if scene.policy else None
        self._plays_once = scene.episode is not None
        self.timed = True
        """Whether the time limit ends an episode."""
        self._begin()

    @property
    def seconds(self) -> float:
        return round(self._steps * self.task.dt, 6)

    def advance(self) -> bool:
        """Takes a step, or begins the next episode. False once a single episode is over."""
        if self.cause and self._plays_once:
            return False
        if self.cause:
            self._begin()
            return True
        task = self.task
        if self._act:
            self.actions = decide(self._act, task.observe())
        self.outcome = outcome = task.step(self.actions)
        self._steps += 1
        late = outcome.truncated[0] or self._steps >= (task.max_steps or ENDLESS_EPISODE_STEPS)
        if outcome.terminated[0] or (late and self.timed):
            self.cause = str(causes(task, outcome)[0])
        return True

    def _begin(self) -> None:
        self.task.reset(np.arange(1))
        if self._act:
            self._act.forget()
        self.actions = np.zeros((1, *self.task.action_space.shape))
        self.outcome, self._steps, self.cause = None, 0, ""


class Playback:
    """A legged task or a bare model, as it is drawn. Only the positions in `data` are current."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.player = Player(scene) if scene.stage else None
        if task := self.task:
            self.model, self.body, self.dt = task.spec.compile(), task.root_body, task.dt
        elif self.player:
            self.player.task.close()
            raise BadInputError("This task has no body of trex-rl's. Watch it with --video FILE.")
        else:
            self.model = model = read_model(scene.model_file).compile()
            free = mujoco.mjtJoint.mjJNT_FREE in model.jnt_type
            root = model.jnt_bodyid[root_joint(model)] if free else min(1, model.nbody - 1)
            substeps = max(1, round(BARE_PERIOD / model.opt.timestep))
            self.body, self.dt = int(root), substeps * model.opt.timestep
        self.data = mujoco.MjData(self.model)
        mujoco.mj_resetDataKeyframe(self.model, self.data, 0)
        self._place()

    @property
    def task(self) -> LeggedEnv | None:
        task = self.player.task if self.player else None
        return task if isinstance(task, LeggedEnv) else None

    def advance(self) -> bool:
        """False once a single episode is over."""
        if self.player is None:
            mujoco.mj_step(self.model, self.data, round(self.dt / self.model.opt.timestep))
            return True
        going = self.player.advance()
        self._place()
        return going

    def restart(self) -> None:
        self.player = self.player and Player(self.scene)
        mujoco.mj_resetDataKeyframe(self.model, self.data, 0)
        self._place()

    def overlay(self) -> Overlay:
        return self.task.overlay() if self.task else Overlay()

    def press(self, key: str) -> None:
        if self.task:
            self.task.press(key)

    def _place(self) -> None:
        if task := self.task:
            self.data.qpos, self.data.mocap_pos = task.qpos[0], task.sim.mocap_pos[0]
        mujoco.mj_fwdPosition(self.model, self.data)
