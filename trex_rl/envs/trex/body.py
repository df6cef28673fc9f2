"""The T-Rex that all three stages share: its controls, senses, gait clock and reward terms."""

from pathlib import Path
from typing import ClassVar

import mujoco
import numpy as np
from gymnasium.spaces import Box

from trex_rl.envs.geometry import directions, dot, into_frame, length, rotation_matrices, unit
from trex_rl.envs.mirroring import ROTATION, VECTOR, joint_mirrors
from trex_rl.envs.mujoco_task import GRAVITY, MujocoTask
from trex_rl.envs.task import Motion
from trex_rl.symmetry import Mirror, Symmetry

MODEL_FILE = Path(__file__).with_name("trex.xml")
OBSERVATIONS = 83
STANDING_HEIGHT = 1.1
FALLEN_HEIGHT = 0.6
FALLEN_TILT = np.radians(60)
PREY_HEIGHT = 0.5
SIGHT = 8.0
"""Prey farther than this many metres is reported at this distance."""
SEEN_BEARINGS = np.radians([(-180, -30, 30, 180), (-45, -30, 30, 45)])
"""True and reported. Prey behind is seen to one side, or a symmetric policy would not turn."""
CONTACT_LOAD = 0.02
"""A foot is down when it carries this share of the body's weight."""
ACCELERATION = 4.0
"""The wanted speed moves toward the goal at this many m/s², so no start asks for a lunge."""

# The gait clock, by wanted speed: a walk with double support blends into a run with flight.
GAIT_SPEEDS = (0.0, 1.2, 3.0, 5.5)
GAIT_HERTZ = (1.6, 1.7, 2.4, 3.0)
GAIT_STANCE_SHARE = (0.62, 0.58, 0.42, 0.32)
GAIT_FOOT_LIFT = (0.08, 0.09, 0.14, 0.18)


class TRex(MujocoTask):
    term_names: ClassVar[tuple[str, ...]] = (
        "alive", "fall", "tilt", "height", "spin", "heading", "posture", "power", "action_rate",
        "slip", "off_beat", "foot_low", "foot_path", "lifted", "narrow", "locked_knee",
    )  # fmt: skip

    def prepare(self) -> None:
        model, sim = self.model, self.sim
        self.observation_space = Box(-np.inf, np.inf, (OBSERVATIONS,), np.float32)
        self.position, self.velocity = self.qpos[:, :3], self.qvel[:, :3]
        self.prey = sim.mocap_pos[:, 0]
        self.mouth = sim.site("mouth").xpos
        self.goal_speed, self.wanted_speed = np.zeros((2, self.num_envs))
        self.phase = np.zeros(self.num_envs)
        self._sites = sim.site_xpos
        self._foot_sites = [model.site("right_foot").id, model.site("left_foot").id]
        self._feet = np.zeros((self.num_envs, 2, 3))
        self._foot_forces = sim.sensordata[:, :6].reshape(-1, 2, 3)
        self._hull_down = sim.sensordata[:, 6:]
        self._driven = model.jnt_qposadr[model.actuator_trnid[:, 0]]
        # Hip, knee and ankle pitch make the stride; every other joint should stay near home.
        striding = ("hip_pitch", "knee", "ankle")
        names = [model.actuator(index).name for index in range(model.nu)]
        self._resting = self._driven[[not name.endswith(striding) for name in names]]
        self._knees = self._driven[[name.endswith("knee") for name in names]]
        self._low, self._high = model.actuator_ctrlrange.T
        positions, speeds, actuators = joint_mirrors(model)
        same, feet, clock = Mirror.in_place(1), Mirror.reversal(2), Mirror.in_place(-1, -1)
        body = (positions, speeds, VECTOR, ROTATION, VECTOR, same, feet)
        senses = (*body, VECTOR, same, clock, same)
        self._locate()
        self.symmetry, self.state_mirror = Symmetry(Mirror.join(*senses), actuators), actuators

    def load_spec(self) -> mujoco.MjSpec:
        return mujoco.MjSpec.from_file(str(MODEL_FILE))

    def reset(self, ids: np.ndarray) -> None:
        super().reset(ids)
        self._feet[ids] = self._sites[ids][:, self._foot_sites]
        self._locate()

    def begin_episodes(self, ids: np.ndarray) -> None:
        noise = self.streams.uniform(ids, -1, 1, self.model.nu + 4)
        self.qpos[ids[:, None], self._driven] = 0.02 * noise[:, 4:]
        self.position[ids, 2] += 0.015  # Room for the noise, so that no toe starts in the floor.
        self.velocity[ids] = 0.05 * noise[:, 1:4]
        self.phase[ids] = noise[:, 0] % 1
        self.wanted_speed[ids] = 0

    def control(self) -> None:
        self.ctrl[:] = self.actions * np.where(self.actions > 0, self._high, -self._low)
        change = ACCELERATION * self.dt
        self.wanted_speed += np.clip(self.goal_speed - self.wanted_speed, -change, change)
        self.phase = (self.phase + self.dt * self._gait(GAIT_HERTZ)) % 1

    def observe(self) -> np.ndarray:
        x, y, z = (self.prey - self.position).T
        cos, sin = self.heading.T
        bearing = np.interp(np.arctan2(cos * y - sin * x, cos * x + sin * y), *SEEN_BEARINGS)
        prey = np.column_stack([np.hypot(x, y)[:, None] * directions(bearing), z])
        return np.concatenate(
            [
                self.qpos[:, 7:],
                self.qvel[:, 6:],
                -self.rotation[:, 2],
                self.qvel[:, 3:6],
                into_frame(self.rotation, self.velocity),
                self.position[:, 2:],
                np.minimum(self.foot_loads, 3),
                unit(prey),
                np.minimum(length(prey), SIGHT)[:, None],
                directions(2 * np.pi * self.phase),
                self.wanted_speed[:, None],
            ],
            axis=1,
            dtype=np.float32,
        )

    def assess(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        self._locate()
        height, upright = self.position[:, 2], self.rotation[:, 2, 2]
        self.fallen = (
            (height < FALLEN_HEIGHT) | (upright < np.cos(FALLEN_TILT)) | self._hull_down.any(1)
        )
        resting, jerk = self.qpos[:, self._resting], self.actions - self.previous_actions
        terms = {
            "alive": np.ones(self.num_envs),
            "tilt": 1 - upright**2,
            "height": np.maximum(STANDING_HEIGHT - 0.08 - height, 0),
            "spin": dot(self.qvel[:, 3:6], self.qvel[:, 3:6]),
            "heading": 1 - dot(self.heading, self.toward_prey),
            "posture": dot(resting, resting),
            "locked_knee": np.maximum(-0.2 - self.qpos[:, self._knees], 0).sum(1),
            "power": self.specific_power(),
            "action_rate": dot(jerk, jerk),
            **self._foot_terms(),
        }
        return terms, self.fallen

    def motion(self) -> Motion:
        return Motion(
            position=self.position.copy(),
            forward_velocity=self.forward_velocity(),
            heading_alignment=dot(self.heading, self.toward_prey),
            specific_power=self.specific_power(),
            fallen=self.fallen.copy(),
            feet_down=self.foot_loads > CONTACT_LOAD,
            prey_distance=self.prey_distance(),
        )

    def forward_velocity(self) -> np.ndarray:
        return dot(self.velocity[:, :2], self.toward_prey)

    def prey_distance(self) -> np.ndarray:
        """From the mouth to the prey's centre."""
        return length(self.prey - self.mouth)

    def place_prey(self, ids: np.ndarray | slice, offsets: np.ndarray) -> None:
        self.prey[ids, :2] = self.position[ids, :2] + offsets
        self.prey[ids, 2] = PREY_HEIGHT

    def _locate(self) -> None:
        self.rotation = rotation_matrices(self.qpos[:, 3:7])
        self.heading = unit(self.rotation[:, :2, 0])
        self.toward_prey = unit((self.prey - self.position)[:, :2])
        self.foot_loads = np.abs(self._foot_forces[:, :, 2]) / (self.mass * GRAVITY)

    def _gait(self, table: tuple[float, ...]) -> np.ndarray:
        return np.interp(self.wanted_speed, GAIT_SPEEDS, table)

    def _foot_terms(self) -> dict[str, np.ndarray]:
        feet = self._sites[:, self._foot_sites]
        sliding = length((feet - self._feet)[:, :, :2]) / self.dt
        self._feet = feet
        down = self.foot_loads > CONTACT_LOAD
        stance_share = self._gait(GAIT_STANCE_SHARE)[:, None]
        swing = ((self.phase[:, None] + [0, 0.5]) % 1 - stance_share) / (1 - stance_share)
        wanted_lift = self._gait(GAIT_FOOT_LIFT)[:, None] * np.sin(np.pi * np.maximum(swing, 0))
        width = dot(feet[:, 1] - feet[:, 0], self.rotation[:, :, 1])
        return {
            "slip": (sliding * down).sum(1),
            "off_beat": (down == (swing > 0)).sum(1) / 2,
            "foot_low": (np.maximum(wanted_lift - feet[:, :, 2], 0) * (swing > 0)).sum(1),
            "foot_path": np.abs(feet[:, :, 2] - wanted_lift).sum(1),
            "lifted": (~down).sum(1) / 2,
            # The legs do not collide with each other, so a cost keeps them apart.
            "narrow": np.maximum(0.18 - width, 0),
        }
