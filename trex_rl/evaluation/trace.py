"""Every step of one episode."""

from contextlib import closing
from dataclasses import dataclass

import mujoco
import numpy as np

from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.tasks.imitate import Imitate
from trex_rl.envs.tasks.joystick import Joystick
from trex_rl.envs.tasks.pursuit import Pursuit
from trex_rl.evaluation.playback import Player
from trex_rl.evaluation.video import Scene
from trex_rl.heartbeat import beat

DIRECTIONS = ("ahead", "left", "turn")
OUTLINE_POINTS = 200


@dataclass(frozen=True)
class Trace:
    columns: dict[str, np.ndarray]
    """The state after each step. A name such as `torque/knee` belongs to a group."""
    qpos: np.ndarray
    """From the first state on. It is empty for a task without a body."""
    dt: float
    cause: str

    @property
    def seconds(self) -> float:
        return float(self.columns["seconds"][-1])

    def group(self, name: str) -> dict[str, np.ndarray]:
        parts = ((*key.partition("/"), values) for key, values in self.columns.items())
        return {own: values for group, _, own, values in parts if group == name and own}

    def outline(self) -> dict[str, list[float]]:
        """A few curves at a few moments, the last among them: little enough to keep per trial."""
        count = len(self.columns["seconds"])
        moments = np.arange(count)[:: -count // OUTLINE_POINTS][::-1]
        kept = ("seconds", "speed/", "command/", "trunk/tilt", "error/links")
        curves = {name: each for name, each in self.columns.items() if name.startswith(kept)}
        if loads := self.group("load"):
            curves["load"] = np.abs(list(loads.values())).max(0)
        moments = moments[np.isfinite([each[moments] for each in curves.values()]).all(0)]
        return {name: each[moments].round(3).tolist() for name, each in curves.items()}


def trace(scene: Scene) -> Trace:
    player, rows, poses = Player(scene), [], []
    with closing(player.task) as task:
        body = _Body(task) if isinstance(task, LeggedEnv) else None
        poses += [body.qpos()] if body else []
        while not player.cause:
            beat()
            player.advance()
            outcome = player.outcome
            assert outcome
            row = {"seconds": player.seconds, "reward": outcome.rewards[0]}
            row |= {f"reward/{name}": values[0] for name, values in outcome.terms.items()}
            if not body:
                row |= {f"action/{index}": each for index, each in enumerate(player.actions[0])}
                row |= {f"seen/{index}": each for index, each in enumerate(task.observe()[0])}
            elif not outcome.blown_up[0]:  # Which leaves the body at the model's defaults.
                row |= body.read()
                poses.append(body.qpos())
            rows.append(row)
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: np.array([row.get(name, np.nan) for row in rows], float) for name in names}
    return Trace(columns, np.array(poses), task.dt, player.cause)


class _Body:
    def __init__(self, task: LeggedEnv) -> None:
        self._task, model, robot = task, task.model, task.robot
        self._motors = [model.actuator(index).name or str(index) for index in range(model.nu)]
        self._outputs = np.cumsum(model.actuator_outnum) - model.actuator_outnum
        self._gears = np.where(_drives_joint(model), model.actuator_gear[self._outputs, 0], 1)
        self._ranges = _force_ranges(model, self._gears)
        bodies = [model.body(model.site(site).bodyid[0]).name for site in robot.feet]
        self._feet = bodies if all(bodies) and len({*bodies}) > 1 else robot.foot_sensors

    def qpos(self) -> np.ndarray:
        """On terrain, as if the robot had never been put back across its tile."""
        row = self._task.qpos[0].astype(float)
        row[self._task.robot.root_qpos][:3] += self._task.ground.moved_back[0]
        return row

    def read(self) -> dict[str, float]:
        task, forces = self._task, self._task.sim.actuator_force[0, self._outputs]
        limits = np.abs(np.where(forces < 0, *self._ranges))
        loads = np.divide(forces, limits, np.zeros_like(forces), where=limits > 0).clip(-1, 1)
        tilt = np.degrees(np.arccos(np.clip(task.rotation[0, 2, 2], -1, 1)))
        groups = self._speeds() | {
            "trunk": {"height": task.height[0], "tilt": tilt, "push": np.hypot(*task.push[0, :2])},
            "contact": dict(zip(self._feet, task.feet.down[0], strict=False)),
            "torque": self._by_motor(task.torques[0, self._outputs] * self._gears),
            "load": self._by_motor(loads),
        }
        if isinstance(task, Imitate):
            errors = task.measures()
            groups["error"] = {"links": errors["body_error"][0], "joints": errors["joint_error"][0]}
        return {f"{name}/{own}": each for name in groups for own, each in groups[name].items()}

    def _by_motor(self, values: np.ndarray) -> dict[str, float]:
        return dict(zip(self._motors, values, strict=True))

    def _speeds(self) -> dict[str, dict[str, float]]:
        task = self._task
        if isinstance(task, Joystick):
            return {
                "speed": dict(zip(DIRECTIONS, task.planar_velocity[0], strict=True)),
                "command": dict(zip(DIRECTIONS, task.commands.before[0], strict=True)),
            }
        wanted = {"ahead": task.wanted_speed[0]} if isinstance(task, Pursuit) else {}
        return {"speed": {"ahead": task.forward_velocity()[0]}, "command": wanted}


def _drives_joint(model: mujoco.MjModel) -> np.ndarray:
    return model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT


def _force_ranges(model: mujoco.MjModel, gears: np.ndarray) -> np.ndarray:
    """The least and the most force of each actuator: the tightest of what the model states."""
    ranges = np.where(
        model.actuator_forcelimited[:, None], model.actuator_forcerange, (-np.inf, np.inf)
    )
    direct = model.actuator_biastype == mujoco.mjtBias.mjBIAS_NONE
    for index, on_joint in enumerate(_drives_joint(model)):
        stated, joint = [ranges[index]], model.actuator_trnid[index, 0]
        if direct[index] and model.actuator_ctrllimited[index]:
            stated.append(model.actuator_ctrlrange[index] * model.actuator_gainprm[index, 0])
        if on_joint and model.jnt_actfrclimited[joint] and gears[index]:
            stated.append(model.jnt_actfrcrange[joint] / gears[index])
        lows, highs = np.sort(stated).T
        ranges[index] = lows.max(), highs.min()
    return ranges.T
