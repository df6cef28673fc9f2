"""What all MuJoCo tasks share: one `Batch`, substeps, weighted terms, time-outs and blow-ups."""

import math
from abc import abstractmethod
from collections.abc import Mapping

import mujoco
import numpy as np
from gymnasium.spaces import Box
from mujoco.batch import Batch, SimulationError

from trex_rl.envs import blow_ups
from trex_rl.envs.geometry import GRAVITY, length
from trex_rl.envs.overlay import Overlay
from trex_rl.envs.physics import PhysicsSettings, state_inertias
from trex_rl.envs.streams import Streams
from trex_rl.envs.task import Outcome, Task
from trex_rl.errors import BadInputError
from trex_rl.settings import Settings


class MujocoTask(Task):
    """A body on a floor."""

    max_steps = 1000
    control_period = 0.01
    root_body = 1
    action_clip = 1.0
    keyframe = -1

    def __init__(
        self, settings: Settings, weights: Mapping[str, float], streams: Streams, threads: int = 1
    ) -> None:
        super().__init__(settings, weights, streams, threads)
        self.spec = self.load_spec()
        usual_dt = self._substeps(self.control_period) * self.spec.option.timestep
        physics = settings if isinstance(settings, PhysicsSettings) else PhysicsSettings()
        physics.apply_to(self.spec)
        lean = self.spec.copy()
        state_inertias(lean)
        lean.compiler.discardvisual = True  # The same dynamics, without placing decorations.
        self.model = lean.compile()
        # Flexes and plugins may keep state that a batch cannot move between its simulations.
        persistent = bool(self.model.nflex or self.model.nplugin)
        self.sim = Batch(self.model, self.num_envs, nthread=threads, persistent=persistent)
        self.substeps = self._substeps(physics.control_period or self.control_period)
        self.dt = self.substeps * self.model.opt.timestep
        if physics.control_period and not math.isclose(self.dt, physics.control_period):
            raise BadInputError(
                f"control_period={physics.control_period:g} is not a whole number of physics "
                f"steps of {self.model.opt.timestep:g} s. Change it, or the stage's timestep."
            )
        self.qpos, self.qvel, self.ctrl = self.sim.qpos, self.sim.qvel, self.sim.ctrl
        self.torques, self._speed = self.sim.actuator_force, self.sim.actuator_velocity
        self.action_space = Box(-1, 1, (self.model.nu,), np.float32)
        self.steps = np.zeros(self.num_envs, int)
        self._speed_limits = blow_ups.SpeedLimits(self.model)
        root = self.model.body_dofadr[self.root_body]
        self._root_velocity = self.qvel[:, root : root + 3 * self._has_free_root()]
        self.actions = np.zeros((self.num_envs, self.model.nu))
        self.previous_actions = self.actions.copy()
        self.power = np.zeros(self.num_envs)
        self.fallen = np.zeros(self.num_envs, bool)
        self.prepare()
        # An episode lasts as many seconds at any control rate.
        self.max_steps = max(1, round(self.max_steps * usual_dt / self.dt))

    @property
    def mass(self) -> float:
        return float(self.model.body_subtreemass[self.root_body])

    @abstractmethod
    def load_spec(self) -> mujoco.MjSpec:
        """The whole scene, as it is drawn."""

    @abstractmethod
    def prepare(self) -> None:
        """Set up the task's own arrays and `observation_space`, once `sim` exists."""

    @abstractmethod
    def begin_episodes(self, ids: np.ndarray) -> None:
        """Write the starting state of robots that stand at the model's defaults or `keyframe`."""

    @abstractmethod
    def control(self) -> None:
        """Turn `actions` into controls and forces."""

    @abstractmethod
    def assess(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """After the physics: the unweighted reward terms, and which episodes have ended."""

    def reset(self, ids: np.ndarray) -> None:
        self.sim.reset(ids, self.keyframe, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self.steps[ids] = self.actions[ids] = self.previous_actions[ids] = 0
        self.fallen[ids] = False
        self.begin_episodes(ids)
        self.sim.forward(ids)

    def step(self, actions: np.ndarray, active: np.ndarray | None = None) -> Outcome:
        self.previous_actions = self.actions
        self.actions = np.clip(actions, -self.action_clip, self.action_clip, dtype=float)
        self.control()
        blown_up = self._simulate(active)
        self.steps += 1
        terms, ended = self.assess()
        self.fallen |= blown_up
        if blown_up.any():  # These are back at the start, which must earn nothing.
            terms = {name: np.where(blown_up, 0, value) for name, value in terms.items()}
        terms["fall"] = self.fallen
        weighted = {name: weight * terms[name] for name, weight in self.weights.items()}
        terminated = ended | self.fallen
        truncated = (self.steps >= self.max_steps) & ~terminated
        return Outcome(self.combine(weighted), terminated, truncated, blown_up, weighted)

    def combine(self, weighted: dict[str, np.ndarray]) -> np.ndarray:
        return sum(weighted.values(), np.zeros(self.num_envs))

    def privileged_observations(self) -> np.ndarray:
        return self.torques.astype(np.float32)

    def overlay(self) -> Overlay:
        """For the first robot."""
        return Overlay()

    def press(self, key: str) -> None:
        """Answer a key that was pressed in the viewer."""

    def specific_power(self) -> np.ndarray:
        return self.power / (self.mass * GRAVITY)

    def _has_free_root(self) -> bool:
        joints = self.model.jnt_type[self.model.jnt_bodyid == self.root_body]
        return mujoco.mjtJoint.mjJNT_FREE in joints

    def _substeps(self, control_period: float) -> int:
        return max(1, round(control_period / self.spec.option.timestep))

    def _simulate(self, active: np.ndarray | None) -> np.ndarray:
        # Training samples power at the last substep; measurements integrate over all of them.
        calls, substeps = (self.substeps, 1) if self.measuring else (1, self.substeps)
        failed, speed_before = np.zeros(self.num_envs, bool), length(self._root_velocity)
        self.power = np.zeros(self.num_envs)
        for _ in range(calls):
            try:
                self.sim.step(active, nstep=substeps)
            except SimulationError as error:
                failed[error.ids] = True
            self.power += np.maximum(self.torques * self._speed, 0).sum(1) / calls
        failed |= self.sim.warning[:, blow_ups.WARNINGS, 1].any(1)
        failed |= self._speed_limits.exceeded(self.qvel)
        failed |= self._speed_limits.flung(speed_before, length(self._root_velocity))
        if failed.any():
            self.sim.reset(failed)
            self.power[failed] = 0
        return failed
