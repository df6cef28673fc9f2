"""The compiled engine's speed and error against MuJoCo's batch, on the models that training steps.

A MODEL is the file of a robot for the joystick stage. Without any, this takes the bundled robots,
and then bodies of 12 to 120 joints.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import mujoco
import numpy as np
from mujoco.batch import Batch

from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.physics import CompiledBatch, Unsupported
from trex_rl.physics.agreement import compare, flail, scatter

ROBOTS, CONTROLS, SUBSTEPS = 256, 25, 2
HEADER = "model                     compile  MuJoCo  compiled   ratio   error: median     95%"


def measure(name: str, model: mujoco.MjModel, pose: np.ndarray) -> None:
    """Both engines run freely from the same start, in turns, with a call for each step."""
    random, start = np.random.default_rng(0), time.process_time()
    try:
        ours = CompiledBatch(model, ROBOTS)
    except Unsupported as lacking:
        print(f"{name:25} not covered: {lacking}")
        return
    compiling, theirs = time.process_time() - start, Batch(model, ROBOTS, nthread=1)
    ours.qpos[:] = theirs.qpos[:] = qpos = scatter(model, ROBOTS, random, pose)
    seconds = np.zeros(2)
    for _ in range(CONTROLS):
        ours.ctrl[:] = theirs.ctrl[:] = flail(model, qpos, random)
        for index, sim in enumerate((theirs, ours)):
            start = time.process_time()
            for _ in range(SUBSTEPS):
                sim.step()
            seconds[index] += time.process_time() - start
    slow, fast = seconds / (ROBOTS * CONTROLS * SUBSTEPS) * 1e6
    median, high = np.quantile(compare(model, pose=pose).errors, [0.5, 0.95])
    print(
        f"{name:25} {compiling:5.1f} s {slow:5.1f} µs {fast:5.2f} µs {slow / fast:7.1f} "
        f"{median:15.0e} {high:7.0e}",
        flush=True,
    )


def measure_stage(name: str, stage: Stage) -> None:
    task = stage.make(Streams.spawn(range(1), 0, Purpose.TRAINING), training=True)
    assert isinstance(task, LeggedEnv)
    task.reset(np.arange(1))
    measure(name, task.model, task.sim.qpos[0].astype(float))


def centipede(joints: int) -> mujoco.MjModel:
    """A trunk with pairs of legs of three joints."""
    legs = ""
    for leg in range(joints // 3):
        legs += f"""
        <body pos="{0.2 * (leg // 2 - (joints / 6 - 1) / 2)} {0.15 * (-1) ** leg} 0">
          <joint axis="1 0 0"/><joint/><geom fromto="0 0 0 -.08 0 -.15"/>
          <body pos="-.08 0 -.15"><joint/><geom fromto="0 0 0 .08 0 -.15"/>
            <geom type="sphere" pos=".08 0 -.15" size=".03" contype="1"/>
          </body>
        </body>"""
    spec = mujoco.MjSpec.from_string(f"""
    <mujoco>
      <option timestep=".005" integrator="implicitfast"/>
      <default>
        <joint axis="0 1 0" range="-45 45" armature=".01" damping=".1"/>
        <geom type="capsule" size=".02" contype="0" conaffinity="0"/>
      </default>
      <worldbody>
        <geom type="plane" size="0 0 1" conaffinity="1"/>
        <body pos="0 0 .35"><freejoint/><geom type="box" size="{joints / 60} .1 .03"/>{legs}</body>
      </worldbody>
    </mujoco>""")
    for index, joint in enumerate(spec.joints[1:]):
        joint.name = str(index)
        servo = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=30, kv=1)
    return spec.compile()


def main(files: list[str], terrains: list[str]) -> None:
    print(HEADER)
    for terrain in terrains:
        for file in files:
            stage = Stage.bundled("joystick", model=file, terrain=terrain)
            measure_stage(f"{Path(file).parent.name}, {terrain}", stage)
        if not files:
            measure_stage(f"T-Rex, {terrain}", Stage.bundled("balance", terrain=terrain))
    if not files:
        measure_stage("Go1, rough", Stage.bundled("go1"))
        for joints in (12, 30, 60, 120):
            model = centipede(joints)
            measure(f"{joints} joints", model, model.qpos0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--terrains", nargs="+", default=["flat", "rough"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as empty:
        os.environ["XDG_CACHE_HOME"] = empty  # So that compiling is timed.
        main(arguments.models, arguments.terrains)
