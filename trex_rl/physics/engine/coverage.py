"""What the engine lacks. Contacts and sensors are refused where they are traced."""

from typing import Any

import mujoco
import numpy as np
from mujoco import mjtDisableBit, mjtEnableBit, mjtIntegrator

from trex_rl.physics.engine.kinematics import BALL, FREE
from trex_rl.physics.simulator import Unsupported

_MAY_BE_DISABLED = (
    "EQUALITY CONTACT WARMSTART FILTERPARENT REFSAFE MIDPHASE EULERDAMP AUTORESET NATIVECCD "
    "ISLAND MULTICCD"
)
_MAY_BE_ENABLED = "ENERGY FWDINV INVDISCRETE"


def refuse_uncovered(model: mujoco.MjModel) -> None:
    found = {**_parts(model), **_options(model), **_actuators(model)}
    if lacking := [name for name, present in found.items() if np.any(present)]:
        raise Unsupported(", ".join(lacking))


def _parts(model: mujoco.MjModel) -> dict[str, Any]:
    return {
        "a model without joints": not model.njnt,
        "joints on a mocap body": model.body_mocapid[model.body_rootid[model.jnt_bodyid]] >= 0,
        "equality constraints": model.neq,
        "tendons": model.ntendon,
        "flexes": model.nflex,
        "plugins": model.nplugin,
        "gravity compensation": model.body_gravcomp,
        "a spring on a free joint": model.jnt_stiffness[model.jnt_type == FREE],
        "nonlinear springs": model.jnt_stiffnesspoly,
        "plastic springs": model.nplastic,
        "nonlinear damping": model.dof_dampingpoly.any() or model.actuator_dampingpoly.any(),
        "adhesion": model.geom_adhesion.any() or model.pair_adhesion.any(),
        "moving surfaces": model.geom_surfacevel,
        "delays of actuators or sensors": model.nhistory,
        "a sensor's cutoff": model.sensor_cutoff,
    }


def _options(model: mujoco.MjModel) -> dict[str, Any]:
    option = model.opt
    integrator = mjtIntegrator(option.integrator).name.removeprefix("mjINT_").lower()
    found = {
        f"the {integrator} integrator": integrator not in ("euler", "implicitfast"),
        "elliptic friction cones": option.cone == mujoco.mjtCone.mjCONE_ELLIPTIC,
        "the noslip solver": option.noslip_iterations,
        "fluid forces": option.density or option.viscosity,
        "other rules for mixing contact settings": option.fricmix or option.solmix,
        "disabled groups of actuators": option.disableactuator,
    }
    for verb, bits, flags, allowed in (
        ("disabling", mjtDisableBit, option.disableflags, _MAY_BE_DISABLED),
        ("enabling", mjtEnableBit, option.enableflags, _MAY_BE_ENABLED),
    ):
        for name, bit in bits.__members__.items():
            flag = name.partition("_")[2]
            if flag and flag not in allowed.split():
                found[f"{verb} the flag {flag.lower()}"] = flags & int(bit)
    return found


def _actuators(model: mujoco.MjModel) -> dict[str, Any]:
    on_joints = np.isin(
        model.actuator_trntype,
        [int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)],
    )
    driven = model.jnt_type[model.actuator_trnid[on_joints, 0]]
    biases = [int(mujoco.mjtBias.mjBIAS_NONE), int(mujoco.mjtBias.mjBIAS_AFFINE)]
    return {
        "actuators that drive no joint": ~on_joints,
        "actuators on ball or free joints": np.isin(driven, [BALL, FREE]),
        "actuators with dynamics": model.actuator_dyntype != mujoco.mjtDyn.mjDYN_NONE,
        "actuators whose gain varies": model.actuator_gaintype != mujoco.mjtGain.mjGAIN_FIXED,
        "actuators whose bias is not affine": ~np.isin(model.actuator_biastype, biases),
    }
