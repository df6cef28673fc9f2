"""What a model's actuators take and give. One may have several controls, and several forces."""

import mujoco
import numpy as np

_INPUT, _GAIN, _TRANSMISSION = mujoco.mjtCtrlInput, mujoco.mjtGain, mujoco.mjtTrn
_ON_JOINTS = (_TRANSMISSION.mjTRN_JOINT, _TRANSMISSION.mjTRN_JOINTINPARENT)
_TURNING = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_BALL))


class Actuator:
    def __init__(self, model: mujoco.MjModel, index: int) -> None:
        self._model, self._index = model, index
        self.controls = model.actuator_ctrladr[index] + np.arange(model.actuator_ctrlnum[index])
        self.output = int(model.actuator_outadr[index])
        self._gain_type = _GAIN(model.actuator_gaintype[index])
        self._gain = float(model.actuator_gainprm[index, 0])
        gears = model.actuator_gear[self.output]
        self._gear = float(gears[np.abs(gears).argmax()])
        self._target, other = model.actuator_trnid[index]
        self._transmission = _TRANSMISSION(model.actuator_trntype[index])
        on_ball = self._transmission == _TRANSMISSION.mjTRN_SO3 and other < 0
        self.joint = int(self._target) if self._transmission in _ON_JOINTS or on_ball else None
        biased = model.actuator_biastype[index] != mujoco.mjtBias.mjBIAS_NONE
        integrates = model.actuator_dyntype[index] == mujoco.mjtDyn.mjDYN_INTEGRATOR
        fixed = self._gain_type == _GAIN.mjGAIN_FIXED and not integrates
        self.is_motor = fixed and not biased and model.actuator_plugin[index] < 0
        """Its control is a force."""
        servo = biased and self._gain_type != _GAIN.mjGAIN_MUSCLE
        self.stiffness = float(-model.actuator_biasprm[index, 1]) if servo else 0.0
        if self._gain_type in (_GAIN.mjGAIN_PID, _GAIN.mjGAIN_DCMOTOR):
            self.takes_position = bool(model.actuator_ctrlspec[index] & int(_INPUT.mjINPUT_POS))
        else:
            self.takes_position = fixed and self.stiffness > 0 and self._gain == self.stiffness

    @property
    def name(self) -> str:
        joint = "" if self.joint is None else self._model.joint(self.joint).name
        return joint or self._model.actuator(self._index).name or f"#{self._index}"

    @property
    def kp(self) -> float:
        """A position servo's stiffness at its joint. The gear scales both angle and force."""
        return self.stiffness * self._gear**2 * self.takes_position

    @property
    def kd(self) -> float:
        """The same for the damping of a velocity servo."""
        damping = -self._model.actuator_biasprm[self._index, 2]
        takes_speed = not (self.is_motor or self.stiffness) and damping == self._gain
        return damping * self._gear**2 * takes_speed

    @property
    def is_unbounded_motor(self) -> bool:
        """Only the span of ±1 that its control is given limits it."""
        stated = self._model.actuator_ctrllimited[self.controls].all()
        return self.is_motor and not stated and not np.isfinite(self._force_limits()).all()

    def control_ranges(self) -> np.ndarray:
        """A row per control. Without a `ctrlrange`, what the file's other limits imply, or ±1."""
        model = self._model
        implied = np.tile([-1.0, 1.0], (len(self.controls), 1))
        if self.takes_position and (span := self._span()) is not None:
            implied[0] = np.sort(span * self._gear)
        elif self._takes_rotation_vector() and (span := self._span()) is not None:
            implied[:] = span
        elif self.is_motor and self._gain and np.isfinite(limits := self._force_limits()).all():
            implied[0] = np.sort(limits / self._gain)
        stated = model.actuator_ctrllimited[self.controls, None]
        return np.where(stated, model.actuator_ctrlrange[self.controls], implied)

    def peak_torque(self) -> float | None:
        """None if it turns no joint, or if the file does not tell."""
        if self.joint is None or self._model.jnt_type[self.joint] not in _TURNING:
            return None
        return self.peak_force()

    def peak_force(self) -> float | None:
        """After the gear: N·m on a hinge, and N on a slide. None if the file does not tell."""
        force = np.abs(self._force_limits()).max()
        if self.is_motor:
            force = min(force, abs(self._gain) * np.abs(self.control_ranges()).max())
        return float(force * abs(self._gear)) if np.isfinite(force) else None

    def _takes_rotation_vector(self) -> bool:
        return self._gain_type == _GAIN.mjGAIN_SO3 and len(self.controls) == 3

    def _span(self) -> np.ndarray | None:
        """Of the joint or the tendon that it moves."""
        model = self._model
        if self._transmission == _TRANSMISSION.mjTRN_TENDON and model.tendon_limited[self._target]:
            return model.tendon_range[self._target]
        if self.joint is None or not model.jnt_limited[self.joint]:
            return None
        low, high = model.jnt_range[self.joint]
        is_ball = model.jnt_type[self.joint] == mujoco.mjtJoint.mjJNT_BALL
        return np.array([-high if is_ball else low, high])

    def _force_limits(self) -> np.ndarray:
        """Before the gear. Both the actuator and its joint may set them."""
        model, limits = self._model, np.array([-np.inf, np.inf])
        if model.actuator_forcelimited[self._index]:
            limits = model.actuator_forcerange[self._index]
        if self.joint is not None and self._gear and model.jnt_actfrclimited[self.joint]:
            limits = np.clip(limits, *np.sort(model.jnt_actfrcrange[self.joint] / self._gear))
        return limits


def actuators(model: mujoco.MjModel) -> list[Actuator]:
    return [Actuator(model, index) for index in range(model.nactuator)]


def control_ranges(model: mujoco.MjModel) -> np.ndarray:
    """The low and the high end of each control."""
    return np.vstack([np.zeros((0, 2)), *(each.control_ranges() for each in actuators(model))])
